import re
from html import escape
from html.parser import HTMLParser

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.internals.agent import Notice, Result, Step
from tests.support.internals.commands import Bar, Code, Table, Text
from tests.support.internals.kernel import blocks_html, drawings, markdown_html

TAGS = re.compile(
    r"a|b|blockquote|br|code|details|div|em|h\d|hr|li|ol|p|pre|s|small|span|strong|summary|table"
    r"|tbody|td|th|thead|tr|ul"
)
ATTRIBUTES = {"class", "dir", "href", "rel", "start", "style", "target", "title"}
PIECES = [
    *("<script>alert(1)</script>", "<img src=//host.invalid/a onerror=x>", "<iframe src=x>"),
    *("![a](https://host.invalid/a.png)", "![a][r]", "\n[r]: https://host.invalid/b.png\n"),
    *(
        "[a](javascript:alert(1))",
        "[a](JaVa&#115;cript:x)",
        "<data:text/html,x>",
        "[a](vbscript:x)",
    ),
    *('https://host.invalid/"onclick="x', "```", "```mermaid\n", '``` "><img>\n', "`", "$", "$$"),
    *("\n", "\n\n", "|a|\n|-|\n", "> ", "- ", "\\", '"', "<", "&lt;", "\x1b[2J", "</pre>", "<!--"),
    *("|", "\0", "\\[", "\\]", "\\begin{align}", "\\end{align}", "**", "重"),
]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=10).map("".join)


