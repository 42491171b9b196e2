"""Limits how much of the output of the agent's code goes into the cell and the saved notebook."""

from collections.abc import Mapping
from typing import Any

from .transcript import Transcript, starts_over

MOST_CHARACTERS = 100_000
MOST_LINES = 2_000
ENDING = 2_000
MOST_DISPLAYS = 200
LARGEST_DISPLAYED = 10_000_000
"""All displays together may have this many characters. An interactive plot can bring a library."""


class OutputBudget:
    """Counts down the room that one call has in the cell."""

    def __init__(self) -> None:
        self._characters, self._lines = MOST_CHARACTERS, MOST_LINES
        self._displays, self._displayed = MOST_DISPLAYS, LARGEST_DISPLAYED
        self._stream = self._last = ""
        self._line_length = 0
        self._rest: Transcript | None = None
        self._dropped = 0

    @property
    def is_full(self) -> bool:
        return self._rest is not None

    def text(self, stream: str, text: str) -> str:
        """Return as much of `text` as there is room for. A redrawn line gives its room back."""
        if self._rest:
            self._rest.write(stream, text)
            return ""
        if stream != self._stream:  # Another stream begins a new output.
            self._stream, self._last, self._line_length = stream, "", 0
        if starts_over(self._last + text):
            self._characters += self._line_length
            self._line_length = 0
        shown = text[: self._characters]
        if shown.count("\n") >= self._lines:
            shown = shown.removesuffix(shown.split("\n", self._lines)[-1])
        self._characters -= len(shown)
        self._lines -= shown.count("\n")
        _, newline, line = shown.rpartition("\n")
        self._line_length = len(line) + (0 if newline else self._line_length)
        self._last = shown[-1:] or self._last
        if len(shown) < len(text):
            self._rest = Transcript(start=0, end=ENDING)
            self._rest.write(stream, text[len(shown) :])
        return shown

    def display(self, data: Mapping[str, Any], *, update: bool) -> Mapping[str, Any] | None:
        """Return the display if there is room for it. An update replaces one, and needs none."""
        plain = data.get("text/plain", "")
        if len(plain) > MOST_CHARACTERS:
            data = {**data, "text/plain": f"{plain[:MOST_CHARACTERS]}\n[the rest was cut]"}
        size = sum(len(each) for each in data.values() if isinstance(each, str | bytes))
        if size > self._displayed or not (update or self._displays):
            self._dropped += 1
            return None
        if not update:
            self._displays -= 1
            self._displayed -= size
        return data

    def closing(self) -> str:
        """Return a note of what was left out, and the end of the printed text."""
        _, cut, ending = self._rest.parts() if self._rest else ("", 0, "")
        text = f"\n[{cut:,} characters not shown]\n{ending}" if cut else ending
        return f"{text}\n[displays not shown: {self._dropped:,}]\n" if self._dropped else text
