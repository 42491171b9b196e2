"""Writes other people's text into Markdown cells, where it must run nothing and fetch nothing."""

import re

from markdown_it import MarkdownIt

_PIECE = re.compile(
    r"(?P<kept>\\[!-/:-@\[-`{-~]|(?<!`)(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`)"
    r"|<https?://[^\s<>]*>)"
    r"|(?P<formula>\$[^$`]+\$)|<(?=[A-Za-z/!?])|!(?=\[)"
)
_SAFE_LINK = re.compile(r"https?://|mailto:|[^:]*$", re.IGNORECASE)


def inert(text: str) -> str:
    """Return Markdown in which HTML is shown as text, and an image is only a link.

    Text that is still not safe after that, such as a `javascript:` link, is shown as code.
    """
    parser = MarkdownIt("commonmark").enable("table")
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    lines = re.split(r"\r\n?|\n", text.strip())
    as_text = MarkdownIt("js-default").parse("\n".join(lines))
    blocks = [each.map for each in as_text if each.type in ("fence", "code_block") and each.map]
    code = {number for start, end in blocks for number in range(start, end)}
    escaped = "\n".join(
        line if number in code else _PIECE.sub(_escape, line) for number, line in enumerate(lines)
    )
    for token in (each for block in parser.parse(escaped) for each in block.children or [block]):
        is_safe_link = _SAFE_LINK.match(str(token.attrs.get("href", "")))
        if token.type in ("html_block", "html_inline", "image") or not is_safe_link:
            return fenced(text.strip())
    return escaped


def quoted(text: str) -> str:
    """Return `text` as a block quote that keeps its line breaks."""
    return inert("\n".join(f"> {line}  " for line in text.strip().splitlines()))


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def _escape(piece: re.Match[str]) -> str:
    if piece["kept"]:
        return piece[0]
    if piece["formula"]:  # A formula would show an entity as it is written, but ignores a space.
        return re.sub(r"<(?=[A-Za-z/!?])|!(?=\[)", r"\g<0> ", piece[0])
    return "&lt;" if piece[0] == "<" else "&#33;"
