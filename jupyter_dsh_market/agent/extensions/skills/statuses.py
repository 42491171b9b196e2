"""Tells a search that found nothing from a command that failed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...permissions.shell_syntax import bash_language

if TYPE_CHECKING:
    from tree_sitter import Node

_ONE_MEANS_NO = {b"grep", b"egrep", b"fgrep", b"rg", b"diff", b"find", b"test"}
_ENDS_AS_ITS_LAST = ("program", "list", "pipeline", "subshell", "compound_statement")


def one_means_no(line: str) -> bool:
    """Whether a status of 1 from `line` may be a search's, a comparison's or a test's."""
    from tree_sitter import Parser

    tree = Parser(bash_language()).parse(line.encode(errors="replace"))
    return any(map(_is_question, _endings(tree.root_node)))


def _endings(root: Node) -> Iterator[Node]:
    """The commands whose failure would be that of the whole line."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        parts = [child for child in node.named_children if child.type != "comment"]
        if node.type == "redirected_statement":
            waiting += parts[:1]
        elif node.type in _ENDS_AS_ITS_LAST:
            waiting += parts if any(child.type == "&&" for child in node.children) else parts[-1:]
        else:
            yield node


def _is_question(node: Node) -> bool:
    name = node.child_by_field_name("name")
    program = (name.text or b"").rpartition(b"/")[2] if name else b""
    if program == b"git":
        return any(each.text in _ONE_MEANS_NO for each in node.children_by_field_name("argument"))
    return node.type == "test_command" or program in _ONE_MEANS_NO
