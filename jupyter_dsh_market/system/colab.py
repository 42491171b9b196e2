"""Asks Google Colab's page for a secret, or for the notebook that it shows.

Anywhere else there is no answer. Colab's own functions are in `google.colab`, which its kernel has
imported before any cell runs.
"""

import logging
import sys
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any

from .secrets import register_secret

log = logging.getLogger(__name__)

_lock = threading.Lock()
"""The page answers on the kernel's stdin socket, where threads could take each other's reply."""
_secrets: dict[str, tuple[str, str]] = {}
"""Maps a secret's name to the id of the request in which we last asked for it, and its value."""


def in_colab() -> bool:
    """Whether the running cell came from Colab's page. Kaggle has `google.colab` too."""
    return bool(_running_request())


def colab_secret(name: str) -> str:
    """Return a secret that the user has let this notebook read, or "". It is masked from now on.

    We ask once in each cell, so a secret that the user adds or changes needs no restart.
    """
    with _lock:
        asked_in, value = _secrets.get(name, ("", ""))
        if (request := _running_request()) not in ("", asked_in):
            value = (_ask("userdata", lambda module: module.get(name)) or "").strip()
            if value:
                register_secret(value)
            _secrets[name] = request, value
        return value


def colab_cells() -> list[dict[str, Any]]:
    """Return the cells on Colab's page in the notebook file's format, or none if it is closed."""
    if not in_colab():
        return []
    with _lock:  # This request is not documented, so we rely on nothing in its reply.
        reply = _ask("_message", lambda module: module.blocking_request("get_ipynb"))
    match reply:
        case {"ipynb": {"cells": list(cells)}}:
            return cells
    return []


def _running_request() -> str:
    """Return the id of the running request, if Colab's page sent it for a cell, or else ""."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython and "google.colab" in sys.modules else None
    match getattr(shell, "parent_header", None):
        case {"metadata": {"colab": {"cell_id": str()}}, "header": {"msg_id": str(request)}}:
            return request
    return ""


def _ask(module: str, ask: Callable[[Any], Any]) -> Any:
    """Return None if the page refuses, lacks what we ask for, or is not there."""
    try:
        return ask(import_module(f"google.colab.{module}"))
    except Exception as error:
        log.debug("Colab gave no answer: %s", error)
        return None
