"""Runs one hook handler. Every type of handler returns an exit status and output."""

import asyncio
import json
import os
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from ...connectors.environment import process_environment
from ...errors import DshError
from ...formats.components.hooks import check_shell_line
from ...formats.records import Hook
from ...formats.templates.placeholders import expand
from ...formats.templates.shell_quoting import quote_after, quote_for_powershell
from ...market.loadout.variables import exported_variables, plugin_variables, skill_variables
from ...remedies import CommandLine
from ...system.hashing import hash_values
from ...system.network import http_client
from ...system.processes import ProcessResult, run_process, shell_command
from ...system.secrets import redact_url
from ..tools.python_functions.user_code import masked
from ..types.contexts import HookContext
from .event import Function, Handler, Json

BLOCKING = 2
GOES_ASYNC = re.compile(r'\{\s*"async":\s*true\b[^{}]*\}\s*')
"""A script that prints this first is treated as `async` for the rest of its run."""
JUDGE = (
    "You are judging one event of an agent's session, by the instructions below. Whatever form "
    'of answer they name, reply with JSON alone: {"ok": true} to let it go ahead, or '
    '{"ok": false, "reason": "..."} to block it.'
)

_VARIABLE = re.compile(r"\$\{([\w.-]+)\}|\$(\w+)")


async def run_handler(
    handler: Handler,
    ctx: HookContext,
    given: Json,
    env_file: Path | None,
    detach: Callable[[], None],
) -> ProcessResult:
    """Run a handler on its input, and call `detach` if it declares itself `async`.

    Raises DshError if it cannot start or takes too long.
    """
    hook = handler.hook
    try:
        async with asyncio.timeout(hook.timeout):
            if handler.function:
                with masked(ctx):
                    return await _call(handler.function, given)
            if hook.type == "prompt":
                return await _judge(handler, ctx, given)
            if hook.type == "http":
                return await _post(handler, ctx, given)
            return await _execute(handler, ctx, given, env_file, detach)
    except TimeoutError as error:
        raise DshError(f"it was stopped after {hook.timeout:g} s") from error


def command_line(
    hook: Hook, variables: Mapping[str, str], exported: Mapping[str, str]
) -> list[str]:
    """Return the arguments that run `hook`. Paths stay whole however its author quoted them."""
    line, shell = hook.command, hook.shell
    if sys.platform == "win32" and hook.command_windows:
        line, shell = hook.command_windows, "powershell"
    elif hook.args is not None:
        return [expand(word, variables, defaults=True)[0] for word in (line, *hook.args)]
    check_shell_line(line)
    # `$NAME` and `${NAME:-x}` are the shell's own forms, so they hold only what is exported.
    known = "|".join(map(re.escape, variables))
    own = "|".join(name for name in variables if name in exported)
    tokens = rf"(?<!\\)\$(?:\{{({known})\}}|\{{({own}):-(?:[^{{}}]|\$\{{\w+\}})*\}}|({own})\b)"
    quote = quote_for_powershell if shell == "powershell" else quote_after
    filled, start = "", 0
    for token in re.finditer(tokens, line):
        filled += line[start : token.start()]
        filled += quote(filled, variables[token[1] or token[2] or token[3]])
        start = token.end()
    return shell_command(filled + line[start:], shell)


async def _execute(
    handler: Handler,
    ctx: HookContext,
    given: Json,
    env_file: Path | None,
    detach: Callable[[], None],
) -> ProcessResult:
    hook, origin, project = handler.hook, handler.origin, ctx.loadout.project
    own = skill_variables(handler.skill) if handler.skill else {}
    own |= {"CLAUDE_ENV_FILE": str(env_file)} if env_file else {}
    variables = plugin_variables(origin, project) | own
    exported = exported_variables(origin, project, hook.protocol) | own
    _check_options(handler, variables)
    environment = process_environment(ctx.loadout) | exported
    environment["CLAUDE_CODE_SESSION_ID"] = ctx.session_id
    for name, value in hook.env.items():
        environment[name] = expand(value, {**os.environ, **variables}, defaults=True)[0]
    base = origin.root if origin.kind == "plugin" else project

    def listen(output: bytes) -> None:
        if GOES_ASYNC.match(output.decode(errors="replace")):
            detach()

    return await run_process(
        command_line(hook, variables, exported),
        cwd=ctx.cwd if hook.cwd is None else base / expand(hook.cwd, variables)[0],
        env=environment,
        stdin=_json(given).encode(errors="replace") + b"\n",
        timeout=None,
        on_output=listen,
    )


def _check_options(handler: Handler, variables: Mapping[str, str]) -> None:
    hook = handler.hook
    words = () if hook.args is None else (hook.command, *hook.args)
    for text in (*words, *hook.env.values()):
        for name in expand(text, variables, defaults=True)[1]:
            if name.startswith("user_config."):
                raise DshError(
                    f"the option {name.removeprefix('user_config.')} is not set.",
                    f"Set it with `{CommandLine('configure', handler.origin.id)}`.",
                )


async def _judge(handler: Handler, ctx: HookContext, given: Json) -> ProcessResult:
    variables = plugin_variables(handler.origin, ctx.loadout.project, sensitive=False)
    text = expand(handler.hook.prompt, variables)[0]
    text = text if "$ARGUMENTS" in text else f"{text}\n\n$ARGUMENTS"
    prompt = f"{JUDGE}\n\n{text.replace('$ARGUMENTS', _json(given))}"
    step = str(given.get("tool_use_id", "")).rpartition("-")[2]  # It starts with the session's id.
    about = given.get("hook_event_name"), step
    topic = f"hook {hash_values(handler.hook.prompt, *about)[:16]}"
    answer = await ctx.complete(prompt, model=handler.hook.model, topic=topic)
    try:
        judgement = json.loads(answer[answer.find("{") : answer.rfind("}") + 1])
    except ValueError:
        judgement = None
    match judgement:
        case {"ok": True}:
            return ProcessResult(0, "", "")
        case {"ok": False}:
            return ProcessResult(BLOCKING, "", str(judgement.get("reason", "")))
    raise DshError(f"the model's answer has no `ok`: {answer[:200]}")


async def _post(handler: Handler, ctx: HookContext, given: Json) -> ProcessResult:
    import httpx2

    hook, shown = handler.hook, redact_url(handler.hook.url)
    values = plugin_variables(handler.origin, ctx.loadout.project)
    values |= {name: os.environ[name] for name in hook.allowed_env if name in os.environ}
    headers = {
        name: _VARIABLE.sub(lambda token: values.get(token[1] or token[2], ""), value)
        for name, value in hook.headers.items()
    }
    try:
        async with http_client(httpx2.AsyncClient, hook.url, timeout=None) as client:
            response = await client.post(hook.url, json=given, headers=headers)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        # The library's message may quote a header.
        raise DshError(f"{shown} could not be reached ({type(error).__name__})") from error
    if not response.is_success:
        raise DshError(f"{shown} answered with status {response.status_code}")
    return ProcessResult(0, response.text, "")


async def _call(function: Function, given: Json) -> ProcessResult:
    value = await function(json.loads(_json(given)))  # a copy, so that it can change nothing
    return ProcessResult(0, value if isinstance(value, str) else _json(value or {}), "")


def _json(value: object) -> str:
    """Write JSON as JavaScript does, because hook scripts search the text."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str)
