"""Writes one turn as plain cells: its words as Markdown, and its actions as code."""

import json
import keyword
from dataclasses import replace
from typing import Any

from ...system.secrets import MASK, map_strings
from ..actions import Action
from .markdown import fenced, inert, quoted
from .paths import FrozenPaths
from .python import code_that_ran, imported_modules
from .turns import ShownTurn

Cell = dict[str, Any]
"""A cell in the notebook file's format, without an id."""

_NEEDS_SECRET = "A secret was masked in this code. Supply it, and then uncomment the code."


class CellWriter:
    def __init__(self, paths: FrozenPaths) -> None:
        self.paths = paths
        self.skills: list[str] = []
        """The skills that have been loaded so far, whose modules the code may import."""
        self.warnings: list[str] = []
        """What the user has to see to before relying on the cells."""

    def cells(self, prompt: str, turn: ShownTurn, *, is_done: bool = False) -> list[Cell]:
        """Return the turn's cells.

        One that `is_done` has left its work there, and keeps its words.
        """
        if prompt.startswith("/"):
            self.skills.append(prompt.split()[0].removeprefix("/"))
        cells = [_markdown(f"**Prompt**\n\n{quoted(prompt)}")]
        outputs: list[Any] = []
        for part in turn.parts:
            if isinstance(part, str):
                cells.append(_markdown(inert(self.paths.marks.reveal(part))))
            elif is_done:
                continue
            elif not isinstance(part, Action):
                outputs.append(part)
            else:
                cell = self._cell(part)
                cells += [cell] if cell else []
                outputs = cell.get("outputs", []) if cell and part.status == "done" else []
        if turn.status != "done":
            cells.append(self._note("This turn did not finish."))
        return cells

    def _cell(self, action: Action) -> Cell | None:
        if action.tool == "Skill":
            self.skills.append(str(action.arguments.get("skill", "")).removeprefix("/"))
            return None
        if action.status == "failed" and action.tool not in ("Python", "Bash"):
            return None
        action = self._with_paths(action)
        arguments = action.arguments
        match action.tool:
            case "Python" | "Bash" if action.status == "interrupted":
                code = arguments.get("code") or arguments.get("command", "")
                return self._note("This step was interrupted, so it is not run again.", code)
            case "Python":
                return self._python(code_that_ran(action))
            case "Bash" if arguments.get("run_in_background"):
                text = "The agent started this in the background. It is not started again."
                return self._note(text, arguments["command"], "bash")
            case "Bash" if "command" in arguments:
                magic = "%%bash" if action.status == "done" else "%%bash --no-raise-error"
                return self._code(f"{magic}\n{arguments['command']}")
            case "Write":
                return self._code(_write(arguments["file_path"], arguments["content"]))
            case "Edit":
                return self._code(_edit(action))
            case "NotebookEdit":
                text = "The agent proposed or made this change to a notebook. It is not made again."
                return self._note(text, _json(arguments), "json")
            case "WebFetch":
                text = "The agent read this page. It is not read again."
                return self._note(text, str(arguments.get("url", "")), "")
            case tool if tool.startswith("mcp__"):
                text = (
                    "The agent called an MCP tool here. It is not called again, so any values that "
                    "later cells took from its result stay as they were. With jupyter-dsh-market "
                    "installed, this code makes the call."
                )
                return self._note(text, _mcp_call(action))
        return None

    def _with_paths(self, action: Action) -> Action:
        code = str(action.arguments.get("code") or action.arguments.get("command", ""))
        absolute = self.paths.changes_folder(code)
        arguments = map_strings(
            dict(action.arguments), lambda text: self.paths.fill(text, absolute=absolute)
        )
        if absolute and arguments != action.arguments:
            self.warnings.append("A step changes folder, so it keeps this machine's full paths.")
        return replace(action, arguments=arguments)

    def _python(self, code: str) -> Cell | None:
        if folders := self.paths.import_folders(imported_modules(code), self.skills):
            code = f"import sys\n\nsys.path += {folders!r}  # A skill's modules.\n\n{code}"
        return self._code(code) if code.strip() else None

    def _code(self, source: str) -> Cell:
        if MASK in source:
            self.warnings.append("A secret was masked in a step. Its cell fails until you add it.")
            comments = "\n".join(f"# {line}" for line in source.splitlines())
            source = f"raise RuntimeError({_NEEDS_SECRET!r})\n{comments}"
        empty: Cell = {"metadata": {}, "execution_count": None, "outputs": []}
        return {"cell_type": "code", "source": source, **empty}

    def _note(self, text: str, code: str = "", language: str = "python") -> Cell:
        self.warnings.append(text.partition(". ")[0].removesuffix(".") + ". A note says so.")
        return _markdown(f"**Note:** {text}" + (f"\n\n{fenced(code, language)}" if code else ""))


def _markdown(source: str) -> Cell:
    return {"cell_type": "markdown", "source": source, "metadata": {}}


def _json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def _literal(text: str) -> str:
    """Return `text` as an argument of a call, with one string literal for each of its lines."""
    return "\n".join(f"    {line!r}" for line in text.splitlines(keepends=True) or [""])


def _write(path: str, content: str) -> str:
    file = f"pathlib.Path({path!r})"
    return (
        f"import pathlib\n\n{file}.parent.mkdir(parents=True, exist_ok=True)\n"
        f'{file}.write_text(\n{_literal(content)},\n    encoding="utf-8",\n    newline="",\n);'
    )


def _edit(action: Action) -> str:
    """Return code that makes the edit once, however often it runs, and keeps the line endings."""
    path, old, new = (action.arguments[key] for key in ("file_path", "old_string", "new_string"))
    if not old:
        return _write(path, new)
    count = "" if action.arguments.get("replace_all") else ", 1"
    return (
        "def _edit_file(path, old, new):\n"
        '    with open(path, encoding="utf-8", newline="") as file:\n'
        "        text = file.read()\n"
        '    if "\\r\\n" in text and "\\r" not in old + new:\n'
        '        old, new = old.replace("\\n", "\\r\\n"), new.replace("\\n", "\\r\\n")\n'
        "    if new in text and (old in new or old not in text):\n"
        "        return  # The edit has been made.\n"
        "    if old not in text:\n"
        '        raise ValueError(f"{path} does not have the text to replace.")\n'
        '    with open(path, "w", encoding="utf-8", newline="") as file:\n'
        f"        file.write(text.replace(old, new{count}))\n\n\n"
        f"_edit_file(\n    {path!r},\n{_literal(old)},\n{_literal(new)},\n)"
    )


def _mcp_call(action: Action) -> str:
    """Return code that calls the tool, by the name that the model had for it."""
    name = action.tool.removeprefix("mcp__")
    server = (name.partition("__")[2] if action.plugin else name).partition("__")[0]
    server = f"{action.plugin}:{server}" if action.plugin else server
    arguments = action.arguments
    written = ", ".join(f"{key}={value!r}" for key, value in arguments.items())
    if not all(key.isidentifier() and not keyword.iskeyword(key) for key in arguments):
        written = f"**{dict(arguments)!r}"
    return (
        "from jupyter_dsh_market import current_session\n\n"
        f"current_session().mcp[{server!r}][{action.tool!r}]({written})"
    )
