"""Fetching one commit's files. Git runs in `Remote.run` alone, with no shell and no prompt."""

import os
import re
from operator import call
from pathlib import Path
from threading import Event

from ..errors import DshError
from ..formats.disk import Kind
from ..redaction import redact
from .arrival import Entry, Reader, read_ahead
from .children import Ended, watch, without_model_keys
from .digests import VENDORED
from .locations import is_git_url, last_part, public_url
from .records import COMMIT
from .store import Store

_PROGRESS = re.compile(r"(?:remote: )?([A-Z][a-z]+ [a-z]+): +(\d+)(%)?")
_ENTRY = re.compile(r"(\d{3})\d{3} \w+ (\w+)[ -]*(\d*)\t([^\0]*)\0")
_REF = re.compile(r"[^\x00-\x20~^:?*[\\+-][^\x00-\x20~^:?*[\\]*\Z")
_NEEDS_HISTORY = re.compile("not our ref|unadvertised object|does not support shallow")
_REMEDIES = {
    "could not read (Username|Password)|Authentication failed|error: 40[13]": (
        "If the repository exists it needs a login, and git is not allowed to prompt. "
        "Set up a credential helper, so that `git clone` asks nothing, or use an SSH URL."
    ),
    r"Permission denied \(|Host key verification": (
        "Check that `ssh` reaches that host without asking anything."
    ),
    "couldn't find remote ref": "Check the ref: a branch, a tag or a full commit.",
    "No space left|quota exceeded|too large": "Free some space, then try again. `gc` may help.",
    "": "Check the URL and your connection, then try again.",
}
_KINDS: dict[str, Kind] = {"040": "folder", "100": "file", "120": "link", "160": ""}
_CONFIG = {
    "advice.detachedHead": "false",
    "core.fsmonitor": "false",
    "core.fsync": "none",  # of the scratch git folder
    "core.hooksPath": os.devnull,
    "core.longpaths": "true",
    "fetch.recurseSubmodules": "false",
    "fetch.unpackLimit": "1",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "submodule.recurse": "false",
}
# The committed bytes, whatever the platform or the user's filters: hashes must agree everywhere.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"


