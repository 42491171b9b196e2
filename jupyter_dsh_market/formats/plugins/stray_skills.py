"""Reports the skills of a source that none of its plugins loads."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ...errors import DshError
from ..limits import MARKDOWN_BYTES, SCAN_DEPTH
from ..records import Plugin
from ..text.paths import join
from ..text.source_tree import NEVER_SCANNED, SourceTree

NAMED = 5


def report_stray_skills(tree: SourceTree, plugins: Sequence[Plugin]) -> None:
    """Warn once of every SKILL.md that is not loaded, not reported and not a copy of another."""
    loaded = {
        join(plugin.path, skill.path)
        for plugin in plugins
        if plugin.components
        for skill in plugin.components.skills
    }
    reported = {fault.path for plugin in plugins for fault in plugin.diagnostics}
    # An entry may name a folder of this same repository by its URL.
    fetched = tuple(f"{one.remote.path}/" for one in plugins if one.remote and one.remote.path)
    found = list(_skill_files(tree))
    loaded.update(path for path in found if path.startswith(fetched))
    strays = [path for path in found if path not in loaded and path not in reported]
    if strays:
        texts = {_text(tree, path) for path in loaded}
        strays = [path for path in strays if _text(tree, path) not in texts]
    if strays:
        named, rest = strays[1:NAMED], len(strays) - NAMED
        others = ", ".join(named) + (f" and {rest} more" if rest > 0 else "")
        others = others and f" The same goes for {others}."
        tree.warn(
            strays[0],
            f"This skill is not loaded, because no plugin includes it.{others}",
            "To use such a skill, add its folder in a clone as a source.",
        )


def _skill_files(tree: SourceTree, folder: str = "", depth: int = 0) -> Iterator[str]:
    """Yield each SKILL.md. Links are not followed, since what they lead to is found by itself."""
    for name, kind in sorted(tree.names(folder).items()):
        if name in NEVER_SCANNED or not name.isprintable():
            continue
        if kind == "file" and name.lower() == "skill.md":
            yield join(folder, name)
        elif kind == "folder" and depth < SCAN_DEPTH:
            yield from _skill_files(tree, join(folder, name), depth + 1)


def _text(tree: SourceTree, path: str) -> bytes | str:
    """Return a file's content or, if it cannot be read, its path, which equals no content."""
    with suppress(DshError):
        return tree.read(path, MARKDOWN_BYTES)
    return path
