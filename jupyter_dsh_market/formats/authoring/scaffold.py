"""Creates a new plugin. It is also a marketplace of one, so that it can be installed as it is."""

import json
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...errors import DshError
from ...system.files import writing

_SKILL = """\
---
name: {name}
description: Say what this skill does and when to use it. The agent chooses it by these words.
---

# {name}

Write the steps to follow here. Name a file beside this one as `${{CLAUDE_SKILL_DIR}}/file`.
"""
_COMMAND = """\
---
description: Explain a variable or a file in plain words
argument-hint: "[what]"
---

Explain this in plain words: $ARGUMENTS
"""
_SUBAGENT = """\
---
name: reviewer
description: Reads finished work and reports its mistakes. Use before anything is shared.
tools: Read, Glob, Grep
---

You review work that someone else did. Report each mistake with its evidence.
"""
_HOOK = """\
import json
import sys

event = json.load(sys.stdin)
if "rm -rf" in event["tool_input"]["command"]:
    print("Delete files one by one.", file=sys.stderr)
    sys.exit(2)  # blocks the call, and the model is told why
"""
_SERVER = '''\
from mcp.server import MCPServer

server = MCPServer("tools")


@server.tool()
def greet(name: str) -> str:
    """Greet someone by name."""
    return f"Hello, {name}!"


server.run()
'''


def _python(script: str) -> dict[str, Any]:
    return {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/" + script]}


_HANDLER = {"type": "command", **_python("hooks/check.py")}
PARTS: dict[str, dict[str, Any]] = {
    "command": {"commands/explain.md": _COMMAND},
    "subagent": {"agents/reviewer.md": _SUBAGENT},
    "hook": {
        "hooks/hooks.json": {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [_HANDLER]}]}},
        "hooks/check.py": _HOOK,
    },
    "mcp": {".mcp.json": {"mcpServers": {"tools": _python("server.py")}}, "server.py": _SERVER},
}


def create_plugin(folder: Path, parts: Iterable[str] = ()) -> list[str]:
    """Make `folder`, with a skill and an example of each of `parts`. Returns the files."""
    name = folder.name
    if not re.fullmatch(r"(?=.{1,64}\Z)[a-z0-9]+(?:-[a-z0-9]+)*", name):
        remedy = "Use up to 64 lower-case letters, digits and hyphens, as in my-plugin."
        raise DshError(f"{name!r} is not a name that every host accepts.", remedy)
    manifest = {"name": name, "version": "0.1.0", "description": "Say what this plugin is for."}
    listing = {"name": name, "owner": {"name": name}, "plugins": [{"name": name, "source": "./"}]}
    files = {
        ".claude-plugin/plugin.json": manifest,
        ".claude-plugin/marketplace.json": listing,
        f"skills/{name}/SKILL.md": _SKILL.format(name=name),
        **{path: content for part in parts for path, content in PARTS[part].items()},
    }
    with writing(folder):
        try:
            folder.mkdir(parents=True)
        except FileExistsError as error:
            raise DshError(f"{folder} already exists.", "Choose another name.") from error
        try:
            _write(folder, files)
        except OSError:
            shutil.rmtree(folder)
            raise
    return list(files)


def _write(folder: Path, files: dict[str, Any]) -> None:
    for path, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content, indent=2) + "\n"
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
