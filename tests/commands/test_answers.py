from io import StringIO

import pytest
from rich.console import Console

from tests.support.internals.commands import TerminalMarkdown


def drawn(text):
    console = Console(file=StringIO(), width=60)
    console.print(TerminalMarkdown(text))
    return console.file.getvalue()


@pytest.mark.parametrize(
    "text",
    ["Missing values show as <NA> here", "<details>Overstated.</details>", "So $a*b*c$ holds"],
)
def test_a_terminal_shows_html_and_tex_as_they_were_written(text):
    assert drawn(text).strip() == text


def test_a_terminal_cuts_no_cell_of_a_wide_table():
    shown = drawn("|" + "h|" * 8 + "\n|" + "-|" * 8 + "\n|" + "7777777777|" * 8)
    assert shown.count("7") == 80
