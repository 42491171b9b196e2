"""Runs git. This is the only module that does, and it uses no shell and never prompts."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from ...errors import DshError
from ...system.secrets import child_environment, redact
from ..store.store import Store
from ..store.urls import is_git_url, last_part, public_url
from .progress import ProcessResult, wait_for_process, without_model_keys

OLDEST_GIT = (2, 31)
"""An older git ignores the settings that we pass in the environment, the URL among them."""

_PROGRESS = re.compile(r"(?:remote: )?([A-Z][a-z]+ [a-z]+): +(\d+)(%)?")
_REMEDIES = {
    "could not read (Username|Password)|Authentication failed|error: 40[13]": (
        "If the repository exists it needs a login, and git is not allowed to prompt. "
        "Set up a credential helper, so that `git clone` asks nothing, or use an SSH URL."
    ),
    r"Permission denied \(|Host key verification": (
        "Check that `ssh` reaches that host without asking anything."
    ),
    "couldn't find remote ref": "Check the ref: a branch, a tag or a full commit.",
    "No space left|quota exceeded|too large|Out of diskspace|unable to write": (
        "Check that the store's disk has room, then try again. `gc` may help."
    ),
    "mismatched algorithms": "Only repositories whose commits are named by SHA-1 can be fetched.",
    "": "Check the URL and your connection, then try again.",
}
_CONFIG = {
    "advice.detachedHead": "false",
    "core.fsmonitor": "false",
    "core.fsync": "none",  # the git folder is temporary
    "core.hooksPath": os.devnull,
    "core.longpaths": "true",
    "fetch.recurseSubmodules": "false",
    "fetch.unpackLimit": "1",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "submodule.recurse": "false",
}


def git_version() -> str:
    """Return the version of the git on PATH. Raises `DshError` if we cannot use it."""
    remedy = "Install git 2.31 or later and put it on PATH. Until then only folders can be sources."
    if not (git := shutil.which(os.environ.get("GIT_PYTHON_GIT_EXECUTABLE", "git"))):
        raise DshError("git is not on PATH.", remedy)
    ran = subprocess.run([git, "--version"], capture_output=True, text=True, check=False)
    if not (version := re.search(r"(\d+)\.(\d+)\S*", ran.stdout)):
        raise DshError(f"{git} does not run: {ran.stderr.strip()}", remedy)
    if (int(version[1]), int(version[2])) < OLDEST_GIT:
        raise DshError(f"git {version[0]} is too old.", remedy)
    return version[0]


def is_as_in_git(path: Path) -> bool:
    """Return whether a file is tracked and has no unstaged change, so git could restore it."""
    listing = ["--literal-pathspecs", "ls-files", "-t", "--cached", "--modified", "--", path.name]
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(path.parent), *listing]
    try:
        ran = subprocess.run(command, capture_output=True, env=child_environment(), check=False)
    except OSError:
        return False
    return [line[:1] for line in ran.stdout.splitlines()] == [b"H"]


class Git:
    """Runs git for the repository at `url`, with a temporary git folder."""

    def __init__(self, store: Store, url: str, scratch: Path, tree: Path) -> None:
        if not is_git_url(url):
            raise DshError(f"{public_url(url)!r} is not a git URL.", "Use https, ssh or file.")
        store.policy.check_url(url)
        self._store, self._url, self._scratch, self._tree = store, url, scratch, tree
        self.config = {**_CONFIG, "remote.origin.url": url}

    def run(self, *arguments: str) -> ProcessResult:
        try:
            from git import Git as Program  # GitPython is slow to import
        except ImportError as error:
            raise DshError("git was not found.", "Install git 2.31 or later.") from error
        started = Program(self._tree).execute(
            [Program.GIT_PYTHON_GIT_EXECUTABLE, *arguments],
            as_process=True,
            shell=False,
            universal_newlines=True,
            env=self._environment(),
            errors="surrogateescape",  # file names need not be UTF-8
            start_new_session=True,  # without a terminal, ssh cannot prompt
        )
        assert started.proc
        timeout = self._store.policy.fetch_timeout
        try:
            return wait_for_process(started.proc, self._store.job, timeout, self._report_progress)
        except TimeoutError:
            raise DshError(
                f"git made no progress on {public_url(self._url)} for {timeout:g} s, the limit.",
                "Check the server and your connection, then try again.",
            ) from None

    def run_checked(self, *arguments: str) -> str:
        ended = self.run(*arguments)
        if ended.status:
            raise self.failure(ended)
        return ended.output

    def failure(self, ended: ProcessResult) -> DshError:
        try:
            git_version()  # We ask only now, to spare each fetch a process.
        except DshError as error:
            return error
        messages = [line for line in ended.errors if not line.startswith(("hint:", "warning:"))]
        text = re.sub(r"(?<=://)[^/?#\\\s]*@", "", " ".join(messages[:3]).replace("fatal: ", ""))
        if ended.status < 0:
            text = f"git was killed by signal {-ended.status}"
        remedy = next(remedy for sign, remedy in _REMEDIES.items() if re.search(sign, text))
        return DshError(redact(f"Could not fetch {public_url(self._url)}: {text}"), remedy)

    def _environment(self) -> dict[str, str]:
        """Return git's environment.

        Settings go here so that a password is never written to a file.
        """
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        environment = without_model_keys() | {
            "GIT_DIR": str(self._scratch),
            "GIT_WORK_TREE": str(self._tree),
            "GIT_INDEX_FILE": str(self._scratch / "index"),
            "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
            "GIT_DEFAULT_HASH": "sha1",
            "GIT_DEFAULT_REF_FORMAT": "files",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ASKPASS": os.environ.get("GIT_ASKPASS", ""),
            "SSH_ASKPASS_REQUIRE": "never",
            "GCM_INTERACTIVE": "never",
            "GIT_CONFIG_COUNT": str(first + len(self.config)),
        }
        for index, (key, value) in enumerate(self.config.items(), first):
            environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return environment

    def _report_progress(self, line: str) -> bool:
        if found := _PROGRESS.match(line):
            label = f"{last_part(self._url)}: {found[1].lower()}"
            self._store.job.report(label, int(found[2]) / 100 if found[3] else None)
        return bool(found)
