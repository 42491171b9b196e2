"""Markdown rules that keep TeX whole for MathJax, and tell it from prices and shell variables."""

import re
from collections.abc import Iterator

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

MAX_FORMULA_LINES = 60

_FORMULA = re.compile(
    r"""(?<!\$)\$\$ (?P<display> (?:\\.|[^\\$`]|\$(?!\$)){1,4000}? ) \$\$
    | \$ (?P<inline> (?:\\[^\n]|[^\\$`\n])+ ) \$
    | \\\( .{1,500}? \\\)
    | \\\[ (?! [^\W_](?:[^\W_]|[ ,.-])*\\\] ) .{1,4000}? \\\]  # not a citation's escaped brackets
    | \\begin\{ (?P<environment>\w+\*?) \} .{1,4000}? \\end\{ (?P=environment) \}""",
    re.DOTALL | re.VERBOSE,
)
_START = re.compile(r"(?P<code>(?<!`)(`+)(?!`).+?(?<!`)\2(?!`))|\\.|\$")
_BLOCK_START = re.compile(r"\$\$|\\\[|\\begin\{")
_MATH_ENVIRONMENT = re.compile(r"align|array|cases|equation|gather|matrix|multline|split")
_ACTIVE_TEX = re.compile(
    r"\\(?:href|style|class|cssId|require|mmlToken|bbox|unicode|[gex]?def|let|(?:re)?new)|url\s*\(",
    re.IGNORECASE,
)
_TEX_SIGN = re.compile(r"[\\^_=]")
_IN_WORD = re.compile(r"(?<=[A-Za-z\d])")
_WORD_GOES_ON = re.compile(r"(?!(?:th|s)\b)[A-Za-z\d_{]")
_PROSE = re.compile(r"""^[\d.,]+\w*\ [A-Za-z]{2} | ^[)\]] | [(\[/:"]$""", re.VERBOSE)


def read_formula(state: StateInline, silent: bool) -> bool:
    """Read a formula.

    TeX that could fetch or restyle something, or is not mathematics, is shown as typed.
    """
    match = _formula_at(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        environment = match["environment"]
        inert = _ACTIVE_TEX.search(match[0]) or (
            environment and not _MATH_ENVIRONMENT.search(environment)
        )
        state.push("text" if inert else "formula", "", 0).content = match[0]
    state.pos = match.end()
    return True


def read_formula_lines(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Make one paragraph of a formula's lines, so that none becomes a list or a heading."""
    first = state.src[state.bMarks[start] : state.eMarks[start]]
    if not _BLOCK_START.search(first) or state.is_code_block(start):
        return False
    lines = range(start, min(end, start + MAX_FORMULA_LINES))
    # Only a delimiter on a line of its own is trusted to reach across an empty line.
    stops = () if _BLOCK_START.fullmatch(first.strip()) else filter(state.isEmpty, lines)
    text = state.getLines(start, next(iter(stops), lines.stop), state.blkIndent, False)
    reach = 0
    for span in verbatim_spans(text):
        if "\n" in text[reach : span.start()]:
            break
        reach = span.end()
    if not (more := text.count("\n", 0, reach)):
        return False
    if not silent:
        state.line = start + more + 1
        state.push("paragraph_open", "p", 1)
        inline = state.push("inline", "", 0)
        inline.content, inline.children = "\n".join(text.split("\n")[: more + 1]).strip(), []
        state.push("paragraph_close", "p", -1)
    return True


def verbatim_spans(text: str) -> Iterator[re.Match[str]]:
    """Find the formulas and code spans, inside which Markdown's syntax does not apply."""
    position = 0
    while start := _START.search(text, position):
        span = start if start["code"] else _formula_at(text, start.start(), len(text))
        if span:
            yield span
        position = (span or start).end()


def _formula_at(text: str, start: int, end: int) -> re.Match[str] | None:
    match = _FORMULA.match(text, start, end)
    if match and (body := match["inline"]):
        return match if _is_inline_formula(body, match) else None
    if match and (body := match["display"]):  # `$$` may also be a price or a process id.
        opens_line = not text[text.rfind("\n", 0, start) + 1 : start].strip()
        return match if opens_line or body[0].isalnum() or _TEX_SIGN.search(body) else None
    return match


def _is_inline_formula(body: str, match: re.Match[str]) -> bool:
    """Accept `CO$_2$` and `$n$th`. Reject `$5 to $10`, `$3M (US$)`, `df$a + df$b` and `$A/$B`."""
    if body != body.strip():
        return body[0] == body[-1] == " " and bool(_TEX_SIGN.search(body))
    if body[0] in "\\^_":
        return True
    if _IN_WORD.match(match.string, match.start()) or _WORD_GOES_ON.match(
        match.string, match.end()
    ):
        return False
    balanced = sum(map(body.count, "([")) == sum(map(body.count, ")]"))
    return "\\" in body or (balanced and not _PROSE.search(body))