class Checker(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert TAGS.fullmatch(tag)
        for name, value in attributes:
            assert name in ATTRIBUTES
            if name == "href" and ":" in value:
                assert value.lower().startswith(("http://", "https://", "mailto:"))
            if name == "style":
                assert value.startswith(("text-align:", "width:"))


@settings(max_examples=300)
@given(hostile)
@example("".join(PIECES))
def test_no_text_of_a_model_a_tool_or_a_plugin_becomes_active_html(text):
    step = Step("1", f"mcp__{text}", {text: text}, text, status="done", result=Result(text))
    blocks = [Text(text), Code(text, text), Table([text], [[text]]), Bar([(text, 1)], text)]
    drawn = [
        drawings.answer(text),
        drawings.reasoning(text, finished=True),
        drawings.reasoning(text, finished=False),
        drawings.notice(Notice(text)),
        drawings.steps(drawings.StepTree(step)),
    ]
    for html in [blocks_html(blocks), *(each.html for each in drawn)]:
        Checker().feed(html)
        assert "\x1b" not in html
        assert "\0" not in html
    assert not any("\x1b" in each.text for each in drawn)


def test_a_remote_image_becomes_a_link():
    html = markdown_html("![chart](https://host.invalid/c.png?data=1)")
    assert '<a href="https://host.invalid/c.png?data=1"' in html
    assert "[image: chart]" in html


def test_tables_and_code_are_rendered():
    html = markdown_html("|a|\n|-|\n|1|\n\n```python\nimport os\n```")
    assert "<td>1</td>" in html
    assert '<span class="kn">import</span>' in html


@pytest.mark.parametrize(
    ("text", "typeset"),
    [
        ("$a_1 * b_2 * c$", True),
        ("$$\\frac{1}{2}$$", True),
        ("\\(a_1 * b_2\\)", True),
        ("from $5 to $10", False),
        ("$5-$10", False),
        ("$\\href{javascript:x}{y}$", False),
        ("$\\style{background:url(//host.invalid)}{y}$", False),
    ],
)
def test_formulas_are_typeset_and_prices_are_not(text, typeset):
    assert (f'tex2jax_process">{text}</span>' in markdown_html(text)) == typeset


def formulas(text):
    return re.findall(r'tex2jax_process">(.*?)</span>', markdown_html(text), re.DOTALL)


@pytest.mark.parametrize(
    "formula",
    [
        "$$\nL = a^2\n+ \\lambda \\|w\\|_1\n$$",
        "$$\n\\hat\\beta\n=\nX^T y\n$$",
        "\\[\na\n- b\n> c\n\\]",
        "\\begin{align} a_1 &= b * c \\\\\n- d &= e * f \\end{align}",
        "$$\\text{price} = \\$5 \\times n_{a}$$",
        "$ x_i + y_i $",
    ],
)
@pytest.mark.parametrize(
    ("before", "indent"),
    [("", ""), ("So: ", ""), ("So:\n", ""), ("1. So:\n   ", "   "), ("> ", "> ")],
)
def test_a_formula_reaches_mathjax_whole_wherever_it_stands(formula, before, indent):
    text = before + formula.replace("\n", f"\n{indent}") + "\n\n# Next"
    assert formulas(text) == [escape(formula)]
    assert markdown_html(text).endswith("<h1>Next</h1>\n")


def test_a_formula_on_lines_of_its_own_may_hold_an_empty_one():
    assert formulas("$$\na\n\n+ b\n$$\n$$\nc\n$$") == ["$$\na\n\n+ b\n$$", "$$\nc\n$$"]


@pytest.mark.parametrize(
    "text", ["CO$_2$", "the $n$th", "$[0, 1)$", "5 $\\mu$m", "其中$x$是", "$2 x$", "$\\$5$"]
)
def test_a_formula_may_touch_a_word(text):
    assert len(formulas(text)) == 1


@pytest.mark.parametrize(
    "text",
    [
        *("from $1.2M to $3.4M (US$), 5$ or 10$", "$3M in US$", "cost ($) and price ($)"),
        *("df$a + df$b", "$HOME/$USER", "${A}_${B}", "$PATH:$(pwd)", "from $$ to $$$"),
        "\\begin{tabular} a \\\\ b \\end{tabular}",
        "\\begin{align} \\href{x}{y} \\\\ \\end{align}",
    ],
)
def test_other_dollars_and_other_tex_are_shown_as_typed(text):
    assert markdown_html(text) == f"<p>{text}</p>\n"


@pytest.mark.parametrize(
    "text", ["see \\[1\\]", "```\n$$\na\n$$\n```", "`$$`\n- a = `$$`", "- a: $$\n- b: $$", "$$\na"]
)
def test_citations_code_and_unfinished_formulas_are_not_typeset(text):
    assert not formulas(text)


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| Cond | $P(A|B)$ | 0.3 |", ["Cond", "$P(A|B)$", "0.3"]),
        ("| `a|b` | $P(A\\|B)$ | $\\|w\\|$ |", ["a|b", "$P(A|B)$", "$\\|w\\|$"]),
        ("|$a|b$|c|", ["$a", "b$", "c"]),
        ("| a | b | c | d |", ["a", "b", "c | d"]),
    ],
)
def test_no_cell_of_a_table_is_split_or_dropped(row, cells):
    html = markdown_html(f"| $|x|$ | y | z |\n|-|-|-|\n{row}")
    assert [re.sub("<.*?>", "", cell) for cell in re.findall("<td>(.*)</td>", html)] == cells


def test_a_table_in_a_code_block_is_left_as_it_is():
    assert "|a|b|" in markdown_html("```\n|a|\n|-|\n|a|b|\n```")


@pytest.mark.parametrize(
    ("text", "bold"),
    [
        ("**重要：**这是**“高价值”**客户，占 **30%**的收入", ["重要：", "“高价值”", "30%"]),
        ("これは**「重要」**です", ["「重要」"]),
        ("单价*(1+税率)*数量，`**重要：**这`", []),
    ],
)
def test_bold_needs_no_spaces_in_chinese_or_japanese(text, bold):
    html = markdown_html(text)
    assert re.findall("<(?:strong|em)>(.*?)</", html) == bold


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[{"city": "Oslo", "n": 2}]', "<td>Oslo</td><td>2</td>"),
        ('{"rows": [{"city": "Oslo"}]}', "<td>Oslo</td>"),
        ('{"city": ["Oslo", "Lima"], "n": [2, 3]}', "<td>Lima</td><td>3</td>"),
        ('{"ok": true}', '<span class="kc">true</span>'),
        ("x" * 9_000, "1,000 more characters"),
    ],
)
def test_a_structured_mcp_result_is_shown_as_what_it_is(text, expected):
    step = Step("1", "mcp__db__query", {}, status="done", result=Result(text))
    assert expected in drawings.steps(drawings.StepTree(step)).html
