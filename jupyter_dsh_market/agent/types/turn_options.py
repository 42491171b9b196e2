"""The choices that hold for a single turn."""

from collections.abc import Sequence
from typing import Any, TypedDict


class TurnOptions(TypedDict, total=False):
    """The keyword arguments of `Session.ask`, which documents them."""

    model: str
    effort: str
    off_peak: bool
    output_type: Any
    tools: Sequence[str] | None
