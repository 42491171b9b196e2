"""The internal names that tests take from the connectors layer."""

from jupyter_dsh_market.connectors.environment import process_environment
from jupyter_dsh_market.connectors.event_loop import submit, wait_for
from jupyter_dsh_market.connectors.mcp.errors import LoginRequiredError
from jupyter_dsh_market.connectors.mcp.tokens import deliver_callback
from jupyter_dsh_market.system import processes as process
from jupyter_dsh_market.system.processes import ProcessResult, run_process, shell_command, spawn
