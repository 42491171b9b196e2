"""Fetches the files of one commit from a git repository."""

import os
import re
from pathlib import Path

from ...errors import DshError
from ..store.content_hash import VENDORED
from ..store.records import COMMIT
from ..store.store import Store
from ..store.urls import last_part, public_url
from .git import Git

_REF = re.compile(r"[^\x00-\x20~^:?*[\\+-][^\x00-\x20~^:?*[\\]*\Z")
_NEEDS_HISTORY = re.compile("not our ref|unadvertised object|does not support shallow")
_FOLDER_OR_SUBMODULE = re.compile(r"\d+ (tree|commit) (\w+)\t(.*)", re.DOTALL)
# Hashes must agree on every machine, so no filter or line-end setting may change the bytes.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"


class RemoteRepository:
    def __init__(self, store: Store, url: str, scratch: Path, tree: Path) -> None:
        self._git = Git(store, url, scratch, tree)
        self._job, self._url, self._scratch, self._tree = store.job, url, scratch, tree
        self._entries: list[tuple[str, ...]] = []
        """The type, git object and path of each folder and submodule that was checked out."""

    def advertises(self, ref: str, commit: str) -> bool:
        """Return whether `ref` is still at `commit`. This is much cheaper than fetching it."""
        ref = self._checked(ref)
        lines = self._git.run_checked("ls-remote", "origin", ref, f"{ref}^{{}}").splitlines()
        tips = {name: sha for sha, _, name in (line.partition("\t") for line in lines)}
        names = (f"{ref}^{{}}", ref, f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}")
        return next((tips[n] for n in (*names, f"refs/heads/{ref}") if n in tips), "") == commit

    def check_out(self, ref: str, commit: str, only: str = "") -> str:
        """Write the files of `commit`, or else of `ref`, and return the commit.

        If `only` names a folder, just that folder is fetched.
        """
        commit = commit or (ref if COMMIT.match(ref) else "")
        self._prepare(only)
        fetch = ["fetch", "--progress", "--no-tags", *(["--filter=blob:none"] if only else [])]
        ended = self._git.run(*fetch, "--depth=1", "origin", commit or self._checked(ref))
        if ended.status and _NEEDS_HISTORY.search(" ".join(ended.errors)):
            # Some servers give a commit only as part of a branch's history.
            wanted = ["+refs/heads/*:refs/all/*", "+refs/tags/*:refs/tags/*"]
            self._git.run_checked(*fetch, "origin", *(wanted if commit else [self._checked(ref)]))
            if commit and self._git.run("cat-file", "-e", commit).status:
                raise self._missing_commit_error(commit)
        elif ended.status:
            raise self._git.failure(ended)
        self._write(commit or "FETCH_HEAD")
        head = (self._scratch / "HEAD").read_text("ascii").strip()
        if commit and head != commit:
            raise self._missing_commit_error(commit)
        return head

    def vendored(self) -> list[Path]:
        """Return the committed folders that have a vendored name, such as `node_modules`."""
        folders = (path for kind, _, path in self._entries if kind == "tree")
        return [self._tree / path for path in folders if path.rpartition("/")[2] in VENDORED]

    def submodules(self) -> list[tuple[str, str, str]]:
        """Return the path, URL and commit of each submodule. Their folders are still empty."""
        if not (self._tree / ".gitmodules").is_file():
            return []
        listed = self._git.run("config", "--blob", "HEAD:.gitmodules", "--null", "--list").output
        keys = dict(item.partition("\n")[::2] for item in listed.split("\0"))
        urls = {path: keys.get(f"{key[:-4]}url", "") for key, path in keys.items()}
        return [
            (path, self._absolute(urls.get(path, "")), commit)
            for kind, commit, path in self._entries
            if kind == "commit" and (self._tree / path).is_dir()
        ]

    def _prepare(self, only: str) -> None:
        self._job.report(f"{last_part(self._url)}: connecting")
        self._git.run_checked("init", "--quiet", "--template=")
        # `git init` has tested whether links work here. That overrides the user's own setting.
        has_links = b"symlinks = false" not in (self._scratch / "config").read_bytes()
        self._git.config["core.symlinks"] = str(has_links)
        info = self._scratch / "info"
        info.mkdir()
        (info / "attributes").write_text(_ATTRIBUTES, "ascii")
        if only:
            self._git.config |= {"core.sparseCheckout": "true", "core.sparseCheckoutCone": "false"}
            pattern = re.sub(r"([*?[ ])", r"\\\1", only)
            (info / "sparse-checkout").write_text(f"/{pattern}/\n/.gitmodules\n", "utf-8")

    def _write(self, commit: str) -> None:
        self._git.config["checkout.workers"] = str(os.cpu_count() or 1)
        self._git.run_checked("checkout", "--progress", "--detach", commit, "--")
        lines = self._git.run_checked("ls-tree", "-rtz", "HEAD").split("\0")
        self._entries = [m.groups() for m in map(_FOLDER_OR_SUBMODULE.match, lines) if m]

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

    def _missing_commit_error(self, commit: str) -> DshError:
        return DshError(
            f"Commit {commit} is no longer in {public_url(self._url)}.",
            "Its history was rewritten or the commit is mistyped. Have it pushed again, or update.",
        )
