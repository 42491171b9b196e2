"""Writes blocks to a terminal, and reads what the user types there."""

import os
import sys
from collections.abc import Sequence
from getpass import getpass
from shutil import get_terminal_size
from typing import TextIO

from ..display.report import Block
from ..display.text import TextRenderer


def write(blocks: Sequence[Block], stream: TextIO) -> None:
    """Print the blocks. They are wrapped and coloured only if the stream is a terminal."""
    renderer = TextRenderer()
    if stream.isatty():
        renderer = TextRenderer(get_terminal_size().columns, colour=not os.environ.get("NO_COLOR"))
    if blocks:
        print(renderer.render(blocks), file=stream, flush=True)


def is_interactive() -> bool:
    """Return whether a person is at this terminal to answer questions."""
    return bool(sys.stdin and sys.stdin.isatty())


def read_line(prompt: str, hidden: bool) -> str:
    if hidden:
        return getpass(prompt)
    print(prompt, end="", file=sys.stderr, flush=True)
    return input()
