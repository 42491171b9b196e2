"""Finds the user's DSH folder and the store. The layers above import these from `config`."""

import os
from pathlib import Path


def typed_path(text: str | Path) -> Path:
    """Make a path that the user typed absolute. As in a shell, `~nobody` is only a name."""
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 - Path's would raise


def dsh_home() -> Path:
    return typed_path(os.environ.get("DSH_HOME") or "~/.dsh")


def store_root() -> Path:
    """Return the store's folder, which is the only one outside a project that is written to."""
    return dsh_home() / "market"
