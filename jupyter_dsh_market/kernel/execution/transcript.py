"""Keeps printed text as it finally looks: without redrawn lines, and of a bounded length."""

import io
import re

LONGEST_KEPT = 1_000_000
ENDING = 100_000
BATCH = 8192
"""This many characters are processed at once, so that a `print` in a loop stays cheap."""

_OVERWRITTEN = re.compile(r"(?m)^.*\r(?!\n|\Z)")
_HALVED = re.compile(r"\A(?:.{0,500}\n(?=.)|\S{0,200})")


def starts_over(text: str) -> bool:
    """Whether `text` draws over the line that it is added to."""
    return "\r" in text and bool(_OVERWRITTEN.match(text))


def last_drawn(text: str) -> str:
    return _OVERWRITTEN.sub("", text) if "\r" in text else text


def _whole_words(text: str) -> str:
    """Drop what is left of the line that a cut at the start has halved, or else of the word."""
    return _HALVED.sub("", text, count=1)


class Transcript:
    """Keeps the start and the end. The streams share a line, but each draws over only its own."""

    def __init__(self, start: int = LONGEST_KEPT - ENDING, end: int = ENDING) -> None:
        self._start_length, self._end_length = start, end
        self._start, self._end = io.StringIO(), io.StringIO()
        self._cut = 0
        self._stream, self._batch = "", io.StringIO()
        self._line: list[tuple[str, str]] = []
        self._line_length = 0
        self._first_piece: dict[str, int] = {}
        self._returned = ""
        """The stream whose carriage return was the last thing written."""

    def write(self, stream: str, text: str) -> None:
        if stream != self._stream or self._batch.tell() > BATCH:
            self._apply_batch()
            self._stream = stream
        self._batch.write(text)

    def parts(self) -> tuple[str, int, str]:
        """Return the start, the number of characters that were cut after it, and the end."""
        self._apply_batch()
        end = self._end.getvalue() + "".join(text for _, text in self._line)
        room = self._start_length - self._start.tell()
        start, end = self._start.getvalue() + end[:room], end[room:]
        length = len(start) + self._cut + len(end)
        if self._cut or len(end) > self._end_length:  # Half of a secret could not be masked.
            start, end = _whole_words(start[::-1])[::-1], _whole_words(end[-self._end_length :])
        return start, length - len(start) - len(end), end

    def text(self) -> str:
        start, cut, end = self.parts()
        return f"{start}\n[the middle was cut]\n{end}" if cut else start + end

    def _apply_batch(self) -> None:
        stream, text = self._stream, self._batch.getvalue()
        if not text:
            return
        self._batch = io.StringIO()
        if self._returned and text[0] != "\n":
            self._erase(self._returned)
        if starts_over(text):
            self._erase(stream)
        self._returned = stream if text[-1] == "\r" else ""
        lines, newline, rest = last_drawn(text).rpartition("\n")
        if newline:
            self._end_line(lines + newline)
        if rest:
            self._extend_line(stream, rest)
            if self._line_length > LONGEST_KEPT:
                self._end_line()

    def _extend_line(self, stream: str, text: str) -> None:
        self._first_piece.setdefault(stream, len(self._line))
        self._line.append((stream, text))
        self._line_length += len(text)

    def _erase(self, stream: str) -> None:
        """Remove a stream's text from the current line.

        It starts at that stream's first piece, or a long line beside a progress bar would take
        quadratic time.
        """
        first = self._first_piece.get(stream, len(self._line))
        pieces, self._line[first:] = self._line[first:], []
        self._first_piece = {name: at for name, at in self._first_piece.items() if at < first}
        for owner, text in pieces:
            self._line_length -= len(text)
            if owner != stream:
                self._extend_line(owner, text)

    def _end_line(self, more: str = "") -> None:
        text = "".join([text for _, text in self._line]) + more
        self._line, self._line_length, self._first_piece = [], 0, {}
        room = self._start_length - self._start.tell()
        self._start.write(text[:room])
        self._end.write(text[room:])
        if self._end.tell() > 2 * self._end_length:
            self._cut += self._end.tell() - self._end_length
            end, self._end = self._end.getvalue(), io.StringIO()
            self._end.write(end[-self._end_length :])
