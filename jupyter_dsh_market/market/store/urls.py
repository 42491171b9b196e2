"""Turns what the user types into a source, and removes credentials from URLs."""

import re
from os.path import exists
from pathlib import Path
from urllib.parse import unquote

from ...config import typed_path
from ...errors import DshError
from ...formats.text.values import slug
from ...remedies import advice
from .records import STARTER, Source

_URL = re.compile(r"(?:https?|ssh|git|file)://[^\x00-\x1f]+\Z", re.IGNORECASE)
_SCP = re.compile(r"(?:\w[\w.-]*@)?\w[\w.-]+:(?!:|//)[^\s]+\Z")
_GITHUB = re.compile(r"\w[\w-]*/[\w.-]+\Z")
_PAGE = re.compile(r"(https://(?:[^/]*@)?github\.com/[^/]+/[^/]+)/(?:tree|blob)/([^/?#]+)")
_WEB_USER = re.compile(r"\A(https?://)[^/?#\\]*@", re.IGNORECASE)
_PASSWORD = re.compile(r"\A(\w+://[^/?#\\:@]*):[^/?#\\]*@")


def is_git_url(text: str) -> bool:
    """Return whether `text` uses an allowed transport. None of those can run a command."""
    return bool(_URL.match(text) or _SCP.match(text))


def is_location(text: str) -> bool:
    """Return whether a plugin argument is a URL or a path, and not a name."""
    return bool(re.search(r"[/\\:]", text)) or text in (".", "..", "~")


def public_url(url: str) -> str:
    """Remove the credentials from a URL.

    Over HTTP the user name goes too, as it is often the token. SSH needs it, so there it stays.
    """
    return _PASSWORD.sub(r"\1@", _WEB_USER.sub(r"\1", url))


def locate(src: str, ref: str = "") -> Source:
    """Return the source that `src` names. Its URL still holds any credentials that were typed."""
    src = src.strip()
    if src in ("starter", STARTER.url):
        return STARTER
    if page := _PAGE.match(src):
        ref = advice(f"`--ref {page[2]}`", view=f"the branch {page[2]}")
        raise DshError(
            f"{public_url(src)} is a page of a repository, and a source is the whole of one.",
            f"Add {public_url(page[1])}, with {ref} if that is not its default branch.",
        )
    if _URL.match(src):
        return Source("git", src.rstrip("/"), ref)
    if src and (folder := _folder(src)):
        if _is_bare_repository(folder):
            return Source("git", folder.as_uri(), ref)
        if ref:
            raise DshError(
                f"{folder} is a folder, which is read as it is and has no ref.",
                f"To follow {ref}, add it as {folder.as_uri()}",
            )
        return Source("folder", str(folder))
    if _SCP.match(src):
        return Source("git", src, ref)
    if _GITHUB.match(src):
        return Source("git", f"https://github.com/{src.removesuffix('.git')}.git", ref)
    raise DshError(
        f"{public_url(src)!r} is not a git URL, an owner/repo or a folder that exists.",
        "Give an https, ssh or file URL, a GitHub owner/repo, or the path of a folder.",
    )


def _folder(src: str) -> Path | None:
    try:
        folder = typed_path(src)
        return folder.resolve() if folder.is_dir() else None
    except (OSError, ValueError, RuntimeError):  # too long, a NUL, or a loop of links
        return None


def _is_bare_repository(folder: Path) -> bool:
    """Return whether the folder holds only git's own files, so that it has to be fetched."""
    return all(exists(folder / name) for name in ("HEAD", "objects", "refs"))  # noqa: PTH110


def repository(url: str) -> str:
    """Return one spelling for all the URLs that name the same repository."""
    return public_url(url).rstrip("/").removesuffix(".git").rstrip("/")


def last_part(url: str) -> str:
    return slug(unquote(re.split(r"[/\\:]", repository(url))[-1])) or "source"
