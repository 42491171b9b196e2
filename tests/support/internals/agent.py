"""The internal names that tests take from the agent layer."""

from jupyter_dsh_market.agent.context.claude_files import project_key
from jupyter_dsh_market.agent.context.mentions import mentions
from jupyter_dsh_market.agent.extensions.mcp.content import python_value, tool_result
from jupyter_dsh_market.agent.extensions.mcp.names import aliases, tool_names
from jupyter_dsh_market.agent.extensions.skills.rendering import (
    assemble,
    plain_text,
    substitution_for,
    text_variables,
)
from jupyter_dsh_market.agent.hooks.event import Handler
from jupyter_dsh_market.agent.hooks.handlers import command_line
from jupyter_dsh_market.agent.hooks.output import read_output
from jupyter_dsh_market.agent.models import routes
from jupyter_dsh_market.agent.models.convert import to_usage
from jupyter_dsh_market.agent.models.pricing import off_peak
from jupyter_dsh_market.agent.permissions.rules import matches, names_tool, parse_rule
from jupyter_dsh_market.agent.permissions.shell_rules import covers, is_plain, possible_commands
from jupyter_dsh_market.agent.permissions.shell_syntax import parse_script
from jupyter_dsh_market.agent.replay import version1
from jupyter_dsh_market.agent.replay.encoding import LINE
from jupyter_dsh_market.agent.replay.noise import without_noise
from jupyter_dsh_market.agent.replay.paths.marks import PathMarks
from jupyter_dsh_market.agent.replay.paths.quoting import with_local_paths
from jupyter_dsh_market.agent.replay.recording import Recording
from jupyter_dsh_market.agent.session import AgentSession
from jupyter_dsh_market.agent.tools import grep, web
from jupyter_dsh_market.agent.tools.files import checkpoint, in_thread
from jupyter_dsh_market.agent.tools.python_functions import registry as functions
from jupyter_dsh_market.agent.tools.python_functions.values import json_value
from jupyter_dsh_market.agent.tools.schemas import check_arguments
from jupyter_dsh_market.agent.types.events import (
    Notice,
    ReplyEnded,
    Step,
    StepChanged,
    StepProgress,
    TextDelta,
    TurnEnded,
    TurnStarted,
)
from jupyter_dsh_market.agent.types.extension import Extension
from jupyter_dsh_market.agent.types.frontend import Approval, ApprovalRequest, Form, Frontend
from jupyter_dsh_market.agent.types.hook_result import combine
from jupyter_dsh_market.agent.types.messages import Part
from jupyter_dsh_market.agent.types.order import CellOrder
from jupyter_dsh_market.agent.types.tool import LOGGED, Call, Image, Result, Tool
