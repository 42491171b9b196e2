"""The choices that hold for a single turn, and the checks of a turn's arguments."""

from collections.abc import Sequence
from typing import Any, TypedDict

from ...errors import DshError, NotFoundError
from ..settings import EFFORTS


class TurnOptions(TypedDict, total=False):
    """The keyword arguments of `Session.ask`, which documents them."""

    model: str
    effort: str
    off_peak: bool
    output_type: Any
    tools: Sequence[str] | None


def check_prompts(prompts: Sequence[object]) -> None:
    for index, prompt in enumerate(prompts):
        if not isinstance(prompt, str) or not prompt.strip():
            which = "The prompt" if len(prompts) == 1 else f"The prompt at index {index}"
            fault = "empty" if isinstance(prompt, str) else f"{prompt!r:.40}, not text"
            raise DshError(f"{which} is {fault}.", "Write what you want done.")


def check_options(options: TurnOptions) -> None:
    if unknown := sorted(options.keys() - TurnOptions.__optional_keys__):
        raise TypeError(f"ask() got an unexpected keyword argument {unknown[0]!r}")
    if (effort := options.get("effort")) and effort not in EFFORTS:
        raise NotFoundError("effort", effort, remedy=f"Use one of {', '.join(EFFORTS)}.")


def has_choices(options: TurnOptions) -> bool:
    """Whether any option differs from its default."""
    return any(value not in ("", None, False) for value in options.values())


def offered_tools(options: TurnOptions) -> list[str] | None:
    """Return the names of the only tools on offer, or None for all of them."""
    tools = options.get("tools")
    return None if tools is None else [tools] if isinstance(tools, str) else list(tools)
