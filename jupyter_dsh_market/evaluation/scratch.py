"""Gives one run a scratch folder, an empty store and a fresh kernel, and removes them afterwards.

This keeps runs apart from each other and from the user's work. It is not a sandbox.
"""

import os
import pickle
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from ..connectors.environment import process_environment
from ..connectors.event_loop import wait_for
from ..errors import DshError
from ..formats.evals.cases import Case
from ..formats.templates.shell_quoting import join_words
from ..formats.text.paths import confine
from ..market.loadout.loadout import Loadout
from ..system.files import JsonFile
from ..system.processes import ProcessResult, run_process, shell_command
from .attempt import Attempt, Task
from .fresh_kernel import START_SECONDS, Kernel, fresh_kernel

STOP_SECONDS = 30
_MODULES = ("kernel.session", "evaluation.attempt", "agent.models.client")
_IMPORTS = "; ".join(f"__import__('jupyter_dsh_market.{name}')" for name in _MODULES)
"""They are slow to load, which must not count against a case's time limit."""
_ATTEMPT = (
    "__import__('jupyter_dsh_market').evaluation.attempt.attempt("
    "__import__('jupyter_dsh_market').Session, {task!r}, {output!r})"
)
"""It binds no name, so the agent finds only the case's own variables."""


class Scratch:
    def __init__(self, root: Path, case: Case) -> None:
        self._root, self._case = root, case
        self.folder = root / "work"
        self._given: set[str] = set()

    def prepare(self, preferences: Mapping[str, Any]) -> None:
        """Fill the folder with the case's files, and the store with the permission rules."""
        with JsonFile(self._root / "dsh" / "market" / "preferences.json").edit() as saved:
            saved.update(preferences)
        self.folder.mkdir()
        for name, source in self._case.files.items():
            self._add(name, source)
        if script := self._case.scaffold:
            done = self.run(f"bash {join_words([str(script)])}")
            if done.status:
                raise DshError(f"{script.name} failed: {done.stdout[-500:]}")
        self._given = set(self.paths())

    def paths(self, *, only_new: bool = False) -> list[str]:
        """List the files and folders, except those of git and Python and those behind links."""
        found = []
        for parent, folders, files in os.walk(self.folder):
            folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
            found += [Path(parent, name).relative_to(self.folder) for name in (*folders, *files)]
        return sorted({path.as_posix() for path in found} - (self._given if only_new else set()))

    def run(self, line: str) -> ProcessResult:
        """Run one of the suite's own commands, without the secrets of the environment."""
        argv, seconds = shell_command(line), self._case.seconds
        env = process_environment(Loadout(self.folder))
        return wait_for(run_process(argv, cwd=self.folder, env=env, timeout=seconds, merge=True))

    def attempt(self, task: Task) -> Attempt:
        """Take the turn in a fresh kernel. At the case's time limit, the turn is interrupted."""
        output, seconds = self._root / "attempt.json", self._case.seconds
        origins = [replace(origin, data=self._root / "data") for origin in task.origins]
        pickled = pickle.dumps(replace(task, origins=origins))
        with self._kernel() as kernel:
            kernel.prepare(_IMPORTS, START_SECONDS)
            kernel.prepare(self._case.setup, seconds)
            if not kernel.execute(_ATTEMPT.format(task=pickled, output=str(output)), seconds):
                kernel.interrupt(STOP_SECONDS)
        if not output.exists():
            return Attempt(status="crashed")
        return msgspec.json.decode(output.read_bytes(), type=Attempt)

    def _add(self, name: str, source: Path | str) -> None:
        path = confine(self.folder, name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(source, str):
                path.write_text(source, encoding="utf-8")
            elif source.is_dir():  # Following a link could copy any of the user's files.
                shutil.copytree(source, path, symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy(source, path)
        except OSError as error:
            raise DshError(f"The file {name} could not be prepared: {error}") from error

    def _kernel(self) -> AbstractContextManager[Kernel]:
        own = {"DSH_HOME": self._root / "dsh", "IPYTHONDIR": self._root / "ipython"}
        return fresh_kernel(self.folder, os.environ | {k: str(path) for k, path in own.items()})


@contextmanager
def scratch_for(case: Case) -> Iterator[Scratch]:
    with TemporaryDirectory(prefix="dsh-eval-", ignore_cleanup_errors=True) as root:
        yield Scratch(Path(root).resolve(), case)