class Remote:
    """A repository, with a scratch git folder that is thrown away afterwards."""

    def __init__(self, store: Store, url: str, scratch: Path, tree: Path) -> None:
        if not is_git_url(url):
            raise DshError(f"{public_url(url)!r} is not a git URL.", "Use https, ssh or file.")
        store.settings.check_url(url)
        self._store, self._url, self._scratch, self._tree = store, url, scratch, tree
        self._config = {**_CONFIG, "remote.origin.url": url}
        self._entries: list[Entry] = []

    def advertises(self, ref: str, commit: str) -> bool:
        """Whether `ref` is still at `commit`. Much cheaper than fetching it."""
        ref = self._checked(ref)
        lines = self._must("ls-remote", "origin", ref, f"{ref}^{{}}").splitlines()
        tips = {name: sha for sha, _, name in (line.partition("\t") for line in lines)}
        names = (f"{ref}^{{}}", ref, f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}")
        return next((tips[n] for n in (*names, f"refs/heads/{ref}") if n in tips), "") == commit

    def check_out(self, ref: str, commit: str, only: str = "", reader: Reader | None = None) -> str:
        """Write the files of `commit`, else of `ref`, or `only` one folder. Gives the commit."""
        commit = commit or (ref if COMMIT.match(ref) else "")
        self._prepare(only)
        fetch = ["fetch", "--progress", "--no-tags", *(["--filter=blob:none"] if only else [])]
        ended = self.run(*fetch, "--depth=1", "origin", commit or self._checked(ref))
        if ended.status and _NEEDS_HISTORY.search(" ".join(ended.errors)):
            # Some servers give a commit only as part of a branch's history.
            wanted = ["+refs/heads/*:refs/all/*", "+refs/tags/*:refs/tags/*"]
            self._must(*fetch, "origin", *(wanted if commit else [self._checked(ref)]))
            if commit and self.run("cat-file", "-e", commit).status:
                raise self._vanished(commit)
        elif ended.status:
            raise self._failure(ended)
        self._write(commit or "FETCH_HEAD", reader)
        head = (self._scratch / "HEAD").read_text("ascii").strip()
        if commit and head != commit:
            raise self._vanished(commit)
        return head

    def vendored(self) -> list[Path]:
        """The folders that are committed under a `VENDORED` name."""
        folders = (entry.path for entry in self._entries if entry.kind == "folder")
        return [self._tree / path for path in folders if path.rpartition("/")[2] in VENDORED]

    def submodules(self) -> list[tuple[str, str, str]]:
        """The path, URL and commit of each submodule that was checked out as an empty folder."""
        if not (self._tree / ".gitmodules").is_file():
            return []
        listed = self.run("config", "--blob", "HEAD:.gitmodules", "--null", "--list").output
        keys = dict(item.partition("\n")[::2] for item in listed.split("\0"))
        urls = {path: keys.get(f"{key[:-4]}url", "") for key, path in keys.items()}
        return [
            (path, self._absolute(urls.get(path, "")), commit)
            for path, kind, commit, _ in self._entries
            if not kind and (self._tree / path).is_dir()
        ]

    def run(self, *arguments: str) -> Ended:
        try:
            from git import Git
        except ImportError as error:
            raise DshError("git was not found.", "Install git 2.31 or later.") from error
        started = Git(self._tree).execute(
            [Git.GIT_PYTHON_GIT_EXECUTABLE, *arguments],
            as_process=True,
            shell=False,
            universal_newlines=True,
            env=self._environment(),
            errors="replace",
            start_new_session=True,  # without a terminal, ssh cannot prompt
        )
        assert started.proc
        patience = self._store.settings.fetch_timeout
        try:
            return watch(started.proc, self._store.job, patience, self._tell)
        except TimeoutError:
            raise DshError(
                f"git made no progress on {public_url(self._url)} for {patience:g} s, the limit.",
                "Check the server and your connection, then try again.",
            ) from None

    def _must(self, *arguments: str) -> str:
        ended = self.run(*arguments)
        if ended.status:
            raise self._failure(ended)
        return ended.output

    def _write(self, revision: str, reader: Reader | None) -> None:
        written = Event()
        cores = os.cpu_count() or 1
        self._config["checkout.workers"] = str(max(1, cores - 1) if reader else cores)

        def write() -> None:
            try:
                self._must("checkout", "--progress", "--detach", revision, "--")
            finally:
                written.set()

        def read() -> None:
            self._entries = self._list(revision, with_sizes=bool(reader))
            if reader:
                read_ahead(reader, self._tree, self._entries, written)

        for fault in self._store.job.each(call, [write, read]):
            if fault:
                raise fault

    def _list(self, revision: str, *, with_sizes: bool) -> list[Entry]:
        """Asking a sparse checkout for sizes would fetch every file that it leaves out."""
        listed = self._must("ls-tree", "-rtz", *(["--long"] if with_sizes else []), revision)
        return [
            Entry(path, _KINDS[mode], sha, int(size or 0))
            for mode, sha, size, path in _ENTRY.findall(listed)
        ]

    def _prepare(self, only: str) -> None:
        self._store.job.report(f"{last_part(self._url)}: connecting")
        self._must("init", "--quiet", "--template=")
        info = self._scratch / "info"
        info.mkdir()
        (info / "attributes").write_text(_ATTRIBUTES, "ascii")
        if only:
            self._config |= {"core.sparseCheckout": "true", "core.sparseCheckoutCone": "false"}
            pattern = re.sub(r"([*?[ ])", r"\\\1", only)
            (info / "sparse-checkout").write_text(f"/{pattern}/\n/.gitmodules\n", "utf-8")

    def _environment(self) -> dict[str, str]:
        """Settings go here, so that a password in the URL is in no file of ours."""
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        environment = without_model_keys() | {
            "GIT_DIR": str(self._scratch),
            "GIT_WORK_TREE": str(self._tree),
            "GIT_INDEX_FILE": str(self._scratch / "index"),
            "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
            "GIT_DEFAULT_REF_FORMAT": "files",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ASKPASS": os.environ.get("GIT_ASKPASS", ""),
            "SSH_ASKPASS_REQUIRE": "never",
            "GCM_INTERACTIVE": "never",
            "GIT_CONFIG_COUNT": str(first + len(self._config)),
        }
        for index, (key, value) in enumerate(self._config.items(), first):
            environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return environment

    def _tell(self, line: str) -> bool:
        if found := _PROGRESS.match(line):
            label = f"{last_part(self._url)}: {found[1].lower()}"
            self._store.job.report(label, int(found[2]) / 100 if found[3] else None)
        return bool(found)

    def _checked(self, ref: str) -> str:
        if ref and not _REF.match(ref):
            raise DshError(f"{ref!r} is not a git ref.", "Give a branch, a tag or a full commit.")
        return ref or "HEAD"

    def _absolute(self, url: str) -> str:
        if not url.startswith(("./", "../")):
            return url
        base = self._url.rstrip("/")
        for part in url.split("/"):
            if part != ".":
                base = base.rpartition("/")[0] if part == ".." else f"{base}/{part}"
        return base

    def _vanished(self, commit: str) -> DshError:
        return DshError(
            f"Commit {commit} is no longer in {public_url(self._url)}.",
            "Its history was rewritten or the commit is mistyped. Have it pushed again, or update.",
        )

    def _failure(self, ended: Ended) -> DshError:
        said = [line for line in ended.errors if not line.startswith(("hint:", "warning:"))]
        text = re.sub(r"(?<=://)[^/?#\\\s]*@", "", " ".join(said[:3]).replace("fatal: ", ""))
        if ended.status < 0:
            text = f"git was killed by signal {-ended.status}"
        remedy = next(remedy for sign, remedy in _REMEDIES.items() if re.search(sign, text))
        return DshError(redact(f"Could not fetch {public_url(self._url)}: {text}"), remedy)
