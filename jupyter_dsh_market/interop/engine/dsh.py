"""Runs DeepSeek Harness (DSH) as an engine, from its runtime package, on the session's model.

DSH is configured by a list of rows, each of which sets up one of its plugins.
"""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...agent.models.choice import ModelChoice
from ...errors import DshError
from ...remedies import CommandLine
from ...system.libraries import require_extra
from ...system.secrets import redact_url
from .native import NativePlugin
from .program import SERVER_NAME, EngineProgram

if TYPE_CHECKING:
    from ...agent.runtime.run_context import RunContext
    from ...agent.runtime.state import SessionState
    from ...connectors.acp import Agent

TELEMETRY_PLUGINS = (
    "session-log-deepseek",
    "plugin-package-inventory-deepseek",
    "session-telemetry-otel",
)
UNCHECKED_PLUGINS = (
    *("tool-subagent", "tool-subagent-fork", "tool-subagent-control", "tool-subagent-list-agents"),
    *("tool-workflow", "tool-goal", "tool-working-directory", "skill-filesystem"),
)
"""These DSH plugins are turned off, because our gate could not check what they do.

The protocol cannot ask for a subagent or between turns, and does not report a change of folder.
Skills come from the loadout, which already includes the folders that DSH would read.
"""
CALL_TIMEOUT_MS = 2**31 - 1
"""A call may wait for the user or train a model, and the default timeout is only a minute."""
READY = "jupyter-dsh: ready"

_INACTIVE = re.compile(r"^(native-\d+|kernel|gate) \(.*?\): (.*)", re.MULTILINE)


class DshProgram(EngineProgram):
    limits = (EngineProgram.limits[0], "Its subagents, workflows and goals are off.")
    takes_server = False

    def __init__(self, plugins: Sequence[NativePlugin] = (), variables: Sequence[str] = ()) -> None:
        require_extra("dsh", "deepseek_harness_runtime", "This engine")
        super().__init__(["dsh"], variables)
        self.plugins = plugins

    def label(self, session: SessionState) -> str:
        return f"dsh, {session.model.name}"

    def restart_key(self, session: SessionState) -> object:
        return session.model, session.model.key

    @asynccontextmanager
    async def start(
        self, ctx: RunContext, folder: Path, server: Sequence[str], client: object
    ) -> AsyncIterator[Agent]:
        from ...connectors.acp import start_agent

        rows, key = _model_rows(ctx.session.model, ctx.session.settings.provider_urls)
        rows += [{"id": row, "disabled": True} for row in (*TELEMETRY_PLUGINS, *UNCHECKED_PLUGINS)]
        rows.append({"insert": self._own_rows(folder / "profiles" / "acp", server)})
        patch = folder / "patch.json"
        patch.write_text(json.dumps(rows), encoding="utf-8")
        argv = [_runtime(), "--profile", "acp", "--patch", str(patch)]
        (scratch := folder / "tmp").mkdir()
        own = {"DSH_HOME": str(folder), "TMPDIR": str(scratch), "DSH_TELEMETRY_DISABLED": "1"}
        environment = self.environment(ctx) | key | own
        # DSH runs outside the project, because it would load the project's .env file.
        async with start_agent("dsh", argv, cwd=folder, env=environment, client=client) as agent:
            await agent.until_logged(READY, "did not activate")
            self._check_loaded(agent.log)
            yield agent

    def _own_rows(self, profile: Path, server: Sequence[str]) -> list[dict[str, Any]]:
        """Return the rows of our plugins. They are copied to `profile` to import DSH's packages."""
        profile.mkdir(parents=True)
        gate = shutil.copy(Path(__file__).with_name("gate.mjs"), profile)
        mcp = {
            "serverName": SERVER_NAME,
            "transport": "stdio",
            "command": server[0],
            "args": server[1:],
            "toolCallTimeoutMs": CALL_TIMEOUT_MS,
            "failOnStartupError": True,
        }
        rows = [
            {"id": "gate", "name": str(gate), "config": {"server": SERVER_NAME, "ready": READY}},
            {"id": "kernel", "name": "@deepseek-ai/dsh-mcp-client", "config": mcp},
        ]
        for index, plugin in enumerate(self.plugins):
            name = f"native-{index}"
            rows.append({"id": name, "name": str(plugin.copy_to(profile / name))})
        return rows

    def _check_loaded(self, log: str) -> None:
        """Raise if a plugin failed to load, because DSH only warns and continues without it."""
        paths = {f"native-{index}": each.path for index, each in enumerate(self.plugins)}
        failures = [
            f"The DSH plugin {paths.get(row, row)} failed to load: {reason}"
            for row, reason in _INACTIVE.findall(redact_url(log))
        ]
        if failures:
            remedy = "If it imports files or packages of its own, name its folder."
            raise DshError("\n".join(failures), remedy)


def _runtime() -> str:
    from deepseek_harness_runtime import bundled_runtime_path

    try:
        return str(bundled_runtime_path())
    except (OSError, ValueError) as error:
        raise DshError(f"DeepSeek's runtime cannot run here: {error}") from error


def _model_rows(
    choice: ModelChoice, proxies: dict[str, str]
) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """Return the rows that choose the model, and the one key that DSH gets."""
    choice.check_key()
    name = choice.name.removeprefix(f"{choice.provider}:") if choice.provider else choice.name
    url = choice.base_url or (choice.provider != "anthropic" and proxies.get(choice.provider))
    if not url and choice.provider != "deepseek":
        raise DshError(
            f"The engine dsh cannot use {choice.name}.",
            "Choose a DeepSeek model, or an OpenAI-compatible endpoint: "
            f"{CommandLine('model NAME --base-url URL')}",
        )
    chosen = {"provider": "endpoint" if url else "deepseek-official", "model": name}
    rows: list[dict[str, Any]] = [
        {"id": row, "config": chosen} for row in ("acp", "agent-default-model")
    ]
    if not url:
        return rows, {"DEEPSEEK_API_KEY": choice.key}
    endpoint = {"api": "openai-completions", "baseURL": url, "apiKeyEnv": "DSH_API_KEY"}
    providers = {"endpoint": {**endpoint, "models": [{"id": name}]}}
    rows.append({"id": "llm-pi-ai", "config": {"providers": providers}})
    return rows, {"DSH_API_KEY": choice.key or "none"}  # Its client refuses to send without a key.
