"""`state.json`: the user's sources, pins, choices and trust."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from .records import STARTER, Choice, Pin, Source, checked, plain, typed

REMEMBERED_DIGESTS = 20
"""For each key. A rollback, a project's pin and another branch each need their own."""


@dataclass(eq=False)
class State:
    sources: dict[str, Source]
    installs: dict[str, Pin]
    previous: dict[str, Pin]
    """The pin that each install had before its last update."""
    choices: dict[str, Choice]
    trust: dict[str, list[str]]
    projects: list[str]
    """The folders whose lock files keep checkouts from `gc`."""

    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> "State":
        def section(name: str, default: Any = None) -> Any:
            return typed(data.get(name, default or {}), dict, repr(name)).items()

        sources = section("sources", {"starter": plain(STARTER)})
        projects = typed(data.get("projects", []), list, "'projects'")
        return cls(
            sources={id: checked(Source, value) for id, value in sources},
            installs={id: checked(Pin, value) for id, value in section("installs")},
            previous={id: checked(Pin, value) for id, value in section("previous")},
            choices={id: checked(Choice, value) for id, value in section("choices")},
            trust={key: _digests(value) for key, value in section("trust")},
            projects=[typed(folder, str, "a project") for folder in projects],
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "sources": {id: plain(source) for id, source in self.sources.items()},
            "installs": {id: plain(pin) for id, pin in self.installs.items()},
            "previous": {id: plain(pin) for id, pin in self.previous.items()},
            "choices": {id: plain(one) for id, one in self.choices.items() if one != Choice()},
            "trust": self.trust,
            "projects": self.projects,
        }

    def choice(self, id: str) -> Choice:
        return self.choices.get(id) or Choice()

    def choose(self, id: str, **changes: Any) -> None:
        self.choices[id] = replace(self.choice(id), **changes)

    def trusts(self, key: str, digest: str) -> bool:
        return digest in self.trust.get(key, ())

    def grant(self, key: str, *digests: str) -> None:
        others = [known for known in self.trust.get(key, ()) if known not in digests]
        self.trust[key] = [*others, *dict.fromkeys(digests)][-REMEMBERED_DIGESTS:]

    def remember(self, project: object) -> None:
        if str(project) not in self.projects:
            self.projects.append(str(project))


def _digests(value: object) -> list[str]:
    return [typed(digest, str, "'trust'") for digest in typed(value, list, "'trust'")]
