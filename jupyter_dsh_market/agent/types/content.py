"""The pieces of content that go to the model: images, tool results and passages of context."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
"""The images that a model takes and a cell may show. SVG is not one, as it can hold scripts."""


@dataclass(frozen=True)
class Image:
    media_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Result:
    """What a tool returns. Secrets are masked and long text is cut before the model sees it."""

    text: str
    images: tuple[Image, ...] = ()
    is_error: bool = False
    data: Any = None
    """The same result as plain JSON values, for hooks and for display."""
    hashes: Mapping[str, str] = field(default_factory=dict, hash=False)
    """For replay to compare what the text does not show, by its name. An empty hash has failed."""


@dataclass(frozen=True)
class Passage:
    """Text for the model that the user did not type.

    Passages are only ever appended to the conversation, so providers' prefix caches stay valid.
    """

    origin: str
    """The heading that `%dsh context` lists it under, such as `skills` or `variables`."""
    text: str
    key: str = ""
    """A passage with a key is sent only if the last passage with that key had different text."""
    images: tuple[Image, ...] = ()
    replay: Literal["fresh", "compare", "reuse"] = "fresh"
    """`fresh` text is never recorded. Replay checks `compare` text and sends `reuse` text again."""
    hashes: Mapping[str, str] = field(default_factory=dict, hash=False)
    """These are as in a `Result`."""
