"""`engine` and `serve` let other agents use the loadout."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from ..config import typed_path
from ..display.report import Block, Code, Report, Text
from ..errors import DshError
from .context import CommandContext
from .parser.spec import Argument, command

if TYPE_CHECKING:
    from ..interop.engine.adapter import AcpEngine
    from ..interop.engine.native import NativePlugin
    from ..interop.engine.program import EngineProgram

BUILTIN, DSH = "builtin", "dsh"
_LIMITS = (
    "Turns are not recorded, since its own tools cannot be replayed.",
    "Its tokens are not counted, so the limits on requests and cost do not hold.",
)


@command(
    "engine",
    Argument(
        "command",
        "`builtin`, `dsh`, or a command. Put `--` before one that has these options.",
        "rest",
        complete=lambda context: (BUILTIN, DSH),
    ),
    Argument("--plugin", "Load a native DSH plugin from this file or folder.", "repeated", "PATH"),
    Argument("--env", "Pass on this environment variable, such as a key.", "repeated", "NAME"),
    Argument("--trust", "Trust those plugins as they are now, without asking.", "flag"),
    only="kernel",
)
def engine(
    context: CommandContext, command: list[str], plugin: list[str], env: list[str], trust: bool
) -> Report:
    """Show or choose the agent that takes the turns.

    `builtin` is this package's own agent, and `dsh` is DeepSeek Harness. Anything else is the
    command that starts an agent which speaks the Agent Client Protocol.
    """
    if (plugin or trust) and command != [DSH]:
        raise DshError("Native plugins are for DeepSeek Harness.", "Type: engine dsh --plugin PATH")
    session = context.session
    link = session.replay
    if command:
        session.use_engine(_engine(context, _program(context, command, plugin, env, trust)))
    if (program := _running(context)) is None:
        return Report({"engine": BUILTIN, "limits": []}, [Text("The engine is our own.")])
    limits = [*program.limits, *_LIMITS]
    blocks: list[Block] = [Text(f"The engine is {program.label(session)}.", "success")]
    blocks += [Text(f"Loaded the plugin {path}") for path in plugin]
    if link:
        blocks.append(Text(f"The recording {link.recording.name} ends here.", "warning"))
    blocks += [Text(limit, "muted") for limit in limits]
    return Report({"engine": program.name, "limits": limits}, blocks)


@command("serve", only="terminal")
def serve(context: CommandContext) -> Report:
    """Offer the loadout to another agent, as one MCP server on stdin and stdout."""
    from ..interop.mcp_server.stdio import serve_stdio

    serve_stdio(context.market)
    return Report(None)


def untrust_native(context: CommandContext, path: str) -> str | None:
    """Withdraw trust from a native plugin, even a deleted one. Return its path if it had trust."""
    from ..interop.engine.native import NativePlugin

    plugin = NativePlugin(typed_path(path).resolve(), "", "")
    if not context.market.withdraw_trust(plugin.trust_key):
        return None
    if context.surface == "kernel" and (running := _running(context)):
        from ..interop.engine.dsh import DshProgram

        loaded = running.plugins if isinstance(running, DshProgram) else ()
        if any(one.path == plugin.path for one in loaded):
            context.session.use_engine(None)
            context.show(
                [Text("The engine that ran it was stopped. The built-in engine takes over.")]
            )
    return str(plugin.path)


def _engine(context: CommandContext, program: EngineProgram | None) -> AcpEngine | None:
    if program is None:
        return None
    from ..interop.engine.adapter import AcpEngine  # It imports the optional `acp` library.

    return AcpEngine(context.session, program)


def _running(context: CommandContext) -> EngineProgram | None:
    engine = cast("AcpEngine | None", context.session.engine)
    return engine.program if engine else None


def _program(
    context: CommandContext, command: list[str], paths: Sequence[str], env: list[str], trust: bool
) -> EngineProgram | None:
    from ..interop.engine.dsh import DshProgram
    from ..interop.engine.native import NativePlugin
    from ..interop.engine.program import EngineProgram

    if command[0] not in (BUILTIN, DSH):
        return EngineProgram(command, env)
    if command[1:]:
        remedy = "To run a program of that name, give its path."
        raise DshError(f"`engine {command[0]}` did not expect {command[1]!r}.", remedy)
    if command[0] == BUILTIN:
        return None
    dsh = DshProgram([NativePlugin.find(path) for path in paths], env)
    for plugin in dsh.plugins:
        _check_trust(context, plugin, trust)
    return dsh


def _check_trust(context: CommandContext, plugin: NativePlugin, trust: bool) -> None:
    market = context.market
    market.settings.check_plugin(f"{plugin.path.stem}@{DSH}", str(plugin.path))
    if market.is_trusted(plugin.trust_key, plugin.content_hash):
        return
    warning = Text("A native plugin runs as you, with the model's key, and no rule confines it.")
    if not (trust or context.confirm("Trust this plugin?", [warning, Code(str(plugin.path))])):
        cause = f"The DSH plugin {plugin.path} is not trusted, or has changed since it was."
        raise DshError(cause, "Read it, then add --trust.")
    market.grant_trust(plugin.trust_key, plugin.content_hash)
