"""Finds the part of a Python call that took effect, also when the call failed."""

import ast
import builtins

from IPython.core.inputtransformer2 import TransformerManager, leading_empty_lines

from ..actions import Action

_HOLDS_STATEMENTS = ("body", "cases")


def code_that_ran(action: Action) -> str:
    """Return code that leaves the variables that `action` left, and raises nothing.

    Of a call that failed, the statements before the failing one are kept. That one is dropped,
    unless it may have done part of its work, as a loop may. Then it is kept inside `try`.
    """
    code = str(action.arguments.get("code", ""))
    if action.status == "done":
        return code.strip("\n")
    python, statements = _parse(code)
    if not action.error or not statements:
        return ""
    failing = [each for each in statements if each.lineno <= action.line <= _end(each)]
    failing = failing or statements
    # Magics are shown as they were written, unless IPython has joined some of their lines.
    written = "".join(leading_empty_lines(code.splitlines(keepends=True)))
    is_aligned = written.rstrip().count("\n") == python.rstrip().count("\n")
    first = statements.index(failing[0])
    while first and _end(statements[first - 1]) == statements[first].lineno:
        first -= 1
        failing.insert(0, statements[first])
    end = _end(statements[first - 1]) if first else 0
    kept = (written if is_aligned else python).split("\n")[:end]
    if len(failing) > 1 or _works_in_steps(failing[0]):
        kept += [f"# The agent's run of this ended with {action.error}.", _tried(failing, action)]
    return "\n".join(kept).strip("\n")


def imported_modules(code: str) -> set[str]:
    """Return the first part of the name of each module that `code` imports."""
    names = []
    for node in (each for statement in _parse(code)[1] for each in ast.walk(statement)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}


def _parse(code: str) -> tuple[str, list[ast.stmt]]:
    """Return `code` without IPython's syntax, and its statements. It has none if it is invalid."""
    try:
        python = TransformerManager().transform_cell(code)
        compile(python, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        return python, ast.parse(python).body
    except (SyntaxError, ValueError, RecursionError):
        return code, []


def _end(statement: ast.stmt) -> int:
    return statement.end_lineno or statement.lineno


def _works_in_steps(statement: ast.stmt) -> bool:
    """Whether it is a block, an import of several names, or a magic, which may run a script."""
    return (
        any(hasattr(statement, field) for field in _HOLDS_STATEMENTS)
        or len(getattr(statement, "names", ())) > 1
        or ast.unparse(statement).startswith("get_ipython().run_")
    )


def _tried(statements: list[ast.stmt], action: Action) -> str:
    caught = action.error if hasattr(builtins, action.error) else "Exception"
    handler = ast.ExceptHandler(ast.Name(caught), None, [ast.Pass()])
    return ast.unparse(ast.Try(statements, [handler], [], []))
