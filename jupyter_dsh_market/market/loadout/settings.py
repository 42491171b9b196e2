"""Settings for what the model is told: routing, memory, and the bridge to Claude Code's files."""

import os
from pathlib import Path

from traitlets import Bool, Int, List, Unicode

from ...config import typed_path
from ...formats.text.values import table
from ...settings import Settings
from ...system.files import preferences

BRIDGE_PARTS = ("instructions", "skills", "memory")


class ContextSettings(Settings):
    shortlist = Int(5, min=0, help="The most skills that the router offers for one prompt.").tag(
        config=True
    )
    auto_load = Bool(
        False, help="Load the router's first skill outright when it is far ahead of the second."
    ).tag(config=True)
    listing_budget = Int(
        8000,
        min=0,
        help="Skills are listed whole while their list fits in this many bytes. Past it, the "
        "model reaches them through the shortlist and ToolSearch.",
    ).tag(config=True)
    tool_budget = Int(
        12000,
        min=0,
        help="MCP tools are described up front while their definitions fit in this many bytes. "
        "Past it, the model loads them through ToolSearch.",
    ).tag(config=True)
    instructions_budget = Int(
        65536, min=0, help="The most bytes of AGENTS.md, CLAUDE.md and their imports to send."
    ).tag(config=True)
    memory_budget = Int(
        8192, min=0, help="The most bytes of Claude Code's memory, or of the project's, to send."
    ).tag(config=True)
    claude_home = Unicode(
        "", help="Claude Code's folder. Default: $CLAUDE_CONFIG_DIR, else ~/.claude."
    ).tag(config=True)
    skill_folders = List(Unicode(), help="More folders of your own skills.").tag(config=True)

    @property
    def claude_folder(self) -> Path:
        folder = self.claude_home or os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"
        return typed_path(folder)


def bridge_switches() -> dict[str, bool]:
    """The parts of the bridge that the user has turned on or off. The rest are off, unasked."""
    return {part: on is True for part, on in table(preferences().read().get("bridge")).items()}
