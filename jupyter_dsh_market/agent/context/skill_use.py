"""Works out from a conversation's messages which skills were offered or loaded."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from ..types.messages import Input, Message
from .passages import entry_names

AUTO_LOADED = "This skill fits the prompt closely, so it is loaded below:"


@dataclass
class SkillUse:
    """Counts how often one skill was offered to the model, and who loaded it."""

    listed: bool = False
    shortlisted: int = 0
    found: int = 0
    """How often ToolSearch found it."""
    by_model: int = 0
    by_user: int = 0
    automatically: int = 0
    """How often the router loaded it, or its plugin did when the session started."""

    @property
    def offered(self) -> bool:
        return bool(self.listed or self.shortlisted or self.found)

    @property
    def loaded(self) -> bool:
        return bool(self.by_model or self.by_user or self.automatically)


def skill_uses(messages: Sequence[Message], starters: Container[str] = ()) -> dict[str, SkillUse]:
    """Return the use of each skill. `starters` are those that plugins load at the start."""
    uses: defaultdict[str, SkillUse] = defaultdict(SkillUse)
    for message in _inputs(messages):
        automatic: list[str] = []
        for passage in message.passages:
            if passage.origin == "skills":
                for name in entry_names(passage.text):
                    uses[name].listed = True
            elif passage.origin == "shortlist" and AUTO_LOADED in passage.text.splitlines():
                automatic = entry_names(passage.text)
            elif passage.origin == "shortlist":
                for name in entry_names(passage.text):
                    uses[name].shortlisted += 1
            elif passage.key.startswith("skill:") and not message.outcomes:
                name = passage.key.removeprefix("skill:")
                if name in automatic or (name in starters and not uses[name].loaded):
                    uses[name].automatically += 1
                else:
                    uses[name].by_user += 1
    for name in _reported(messages, "ToolSearch", "skills"):
        uses[name].found += 1
    for name in _reported(messages, "Skill", "skill"):
        uses[name].by_model += 1
    return dict(uses)


def loaded_skills(messages: Sequence[Message]) -> list[str]:
    return [name for name, use in skill_uses(messages).items() if use.loaded]


def _inputs(messages: Sequence[Message]) -> Iterator[Input]:
    return (message for message in messages if isinstance(message, Input))


def _reported(messages: Sequence[Message], tool: str, key: str) -> Iterator[str]:
    """Yield the names under `key` in the data of each successful call of `tool`."""
    for message in _inputs(messages):
        for outcome in message.outcomes:
            result = outcome.result
            if outcome.tool == tool and not result.is_error and isinstance(result.data, dict):
                value = result.data.get(key, ())
                yield from [value] if isinstance(value, str) else value
