"""The environment variables that hooks, servers and shell commands start from."""

import os
import sys
from pathlib import Path

from ..market.loadout.loadout import Loadout
from ..system.secrets import child_environment


def process_environment(loadout: Loadout) -> dict[str, str]:
    """Return the environment for a child process, with secrets left out.

    The kernel's own folder comes first on PATH, so `python` is the kernel's. Plugins' folders come
    last, so that none can replace `git` or `ls`.
    """
    environment = child_environment()
    folders = [str(Path(sys.executable).parent), *os.get_exec_path(environment)]
    for origin in loadout.origins:
        if origin.trusted and origin.components.programs:
            folders.append(str(origin.root / "bin"))
    return environment | {"PATH": os.pathsep.join(dict.fromkeys(folders))}
