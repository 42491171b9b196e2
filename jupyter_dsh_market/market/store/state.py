"""The user's sources, pins, choices and trust, which `state.json` holds."""

from typing import Any

from msgspec import Struct, convert, field, to_builtins
from msgspec.structs import astuple, replace

from .records import STARTER, Choice, Pin, Source, check_text

REMEMBERED_HASHES = 20
"""How many hashes each key keeps. A rollback, a project's pin and a branch each need one."""


class State(Struct):
    """The content of `state.json`. Plugins are keyed by their id, `name@source`."""

    sources: dict[str, Source] = field(default_factory=lambda: {"starter": STARTER})
    installs: dict[str, Pin] = {}
    previous: dict[str, Pin] = {}
    """The pin that each install had before its last update."""
    rolled_back: list[str] = []
    """The installs whose last move was a rollback, so that their `previous` pin is newer."""
    previous_locked: dict[str, dict[str, Pin]] = {}
    """For each project, the pins that its lock had before this user last updated them."""
    outdated: list[str] = []
    """The `content_id` of each pin of a remote entry for which a refresh found newer files."""
    choices: dict[str, Choice] = {}
    trust: dict[str, list[str]] = {}
    """The hashes that the user has trusted, for each plugin and each project."""
    projects: list[str] = []
    """The folders whose lock files keep checkouts from `gc`."""

    @classmethod
    def parse(cls, data: dict[str, Any]) -> "State":
        """Raise ValueError, naming the field, if `data` is not a valid state."""
        state = convert(data, cls)
        sections: list[dict[str, Any]] = [state.sources, state.installs, state.previous]
        sections += [state.choices, *state.previous_locked.values()]
        for section in sections:
            for id, record in section.items():
                check_text(f"the entry {id!r}", *astuple(record))
        check_text("the list of projects", *state.projects)
        return state

    def to_json(self) -> dict[str, Any]:
        choices = {id: choice for id, choice in self.choices.items() if choice != Choice()}
        return dict(to_builtins(replace(self, choices=choices)))

    def choice(self, id: str) -> Choice:
        return self.choices.get(id) or Choice()

    def choose(self, id: str, **changes: Any) -> None:
        self.choices[id] = replace(self.choice(id), **changes)

    def trusts(self, key: str, hash: str) -> bool:
        return hash in self.trust.get(key, ())

    def grant(self, key: str, *hashes: str) -> None:
        others = [known for known in self.trust.get(key, ()) if known not in hashes]
        self.trust[key] = [*others, *dict.fromkeys(hashes)][-REMEMBERED_HASHES:]

    def remember(self, project: object) -> None:
        if str(project) not in self.projects:
            self.projects.append(str(project))
