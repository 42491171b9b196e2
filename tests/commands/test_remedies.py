import ast
import re
from pathlib import Path

import jupyter_dsh_market
from tests.support.internals.commands import table

PACKAGE = Path(jupyter_dsh_market.__file__).parent
SHARED_LAYERS = ("agent", "commands", "connectors", "formats", "interop", "market", "system")


def strings(path):
    """Yield the string literals of a module, except for its docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node for node in nodes if isinstance(node, ast.Constant))
    return (str(node.value) for node in constants if node not in docstrings)


def test_a_command_that_also_works_in_a_terminal_is_named_through_command_line():
    anywhere = {each.first_word for each in table.all_commands() if each.only != "kernel"}
    spelled_by_hand = [
        (path.name, word)
        for layer in SHARED_LAYERS
        for path in (PACKAGE / layer).rglob("*.py")
        for text in strings(path)
        for word in re.findall(r"(?<!%)%dsh (\w+)", text)
        if word in anywhere
    ]
    assert spelled_by_hand == []
