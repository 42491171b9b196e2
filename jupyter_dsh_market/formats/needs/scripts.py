"""Finds the modules that a Python script imports and the programs that it starts."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

_STARTERS = {"run", "call", "check_call", "check_output", "Popen"}
_PROGRAM = re.compile(r"[A-Za-z][\w+-]*")
_EXAMPLE_IMPORT = re.compile(r"(?m)^[ \t]*+(?:from (\w+)[\w.]* import |import (\w+))", re.ASCII)


class Use(NamedTuple):
    name: str
    is_program: bool
    optional: bool


def uses_of(source: str) -> list[Use]:
    """Return what a script uses. A script that does not parse uses nothing.

    An import is optional inside a function, a branch or a `try` that goes on without it. A program
    is optional inside any `try`.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        programs = _programs(tree, {}, optional=False) if "subprocess" in source else ()
        return [*_imports(tree, optional=False), *programs]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def example_imports(text: str) -> Iterator[str]:
    """Yield the modules that the examples in a Markdown text seem to import."""
    return (found[1] or found[2] for found in _EXAMPLE_IMPORT.finditer(text))


def _imports(node: ast.AST, optional: bool) -> Iterator[Use]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import):
            yield from (Use(each.name.partition(".")[0], False, optional) for each in child.names)
        elif isinstance(child, ast.ImportFrom) and child.module and not child.level:
            yield Use(child.module.partition(".")[0], False, optional)
        elif isinstance(child, ast.stmt | ast.ExceptHandler):
            yield from _imports(child, optional or not _gives_up(child))


def _gives_up(node: ast.AST) -> bool:
    """Return whether this is a `try` whose handlers all end the script."""
    return isinstance(node, ast.Try) and all(
        isinstance(last := handler.body[-1], ast.Raise) or "exit(" in ast.unparse(last)
        for handler in node.handlers
    )


def _programs(node: ast.AST, assigned: dict[str, ast.expr], optional: bool) -> Iterator[Use]:
    for child in ast.iter_child_nodes(node):
        match child:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.List() as value):
                assigned[name] = value
            case ast.Call(
                func=ast.Attribute(value=ast.Name(id="subprocess"), attr=starter), args=[words, *_]
            ) if starter in _STARTERS and (program := _first_word(words, assigned)):
                yield Use(program, True, optional)
        yield from _programs(child, assigned, optional or isinstance(child, ast.Try))


def _first_word(words: ast.expr, assigned: dict[str, ast.expr]) -> str:
    match words:
        case ast.List(elts=[ast.Constant(value=str(word)), *_]) if _PROGRAM.fullmatch(word):
            return "" if word.startswith("python") else word
        case ast.BinOp(left=left):
            return _first_word(left, assigned)
        case ast.Name(id=name) if name in assigned:
            return _first_word(assigned[name], assigned)
    return ""
