"""Renders a model's Markdown as HTML that runs nothing and fetches nothing.

It is converted here, and not by the front end, because a notebook trusts a live kernel's Markdown.
"""

from collections.abc import Sequence
from functools import cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..html import code_html, link_html
from ..text import printable
from .direction import mark_direction
from .parser import new_parser


def markdown_html(text: str) -> str:
    return str(_parser().render(printable(text)))


@cache
def _parser() -> MarkdownIt:
    parser = new_parser()
    parser.core.ruler.push("direction", mark_direction)
    parser.add_render_rule("formula", _formula)
    parser.add_render_rule("image", _image)
    parser.add_render_rule("fence", _code)
    parser.add_render_rule("code_block", _code)
    return parser


def _formula(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return f'<span class="mathjax_process tex2jax_process">{escape(tokens[index].content)}</span>'


def _image(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Show an image as a link. Loading it would send any data in its address to its host."""
    image = tokens[index]
    return link_html(str(image.attrs["src"]), escape(f"[image: {image.content or 'open'}]"))


def _code(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Render a block of code.

    JupyterLab's extension adds Insert and Copy to a snippet, and reads its language here.
    """
    language = "".join(tokens[index].info.split()[:1])
    named = f" language-{escape(language.lower())}" if language else ""
    return f'<div class="dsh-snippet{named}">{code_html(tokens[index].content, language)}</div>'
