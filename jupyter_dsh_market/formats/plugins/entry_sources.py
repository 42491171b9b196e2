"""Reads the `source` key of a marketplace entry, which says where the plugin's files are."""

import re
from collections.abc import Mapping
from typing import Any

from ...errors import DshError
from ...system.secrets import redact_url
from ..records import Remote
from ..text.paths import join, normalise
from ..text.values import keyword, text

_URL = re.compile(r"(?:https?|ssh|git|file)://\S.*|\w[\w.-]*@\w[\w.-]*:\S+", re.IGNORECASE)
_REPOSITORY = re.compile(r"\w[\w.-]*/[\w.-]+")
_GITHUB_FOLDER = re.compile(
    r"(https://github\.com/[^/]+/[^/]+)/(?:tree|commit|releases/tag)/([^/]+)/?(.*)"
)
_REF = re.compile(r"(?:[^\s\0~^:?*\[\\+-][^\s\0~^:?*\[\\]*)?")
_PACKAGE = re.compile(r"(?:@\w[\w.-]*/)?\w[\w.-]*")
_FORMS = "Use a ./path, or a `source` of local, url, github, git-subdir, archive or npm."


def read_source(source: Any, base: str = "") -> str | Remote:
    """Return a normalised path, or a place to fetch from. Raises DshError if it is neither."""
    if isinstance(source, str) and source.strip():
        return _from_url(source) if _URL.fullmatch(source) else normalise(join(base, source))
    if not isinstance(source, dict):
        raise DshError("The entry has no `source`.", _FORMS)
    kind = keyword(source.get("source") or source.get("type"))
    url = text(source.get("url")).strip()
    match kind or ("url" if url else "local"):
        case "local":
            return read_source(text(source.get("path")))
        case "url" if url == "." or url.startswith(("./", "../")):
            return normalise(f"{url}/{text(source.get('path'))}")
        case "url" | "git" | "git-subdir" | "github":
            return _git(text(source.get("repo")) or url, source)
        case "archive":
            return _archive(url, source)
        case "npm":
            return _npm(source)
        case "command":
            raise DshError(
                "Its source is a shell command, and installing never runs a plugin's code.",
                "If you trust that command, run it yourself and `source add` the folder it prints.",
            )
    raise DshError(f"The source kind {kind!r} is not supported.", _FORMS)


def _from_url(url: str) -> Remote:
    if url.partition("?")[0].lower().endswith((".zip", ".tar.gz", ".tgz")):
        return _archive(url, {})
    if folder := _GITHUB_FOLDER.fullmatch(url):
        key = "sha" if re.fullmatch("[0-9a-f]{40}", folder[2]) else "ref"
        return _git(folder[1], {key: folder[2], "path": folder[3]})
    return _git(url, {})


def _git(url: str, source: Mapping[str, Any]) -> Remote:
    if _REPOSITORY.fullmatch(url):
        url = f"https://github.com/{url.removesuffix('.git')}.git"
    elif not (_URL.fullmatch(url) or url.startswith("/")) or not url.isprintable():
        raise DshError(
            f"{redact_url(url)!r:.200} is not a git URL.", "Give a URL, or owner/repo on GitHub."
        )
    return Remote(
        "git",
        url,
        path=normalise(text(source.get("path"))),
        ref=_checked(source, "ref", _REF, "a branch or tag"),
        hash=_hash(source, "sha", 40),
    )


def _archive(url: str, source: Mapping[str, Any]) -> Remote:
    if not re.match(r"(?i)https?://\S", url):
        raise DshError(
            f"{redact_url(url)!r:.200} is not the URL of an archive.", "Give an https:// URL."
        )
    path = normalise(text(source.get("path")))
    return Remote("archive", url, path=path, hash=_hash(source, "sha256", 64))


def _npm(source: Mapping[str, Any]) -> Remote:
    package = _checked(source, "package", _PACKAGE, "the name of an npm package")
    registry = _checked(source, "registry", r"(https?://\S+)?", "a URL")
    return Remote("npm", registry, ref=text(source.get("version")), package=package)


def _hash(source: Mapping[str, Any], key: str, length: int) -> str:
    pattern = f"([0-9a-fA-F]{{{length}}})?"
    return _checked(source, key, pattern, f"{length} hexadecimal digits").lower()


def _checked(source: Mapping[str, Any], key: str, form: str | re.Pattern[str], what: str) -> str:
    value = text(source.get(key)).strip()
    if not re.fullmatch(form, value):
        raise DshError(f"The source's `{key}`, {value!r:.200}, is not {what}.", "Fix the entry.")
    return value
