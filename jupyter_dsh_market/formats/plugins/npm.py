"""Reads which npm packages a plugin depends on."""

from ...errors import DshError
from ..text.source_tree import SourceTree
from ..text.values import table

LOCK_FILES = ("npm-shrinkwrap.json", "package-lock.json")
_OTHER_LOCK_FILES = ("bun.lock", "bun.lockb", "pnpm-lock.yaml", "yarn.lock")


def npm_packages(tree: SourceTree) -> tuple[str, ...]:
    """Return the names of the plugin's direct dependencies, if an npm lock file pins them."""
    names = tree.names("")
    has_lock = any(name in names for name in LOCK_FILES)
    others = [name for name in _OTHER_LOCK_FILES if name in names]
    if not ((has_lock or others) and tree.kind("package.json") == "file"):
        return ()
    try:
        packages = tuple(table(table(tree.json("package.json")).get("dependencies")))
    except DshError as error:
        tree.warn("package.json", error.cause, error.remedy)
        return ()
    if packages and not has_lock:
        message = "Its npm packages are not installed, because only npm's own lock file is read."
        tree.warn(others[0], message, "Install them in a clone, and add that as a source.")
    return packages if has_lock else ()
