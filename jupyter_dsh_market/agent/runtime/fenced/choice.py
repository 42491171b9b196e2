"""Chooses whether a model calls Python through a tool call or through a fenced block."""

from dataclasses import dataclass

from ...models.choice import ModelChoice
from ...models.size import billions_of_parameters
from ...settings import AgentSettings

SMALL_BILLIONS = 3
"""A model is small if its number of parameters rounds to at most this many billions."""

refusing_tools: set[ModelChoice] = set()
"""The models whose server has said that it takes no tool calls."""


@dataclass(frozen=True)
class Calling:
    is_fenced: bool
    reason: str = ""

    def __str__(self) -> str:
        way = "Python in fenced blocks, and no other tool" if self.is_fenced else "Tool calls"
        return f"{way}, because {self.reason}" if self.reason else way


async def choose_calling(choice: ModelChoice, settings: AgentSettings) -> Calling:
    """A small model, or one whose server refuses tools, writes fenced blocks."""
    if settings.calls != "auto":
        return Calling(settings.calls == "fenced", "you chose that")
    if choice in refusing_tools:
        return Calling(True, "its server takes no tool calls")
    billions = await billions_of_parameters(choice, settings)
    if billions and billions < SMALL_BILLIONS + 0.5:
        return Calling(True, f"it has only {billions:.2g} billion parameters")
    return Calling(False)
