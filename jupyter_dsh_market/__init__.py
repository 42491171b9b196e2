"""Run agent-marketplace plugins in a Jupyter notebook.

Importing this package loads nothing else: each public name is imported on first use.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .version import __version__ as __version__

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .agent.tools.python_functions.registry import tool
    from .errors import DshError
    from .kernel.session import Session, current_session
    from .market.api import Market

__all__ = ["DshError", "Market", "Session", "current_session", "tool"]

_MODULES = {
    "DshError": ".errors",
    "Market": ".market.api",
    "Session": ".kernel.session",
    "current_session": ".kernel.session",
    "tool": ".agent.tools.python_functions.registry",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def load_ipython_extension(shell: InteractiveShell) -> None:
    from .kernel.magics import register

    register(shell)


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    from .server.app import MarketApp

    return [{"module": __name__, "app": MarketApp}]
