"""Gathers what a notebook needs in order to replay: its takes, its plugins and its files."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from ..agent.context.mentions import mentions
from ..agent.extensions.mcp.names import full_name
from ..agent.replay.files.snapshots import NO_FILE
from ..agent.replay.paths.marks import PathMarks
from ..agent.replay.records import Take
from ..market.api import Market
from ..market.loadout.loadout import Active
from .chains import Chain, find_chain
from .files import NamedFile, existing_file, files_in_code
from .notebook import Notebook


class Inventory:
    """What a notebook uses.

    It is read from the notebook's own project, wherever we were started.
    """

    def __init__(self, notebook: Notebook) -> None:
        self.notebook = notebook
        self.market = Market(notebook.path.parent)
        if notebook.packed:
            self.market.carry(notebook.packed.pins)
        self.project = self.market.project
        self.loadout = self.market.loadout()
        self.marks = PathMarks(self.loadout, "")
        self.pins = self.market.pins()

    @cached_property
    def chains(self) -> list[Chain]:
        """The conversations that are recorded."""
        chains = []
        for run in self.notebook.conversations():
            if run.session:
                recording = self.notebook.recording(self.project, run.session)
                chains.append(find_chain(self.notebook, run, recording, self.marks))
        return [chain for chain in chains if chain.run.prompts or chain.takes or chain.unknown_rows]

    @cached_property
    def takes(self) -> list[tuple[int, Take]]:
        """Each take, after the index of the cell that asks for it."""
        return [pair for chain in self.chains for pair in chain.takes]

    @cached_property
    def plugins(self) -> dict[str, int]:
        """Map the name of each plugin that is used to the first cell that uses it."""
        used = [(index, name) for index, take in self.takes for name in take.plugins]
        used += [(index, active.origin.namespace) for index, active in self.components]
        return {name: index for index, name in sorted(used, reverse=True) if name}

    @cached_property
    def components(self) -> list[tuple[int, Active[Any]]]:
        """The skills, subagents and MCP servers that are used, each with the index of its cell."""
        skills, agents = self.loadout.skills, self.loadout.agents
        named: list[tuple[int, Mapping[str, Active[Any]], object]] = [
            (index, skills, words[1])
            for index, words in self.notebook.commands()
            if words[0] == "skill" and words[1:] and "--show" not in words
        ]
        servers = []
        for index, take in self.takes:
            if take.prompt.startswith("/"):
                named.append((index, skills, take.prompt.split()[0][1:]))
            for call in take.calls:
                if call.tool == "Skill":
                    named.append((index, skills, call.arguments.get("skill")))
                elif call.tool == "Agent":
                    named.append((index, agents, call.arguments.get("subagent_type")))
                servers += [
                    (index, server)
                    for name, server in self.loadout.mcp_servers.items()
                    if call.tool.startswith(full_name((*name.split(":"), "")))
                ]
        found = ((index, _component(known, str(name))) for index, known, name in named)
        return [*((index, active) for index, active in found if active), *servers]

    @cached_property
    def files(self) -> list[NamedFile]:
        """The files that cells and takes name, each as it is named first."""
        found: dict[Path, NamedFile] = {}
        for index, source in self.notebook.code_cells():
            for path, is_read in self._named_by(index, source):
                if path and not self._is_in_a_plugin(path) and path != self.notebook.path:
                    found.setdefault(path, NamedFile(path, index, is_read))
        made = self._made_by_the_agent()
        return [file for file in found.values() if made.get(file.path) != file.cell]

    def _named_by(self, index: int, source: str) -> Iterator[tuple[Path | None, bool]]:
        if source.startswith("%%writefile"):
            yield self._file(source.partition("\n")[0].split()[-1]), False
        elif not source.lstrip().startswith("%%dsh"):
            yield from self._in_code(source)
        for take in (take for at, take in self.takes if at == index):
            names = (name for each in mentions(take.prompt) for name in each.names)
            yield from ((self._file(name), True) for name in names)
            for call in take.calls:
                if call.is_denied:
                    continue
                if call.tool == "Python":
                    yield from self._in_code(call.arguments.get("code", ""))
                elif call.tool == "Bash":
                    yield from self._in_code(call.arguments.get("command", ""), is_shell=True)
                else:
                    paths = (each for key, each in call.arguments.items() if _is_path_key(key))
                    yield from ((self._file(path), call.tool != "Write") for path in paths)

    def _in_code(self, code: object, *, is_shell: bool = False) -> Iterator[tuple[Path, bool]]:
        text = self.marks.reveal(str(code))
        return files_in_code(text, self.notebook.path.parent, is_shell=is_shell)

    def _file(self, name: object) -> Path | None:
        return existing_file(self.marks.reveal(str(name)), self.notebook.path.parent)

    def _made_by_the_agent(self) -> dict[Path | None, int]:
        """Map each file that a call created to the index of that call's cell."""
        return {
            self._file(change.path): index
            for index, take in reversed(self.takes)
            for call in take.calls
            for change in call.changes
            if change.before == NO_FILE
        }

    def _is_in_a_plugin(self, path: Path) -> bool:
        roots = (each.root for each in self.loadout.origins if each.kind == "plugin")
        return any(path.is_relative_to(root) and root != self.project for root in roots)


def _is_path_key(key: str) -> bool:
    return key.endswith("path") or key == "database"


def _component(known: Mapping[str, Active[Any]], name: str) -> Active[Any] | None:
    short = (active for full, active in known.items() if full.rpartition(":")[2] == name)
    return known.get(name) or next(short, None)
