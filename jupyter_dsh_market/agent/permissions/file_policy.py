"""Decides whether a file or folder may be read or written."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from ...config import dsh_home
from ...market.trust.secret_files import is_secret
from ..types.contexts import PermissionContext
from ..types.permissions import Anchor, Caution, Decision
from .anchors import anchors_of
from .path_rules import PathPattern, is_control_file, specifier_for
from .rules import FAMILIES, ActiveRule
from .targets import is_folder, outputs_folder, real


class FilePolicy:
    """Applies the permission rules that were in force when it was made to any number of paths."""

    def __init__(
        self, entries: Sequence[ActiveRule], ctx: PermissionContext, visited: Iterable[Anchor] = ()
    ) -> None:
        self.entries = entries
        self.cwd = ctx.cwd
        self._anchor, self._visited = ctx.anchor, (*anchors_of(ctx), *visited)
        self._project, self._origins = real(self._anchor.project), ctx.loadout.origins
        self._patterns: dict[ActiveRule, list[PathPattern]] = {}

    def on_path(
        self, tool: str, path: Path, family: str = "", *, resolved: Path | None = None
    ) -> Decision:
        """Decide whether `tool` may use `path`. A caller that knows `real(path)` may pass it."""
        family, resolved = family or FAMILIES[tool], resolved or real(path)
        if restriction := self.restriction(tool, path, resolved, family):
            return restriction
        caution = self.caution(family, path, resolved)
        # A search reveals the contents of files, so only a Read rule can allow it.
        names = {family} if family == "Read" else {family, tool}
        for entry in self.entries:
            named = not entry.restricts and entry.rule.tool in names
            if named and self._allows(entry, resolved, caution):
                return entry.decision
        if family == "Read" and not caution and self._readable.holds(resolved):
            return Decision("allow")
        if family == "Edit" and not caution and resolved.is_relative_to(self._project):
            return Decision("ask", rules=("Edit(/**)",))
        specifier = specifier_for(resolved, self._project, is_folder(resolved))
        caution = caution or (Caution.OUTSIDE_READ if family == "Read" else Caution.OUTSIDE_EDIT)
        rules = (f"{family}({specifier})",)
        return Decision("ask", reason=caution.value, rules=rules, caution=caution)

    def restriction(
        self, tool: str, path: Path, resolved: Path, family: str = ""
    ) -> Decision | None:
        """Return the decision of the first deny or ask rule that matches the path or its target."""
        family = family or FAMILIES[tool]
        for entry in self.entries:
            rule = entry.rule
            # Read rules also stop edits, because an edit's result reveals what the file holds.
            reads = rule.tool == "Read" and rule.specifier and family == "Edit" and tool != "Write"
            named = rule.tool == family or reads or fnmatchcase(tool, rule.tool)
            if not (named and entry.restricts):
                continue
            if not rule.specifier or self.names(entry, path, resolved, folder=is_folder(resolved)):
                return entry.decision
        return None

    def caution(self, family: str, path: Path, resolved: Path) -> Caution | None:
        """Return why this file needs a rule that names it, if a broad rule is not enough."""
        stored = self._store.holds(resolved)
        ours = stored and not self._data.holds(resolved)
        if family == "Edit" and (ours or is_control_file(path) or is_control_file(resolved)):
            return Caution.CONTROL
        if stored and not self._plugins.holds(resolved):
            return Caution.SECRET
        names = {self._readable.inner(each) for each in (path, resolved)}
        return Caution.SECRET if any(map(is_secret, names)) else None

    def _allows(self, entry: ActiveRule, resolved: Path, caution: Caution | None) -> bool:
        specifier = entry.rule.specifier
        if not specifier:
            return not caution or (caution is Caution.SECRET and entry.origin != "skill")
        if caution and not _singles_out(specifier, resolved):
            return False
        return self.names(entry, resolved, folder=is_folder(resolved))

    def names(self, entry: ActiveRule, *paths: Path, folder: bool) -> bool:
        """Return whether the rule's pattern matches. Changing folder never lifts a restriction."""
        if (patterns := self._patterns.get(entry)) is None:
            anchors = entry.anchors or (self._anchor,)
            if entry.restricts and entry.rule.is_relative:
                anchors += self._visited
            patterns = self._patterns[entry] = [
                PathPattern(entry.rule.specifier, *each, wide=entry.restricts)
                for each in set(anchors)
            ]
        return any(pattern.matches(*paths, folder=folder) for pattern in patterns)

    @cached_property
    def _store(self) -> _Folders:
        return _Folders([dsh_home()])

    @cached_property
    def _data(self) -> _Folders:
        return _Folders(origin.data for origin in self._origins if origin.data)

    @cached_property
    def _plugins(self) -> _Folders:
        """The folders of active plugins. Of a folder such as `~/.claude`, only skills count."""
        folders = [outputs_folder()]
        for origin in self._origins:
            if origin.kind == "plugin":
                folders.append(origin.root)
            elif origin.kind == "user":
                folders += ((origin.root / skill.path).parent for skill in origin.components.skills)
        return _Folders(folders, self._data)

    @cached_property
    def _readable(self) -> _Folders:
        return _Folders([self._project], self._plugins)


class _Folders:
    """A set of resolved folders. They are kept as text, because a search tests every file."""

    def __init__(self, folders: Iterable[Path], more: _Folders | None = None) -> None:
        own = tuple(real(folder).as_posix().rstrip("/") + "/" for folder in folders)
        self._starts: tuple[str, ...] = own + (more._starts if more else ())

    def holds(self, path: Path) -> bool:
        return f"{path.as_posix()}/".startswith(self._starts)

    def inner(self, path: Path) -> str:
        """Return `path` relative to its folder in the set, whose own name should not count."""
        text = f"{path.as_posix()}/"
        start = max(filter(text.startswith, self._starts), key=len, default="")
        return text[len(start) : -1]


def _singles_out(specifier: str, resolved: Path) -> bool:
    """Return whether a pattern names the sensitive path itself, and does not merely cover it."""
    name = specifier.removesuffix("/**").replace("\\", "")
    return is_secret(name) or name.rpartition("/")[2] == resolved.name
