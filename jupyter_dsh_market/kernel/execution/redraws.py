"""Slows a progress bar that redraws so often that it would trip the server's limit on messages."""

from time import monotonic

from .transcript import last_drawn, starts_over

ALWAYS_SHOWN = 500
PAUSE = 0.1


class Redraws:
    def __init__(self) -> None:
        self._stream = self._held = ""
        self._count = 0
        self._next = 0.0

    def due(self, stream: str, text: str) -> list[tuple[str, str]]:
        """Return what to show now, by stream. The latest drawing comes before any other text."""
        if not self._held and "\r" not in text:
            return [(stream, text)]
        due = self.release() if stream != self._stream else []
        drawn = self._held + text
        self._stream, self._held = stream, "\r" * starts_over(drawn) + last_drawn(drawn)
        self._count += 1
        if "\n" in text or self._count <= ALWAYS_SHOWN or monotonic() >= self._next:
            due += self.release()
        return due

    def release(self) -> list[tuple[str, str]]:
        held, self._held = self._held, ""
        self._next = monotonic() + PAUSE
        return [(self._stream, held)] if held else []
