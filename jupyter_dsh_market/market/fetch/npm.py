"""Runs npm, so that the user's registry, proxy and tokens apply. It never runs a script."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ...errors import DshError
from ...formats.plugins.npm import LOCK_FILES
from ...system.secrets import redact
from ..store.store import Store
from .progress import ProcessResult, wait_for_process, without_model_keys

_FROM_GIT = re.compile(rb'"(?:resolved|version)"\s*:\s*"(?:git|bitbucket:|gist:)')


def run_npm(store: Store, arguments: Sequence[str], folder: Path) -> ProcessResult:
    """Run npm in `folder`. Raises TimeoutError if it makes no progress within the limit."""
    if not (npm := shutil.which("npm")):
        raise DshError("This plugin needs npm, and npm was not found.", "Install Node.js.")
    with subprocess.Popen(
        [npm, *arguments, "--ignore-scripts", "--no-update-notifier", "--loglevel=http"],
        cwd=folder,
        env=os.environ | without_model_keys(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        timeout = store.policy.fetch_timeout
        return wait_for_process(
            process, store.job, timeout, lambda line: line.startswith("npm http")
        )


def install_packages(store: Store, folder: Path) -> None:
    """Install exactly what the lock file in `folder` lists."""
    locks = (folder / name for name in LOCK_FILES)
    if any(lock.is_file() and _FROM_GIT.search(lock.read_bytes()) for lock in locks):
        cause = "One comes from a git repository, whose `prepare` script npm would run."
        raise DshError(cause, "Install them in a clone, and add that as a source.")
    store.job.report("Installing npm packages")
    try:
        ended = run_npm(store, ["ci", "--no-audit", "--no-fund", f"--prefix={folder}"], folder)
    except TimeoutError:
        limit = store.policy.fetch_timeout
        raise DshError(f"npm made no progress for {limit:g} s, the limit.") from None
    if ended.status:
        raise DshError(redact(f"npm failed: {' '.join(ended.errors[:4])}"))
