"""What a conversation shows to have happened to each skill and tool. Nothing else is kept."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from ..types.messages import Input, Message
from .passages import entry_names

AUTO_LOADED = "This skill fits the prompt closely, so it is loaded below:"


@dataclass
class SkillUse:
    listed: bool = False
    shortlisted: int = 0
    found: int = 0
    """By ToolSearch."""
    by_model: int = 0
    by_user: int = 0
    automatically: int = 0
    """By the router, or by its plugin at the start."""

    @property
    def offered(self) -> bool:
        return bool(self.listed or self.shortlisted or self.found)

    @property
    def loaded(self) -> bool:
        return bool(self.by_model or self.by_user or self.automatically)


def skill_uses(messages: Sequence[Message], starters: Container[str] = ()) -> dict[str, SkillUse]:
    """`starters` are the skills that their plugins load when a session starts."""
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


def loaded_tools(messages: Sequence[Message]) -> list[str]:
    """In the order that they were first found, so that each request's tools extend the last's."""
    return list(dict.fromkeys(_reported(messages, "ToolSearch", "tools")))


def _inputs(messages: Sequence[Message]) -> Iterator[Input]:
    return (message for message in messages if isinstance(message, Input))


def _reported(messages: Sequence[Message], tool: str, key: str) -> Iterator[str]:
    """The name or names under `key` in the data of each successful call of `tool`."""
    for message in _inputs(messages):
        for outcome in message.outcomes:
            result = outcome.result
            if outcome.tool == tool and not result.is_error and isinstance(result.data, dict):
                value = result.data.get(key, ())
                yield from [value] if isinstance(value, str) else value
