"""The settings for what the model is told: routing, instructions and memory."""

from traitlets import Bool, Int

from ...market.loadout.settings import UserFolderSettings

BRIDGE_PARTS = ("instructions", "skills", "memory")


class ContextSettings(UserFolderSettings):
    shortlist = Int(10, min=0, help="The most skills that the router offers for one prompt.").tag(
        config=True
    )
    auto_load = Bool(
        False, help="Load the router's first skill outright when it is far ahead of the second."
    ).tag(config=True)
    listing_budget = Int(
        8000,
        min=0,
        help="Skills are listed whole while their list fits in this many bytes. Past it, they "
        "are listed with shorter descriptions or by name, in up to half as many.",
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
    notebook_budget = Int(
        8000,
        min=0,
        help="The most bytes of the cells above a prompt to send with it. With 0, the model sees "
        "a cell only if it reads it or you attach it.",
    ).tag(config=True)
    memory_budget = Int(
        8192, min=0, help="The most bytes of Claude Code's memory, or of the project's, to send."
    ).tag(config=True)
