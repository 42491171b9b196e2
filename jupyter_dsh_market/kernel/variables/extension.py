"""Tells the agent about the user's variables, and gives it the Python and Inspect tools."""

from __future__ import annotations

import os
import sys
from abc import ABCMeta
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from math import prod
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from ...agent.replay.kernel_state import VARIABLES
from ...agent.tools.cells import PRIVATE_MARK
from ...agent.tools.python_functions.libraries import library
from ...agent.types.contexts import CodeHost
from ...agent.types.events import Step
from ...agent.types.extension import Extension, Passage
from ...agent.types.last_error import TRACEBACK
from ...agent.types.outlines import AttachedVariable, OutlinedPassage
from ...agent.types.tool import Call, Result, Tool
from ...errors import NotFoundError
from ...system.secrets import watch_variables
from ..execution.capture import Capture
from ..execution.failures import describe_error
from ..execution.interrupts import interruptible
from ..execution.last_error import track_errors
from ..execution.run import execute, packages_used
from ..execution.side_capture import SideCapture
from ..execution.skill_imports import SkillImports
from ..frontend import CellFrontend
from .checksums import checksum, whole_hash
from .frames import is_table, shape
from .hints import hint_for
from .outlines import newest_outlines, outline
from .samples import brief
from .secret_columns import SecretColumns
from .summaries import summarise
from .uncomputed import uncomputed_table

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ...agent.types.contexts import ToolContext
    from ...agent.types.extension import ExtensionContext
    from ..output.area import OutputArea

ORIGIN = "variables"
LISTING_LENGTH = 2_000
ALWAYS_CHECKED = 1_000_000
"""A table with more cells than this gets a checksum only while turns are being recorded."""

PYTHON = (
    "Run Python in the user's live session, on their variables. What it prints, plots or leaves as "
    "its last expression is shown to the user and returned to you. Variables persist. "
    "Do not change the user's data in place unless asked."
)
PYTHON_SCHEMA = {
    "type": "object",
    "properties": {
        "code": {"type": "string"},
        "description": {"type": "string", "description": "What it does, in a few words"},
    },
    "required": ["code"],
    "additionalProperties": False,
}
INSPECT = (
    "Summarise one of the user's variables without running code: "
    "for a table its columns, types, nulls, ranges and a sample; for text only its length."
)
INSPECT_SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "columns": {"type": "array", "items": {"type": "string"}, "description": "Only these"},
    },
    "required": ["name"],
    "additionalProperties": False,
}


class Namespace(Extension, CodeHost):
    """Lets the agent see and use the variables of IPython, or of `__main__` in a script."""

    def __init__(self, shell: InteractiveShell | None) -> None:
        self._shell = shell
        self._last_error = track_errors(shell) if shell else None
        watch_variables(self._possible_secrets, SecretColumns())
        self._tools = (
            Tool("Python", PYTHON, PYTHON_SCHEMA, self._python, editable_argument="code"),
            Tool("Inspect", INSPECT, INSPECT_SCHEMA, self._inspect, effect="none"),
        )

    @property
    def values(self) -> dict[str, Any]:
        return self._shell.user_ns if self._shell else vars(sys.modules["__main__"])

    def variables(self) -> dict[str, Any]:
        """Return what the user defined, oldest first, without modules and IPython's own names."""
        hidden = self._shell.user_ns_hidden if self._shell else {}
        return {
            name: value
            for name, value in self.values.copy().items()
            if isinstance(name, str)
            and not name.startswith("_")
            and not issubclass(type(value), ModuleType)
            and not (name in hidden and hidden[name] is value)
        }

    def _possible_secrets(self) -> dict[str, object]:
        """Unlike `variables`, this has modules and private names."""
        hidden = self._shell.user_ns_hidden if self._shell else {}
        return {
            name: value
            for name, value in self.values.copy().items()
            if isinstance(name, str)
            and not name.startswith("__")
            and not (name in hidden and hidden[name] is value)
        }

    def libraries(self) -> Sequence[str]:
        hidden = self._shell.user_ns_hidden if self._shell else {}
        names = {_library_of(each) for key, each in self.values.copy().items() if key not in hidden}
        return sorted(names - sys.stdlib_module_names - {"", "__main__"})

    async def tools(self, ctx: ExtensionContext) -> Sequence[Tool]:
        return self._tools

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        passages: list[Passage] = []
        variables = self.variables()
        if variables or any(passage.key == VARIABLES for passage in ctx.passages()):
            listing, outlines = _listing(variables), newest_outlines(variables)
            passages.append(OutlinedPassage(ORIGIN, listing, key=VARIABLES, outlines=outlines))
        last = self._last_error
        if last and (error := last.error) is not None and not PRIVATE_MARK.search(last.source):
            text = f"The last error in the user's own code:\n{describe_error(error, self.values)}"
            passages.append(Passage(ORIGIN, text, key=TRACEBACK))
        return passages

    async def mention(self, ctx: ExtensionContext, name: str) -> Passage | None:
        """Attach a variable. `@df.amount` means `df`, unless a file has the whole name."""
        variables, (own, *attributes) = self.variables(), name.split(".")
        if own not in variables:
            return None
        if attributes and (
            os.path.lexists(ctx.cwd / name)
            or attributes[0]
            not in await ctx.run_on_main_thread(partial(_attributes, variables[own]))
        ):
            return None
        text = await _described(ctx, own, variables[own])
        found = await ctx.run_on_main_thread(partial(outline, own, variables[own]))
        hashes, outlines = await _hashes(ctx, own, variables[own]), [found] if found else []
        return AttachedVariable(ORIGIN, text, hashes=hashes, outlines=outlines, name=own)

    async def answered(
        self, ctx: ExtensionContext, prompt: str, answer: str, steps: Sequence[Step]
    ) -> None:
        find = partial(uncomputed_table, prompt, answer, steps, self.variables())
        if name := await ctx.run_on_main_thread(find):
            ctx.notice(f"No code ran, so the numbers in this answer were not computed from {name}.")

    def completions(self, ctx: ExtensionContext) -> Sequence[str]:
        return [f"@{name}" for name in self.variables()]

    def capture(self, ctx: ToolContext) -> AbstractContextManager[None]:
        return _showing_failures(Capture(self.values, self._shell, _output_area(ctx)))

    def run(self, function: Callable[[], object]) -> object:
        with interruptible():
            return function()

    def mask(self) -> AbstractContextManager[None]:
        return _showing_failures(SideCapture(self.values, self._shell))

    async def _python(self, call: Call[ExtensionContext]) -> Result:
        def run() -> Any:
            code = call.arguments["code"]
            capture = Capture(self.values, self._shell, _output_area(call.ctx))
            capture.hint_for = lambda error: hint_for(error, code, self.variables())
            imports = SkillImports(folders) if (folders := call.ctx.skill_folders()) else None
            return execute(code, self.values, self._shell, capture, imports)

        result: Result = await call.ctx.run_on_main_thread(run)
        if call.ctx.is_recorded:
            find = partial(packages_used, call.arguments["code"], self.values, self._shell)
            call.ctx.recorder.note_packages(await call.ctx.run_on_main_thread(find))
        return result

    async def _inspect(self, call: Call) -> Result:
        name, variables = call.arguments["name"].removeprefix("@"), self.variables()
        if name not in variables:
            raise NotFoundError("variable", name, variables, "For an expression, use Python.")
        columns = call.arguments.get("columns", ())
        text = await _described(call.ctx, name, variables[name], columns, show_text=False)
        return Result(text, hashes=await _hashes(call.ctx, name, variables[name]))


