"""The `@tool` decorator, which lets the agent call the user's own functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ...types.extension import Extension, ExtensionContext

if TYPE_CHECKING:
    from ...types.tool import Tool

Function = TypeVar("Function", bound=Callable[..., Any])

_registered: dict[str, Tool] = {}


@overload
def tool(function: Function, /, *, name: str = "", ask: bool = False) -> Function: ...
@overload
def tool(*, name: str = "", ask: bool = False) -> Callable[[Function], Function]: ...
def tool(function: Any = None, /, *, name: str = "", ask: bool = False) -> Any:
    """Let the agent call a function, from the next turn on.

    The function's annotations and docstring tell the model how to call it. It may be `async`, and
    it runs on the thread that began the turn, as a cell would. Dicts, lists, pydantic models and
    arrays that it returns reach the model as JSON, and other values as their text. An exception
    reaches the model as an error, and the turn goes on.

    Args:
        function: The function. Leave it out to pass options, as in `@tool(ask=True)`.
        name: The tool's name, which is the function's by default. A later tool of the same name
            replaces this one.
        ask: Whether each call needs the user's approval or an allow rule.

    Returns:
        The function itself, unchanged, or a decorator if no function was given.

    Raises:
        DshError: If the name belongs to a built-in tool or is not 1 to 64 ASCII letters, digits,
            `_` and `-`, or if the type of a parameter cannot be given as JSON.

    Example:
        >>> @tool
        ... def greet(name: str) -> str:
        ...     "Greet someone by name."
        ...     return f"Hello, {name}!"
        >>> greet("Ada")
        'Hello, Ada!'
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
    async def tools(self, ctx: ExtensionContext) -> Sequence[Tool]:
        return tuple(_registered.values())
