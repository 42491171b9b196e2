"""What the model is told besides the prompt, kept small however much is installed."""

from ..extensions.skills.shortlist import Shortlist
from ..types.extension import Extension
from .claude_files import Bridge
from .instructions import Instructions
from .memory import ProjectMemory
from .router import SkillRouter
from .tool_search import ToolSearch


def extensions() -> list[Extension]:
    """From the broadest context to the narrowest, which ends up next to the prompt."""
    return [Bridge(), Instructions(), ProjectMemory(), SkillRouter(), ToolSearch(), Shortlist()]
