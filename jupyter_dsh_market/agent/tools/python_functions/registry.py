"""`@tool`: the user's own functions, for the agent to call. It is cheap to import."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ...types.extension import Extension

if TYPE_CHECKING:
    from ...runtime.run_context import RunContext
    from ...types.tool import Tool

Function = TypeVar("Function", bound=Callable[..., Any])

_registered: dict[str, Tool] = {}


@overload
def tool(function: Function, /, *, name: str = "", ask: bool = False) -> Function: ...
@overload
def tool(*, name: str = "", ask: bool = False) -> Callable[[Function], Function]: ...
def tool(function: Any = None, /, *, name: str = "", ask: bool = False) -> Any:
    """Let the agent call a function, from the next turn on. The function itself is unchanged.

    Its annotations and docstring tell the model how. It runs on the thread that began the turn,
    as a cell would. With `ask`, each call needs permission. A later tool of the same name
    replaces it.
    """
    if function is None:
        return partial(tool, name=name, ask=ask)
    from .signatures import function_tool

    made = function_tool(function, name=name, ask=ask)
    _registered[made.name] = made
    return function


def registered_names() -> list[str]:
    return list(_registered)


class Functions(Extension):
    async def tools(self, ctx: RunContext) -> Sequence[Tool]:
        return tuple(_registered.values())
