"""Runs the agent's code as a cell would run, without adding to the user's history."""

from __future__ import annotations

import ast
import asyncio
import dis
import inspect
import linecache
import signal
import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from importlib import metadata
from types import CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from ...agent.main_thread import GRACE
from ...agent.tools.python_functions.user_code import is_interrupt
from ...agent.types.tool import Result
from ...system.hashing import hash_text
from .capture import Capture
from .interrupts import interruptible

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


def execute(
    code: str,
    namespace: dict[str, Any],
    shell: InteractiveShell | None,
    capture: Capture,
    imports: ast.NodeTransformer | None = None,
) -> Result | Coroutine[Any, Any, Result]:
    """Run `code`. An error becomes a result, and code that awaits returns a coroutine."""
    try:
        parts = _compile(code, shell, imports)
    except (SyntaxError, ValueError) as error:
        capture.fail(error)
        return capture.result()
    if any(part.co_flags & inspect.CO_COROUTINE for part in parts):
        return _execute_async(parts, namespace, capture)
    with _failures(capture), capture, interruptible():
        values = [eval(part, namespace) for part in parts]
        capture.show(values[-1])
    return capture.result()


async def _execute_async(
    parts: list[CodeType], namespace: dict[str, Any], capture: Capture
) -> Result:
    try:
        with _failures(capture), capture, interruptible():
            for part in parts:
                value = eval(part, namespace)
                if part.co_flags & inspect.CO_COROUTINE:
                    value = await value
            capture.show(value)
    except KeyboardInterrupt as interrupt:
        # Leaving a task, it would end the event loop. The cell's own handler cancels the turn.
        signal.raise_signal(signal.SIGINT)
        await asyncio.sleep(GRACE)
        capture.fail(interrupt)
    return capture.result()


def packages_used(
    code: str, namespace: dict[str, Any], shell: InteractiveShell | None
) -> dict[str, str]:
    """Return the versions of the packages that `code` imports, or whose objects it names."""
    try:
        parts = _compile(code, shell)
    except (SyntaxError, ValueError):
        return {}
    for part in parts:  # The list grows by the functions that each part defines.
        parts += (each for each in part.co_consts if isinstance(each, CodeType))
    steps = [step for part in parts for step in dis.get_instructions(part)]
    modules = {step.argval for step in steps if step.opname == "IMPORT_NAME"}
    for name in {step.argval for step in steps if step.opname in ("LOAD_NAME", "LOAD_GLOBAL")}:
        value = namespace.get(name)
        if issubclass(type(value), ModuleType):
            modules.add(vars(value).get("__name__"))
        else:
            is_definition = issubclass(type(value), type | FunctionType)
            modules.add((value if is_definition else type(value)).__module__)
    names = {str(each).partition(".")[0] for each in modules} - sys.stdlib_module_names
    versions = {name: _version(name) for name in sorted(names) if name in sys.modules}
    return {name: version for name, version in versions.items() if version}


def _version(package: str) -> str:
    if isinstance(version := vars(sys.modules[package]).get("__version__"), str):
        return version
    try:
        return metadata.version(package)
    except (metadata.PackageNotFoundError, ValueError):  # It is one of the user's own modules.
        return ""


@contextmanager
def _failures(capture: Capture) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if is_interrupt(error):
            raise
        capture.fail(error)


def _compile(
    code: str, shell: InteractiveShell | None, imports: ast.NodeTransformer | None = None
) -> list[CodeType]:
    """Compile the statements and, separately, any last expression that is to be shown."""
    source = shell.transform_cell(code) if shell else code
    name = f"<agent {hash_text(source)[:8]}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    tree = ast.parse(source, name)
    if imports:
        imports.visit(tree)
    last = tree.body[-1] if tree.body else None
    trees: list[tuple[ast.Module | ast.Expression, str]] = [(tree, "exec")]
    if isinstance(last, ast.Expr) and not source.rstrip().endswith(";"):
        tree.body.pop()
        trees.append((ast.Expression(last.value), "eval"))
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    return [compile(each, name, mode, flags, dont_inherit=True) for each, mode in trees]
