"""The other tools, looked for in the folder DSH_TEST_PEERS or, without that, on PATH."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

FOLDER = os.environ.get("DSH_TEST_PEERS") and Path(os.environ["DSH_TEST_PEERS"]).resolve()
_KEPT = ("PATH", "TMPDIR", "DSH_TEST_DATA", "DSH_TEST_PEERS", "PLAYWRIGHT_BROWSERS_PATH")
_UNSHARE = ("unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "")


def _program(name):
    return shutil.which(name, path=FOLDER / "node_modules/.bin" if FOLDER else None)


def python_of(name):
    """Each Python peer has a virtual environment of its own."""
    return FOLDER and shutil.which("python", path=FOLDER / name / "bin")


FOUND = {
    "Claude Code": _program("claude"),
    "Codex": _program("codex"),
    "skills": _program("skills"),
    "Jupyter AI": python_of("jupyter-ai"),
    "Notebook Intelligence": python_of("notebook-intelligence"),
}


def leave_the_network():
    """Peers call home, so the run starts again with loopback alone, or else goes without them."""
    if not any(FOUND.values()) or "DSH_TEST_OFFLINE" in os.environ:
        return
    with suppress(FileNotFoundError):
        if subprocess.call([*_UNSHARE, "true"]) == 0:
            kept = [f"{name}={os.environ[name]}" for name in _KEPT if name in os.environ]
            again = [sys.executable, "-m", __package__, *sys.argv[1:]]
            os.execvp("unshare", [*_UNSHARE, "env", "-i", "DSH_TEST_OFFLINE=1", *kept, *again])
    print("Peers run only in a network namespace, and none could be made.", file=sys.stderr)
    FOUND.update(dict.fromkeys(FOUND))