@contextmanager
def _showing_failures(capture: Capture) -> Iterator[None]:
    try:
        with capture:
            yield
    finally:
        if capture.failure:
            capture.write("stderr", f"{capture.failure}\n")


def _output_area(ctx: ToolContext) -> OutputArea | None:
    frontend = ctx.frontend
    return frontend.output_area if isinstance(frontend, CellFrontend) else None


def _attributes(value: object) -> list[str]:
    try:
        return dir(value)
    except Exception:  # it runs the user's own `__dir__`
        return []


async def _described(
    ctx: ToolContext, name: str, value: Any, columns: Sequence[str] = (), *, show_text: bool = True
) -> str:
    """Return a summary, with a checksum for replay, since most edits leave a summary as it was."""
    text: str = await ctx.run_on_main_thread(
        partial(summarise, name, value, columns, show_text=show_text)
    )
    has_data = is_table(value) or library(value, "numpy.ndarray")
    if has_data and (ctx.is_recorded or _is_small(value)):
        text += (
            f"\n[data of {name}, checksum {await ctx.run_on_main_thread(partial(checksum, value))}]"
        )
    return text


async def _hashes(ctx: ToolContext, name: str, value: Any) -> dict[str, str]:
    """Return a hash of all the data for the recording, as the model sees only a summary."""
    found = await ctx.run_on_main_thread(partial(whole_hash, value)) if ctx.is_recorded else None
    return {} if found is None else {f"The data of {name}": found}


def _is_small(data: Any) -> bool:
    try:
        return prod(shape(data)) <= ALWAYS_CHECKED
    except Exception:  # a subclass can make `shape` raise anything
        return False


def _listing(variables: dict[str, Any]) -> str:
    """List tables first and then the newest variables, as far as there is room."""
    lines = [f"{name}: {brief(value)}" for name, value in reversed(variables.items())]
    lines.sort(key=lambda line: "DataFrame" not in line and "pyarrow.Table" not in line)
    kept: list[str] = []
    room = LISTING_LENGTH
    for line in lines:
        room -= len(line) + 1
        if room < 0:
            kept.append(f"… and {len(lines) - len(kept):,} more")
            break
        kept.append(line)
    return "\n".join(["The user's variables:", *(kept or ["(none)"])])


def _library_of(value: object) -> str:
    """Return the package of an imported module, class or function, and "" for other values."""
    if issubclass(type(value), ModuleType):
        name = object.__getattribute__(value, "__dict__").get("__name__")  # A lazy one stays so.
    else:
        name = (
            getattr(value, "__module__", "") if type(value) in (type, ABCMeta, FunctionType) else ""
        )
    return name.partition(".")[0] if isinstance(name, str) else ""
