"""Takes the turn of one run. This is the part that runs inside the fresh kernel."""

import json
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from ..agent.context.skill_use import loaded_skills
from ..agent.models.choice import ModelChoice
from ..agent.models.connections import connect
from ..agent.models.keys import keep_key
from ..agent.runtime.opening import SLASH
from ..agent.session import AgentSession
from ..agent.types.events import Event, Turn, TurnEnded, Usage
from ..agent.types.frontend import Frontend
from ..connectors.event_loop import wait_for
from ..errors import DshError
from ..market.loadout.loadout import Origin
from ..system.secrets import redact, register_secret
from .subject import IsolatedMarket


@dataclass(frozen=True)
class Task:
    """What the kernel is asked to do."""

    prompt: str
    origins: Sequence[Origin]
    """The skill or plugin, or nothing for a run without it."""
    load: Sequence[str]
    """The skills to load ahead of the prompt."""
    model: ModelChoice
    settings: dict[str, object]
    key: str = field(repr=False)


@dataclass(frozen=True)
class ToolCall:
    tool: str
    arguments: str
    """They are written as JSON, which is what a check's pattern is matched against."""
    status: str
    result: str


@dataclass(frozen=True)
class Attempt:
    """What the agent did. Without an `error`, it is graded however the turn ended."""

    answer: str = ""
    calls: tuple[ToolCall, ...] = ()
    status: str = "failed"
    loaded: bool = False
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0
    error: str = ""
    """Why the run says nothing about the skill, such as a failure of the provider."""


class _LastTurn(Frontend):
    """Keeps the turn, which `ask` does not return if it is interrupted."""

    turn = Turn("", status="failed")

    def show(self, event: Event) -> None:
        if isinstance(event, TurnEnded):
            self.turn = event.turn


def attempt(new_session: Callable[..., AgentSession], pickled_task: bytes, output: str) -> None:
    """Take the turn, and write its `Attempt` to the file `output` as JSON."""
    task: Task = pickle.loads(pickled_task)
    secrets = [each.options.get(name) for each in task.origins for name in each.sensitive]
    for secret in filter(None, [task.key, *secrets]):
        register_secret(str(secret))
    if task.key:
        keep_key(task.model.key_owner, task.key, save=False)
    prompt, frontend, error = task.prompt, _LastTurn(), ""
    if not task.origins and SLASH.fullmatch(prompt):  # Without the skill, `/name` is only a word.
        prompt = prompt.replace("/", "", 1)
    market = IsolatedMarket(*task.origins)
    market.config.MarketSettings.read_only = True  # So the model is offered nothing to install.
    with new_session(market=market, frontend=frontend) as session:
        session.may_pause = False  # It is in a kernel, but takes only one turn.
        try:
            session.use_model(task.model.name, task.model.base_url)
            for name, value in task.settings.items():
                setattr(session.settings, name, value)
            # Making the client loads the provider's library, which is no part of the turn's time.
            wait_for(connect(session.model, session.settings))
            for name in task.load:
                session.load_skill(name)
            session.ask(prompt)
        except DshError as failure:
            error = str(failure)
        except KeyboardInterrupt:  # The case's time is up.
            frontend.turn = replace(frontend.turn, status="interrupted")
        turn, loaded = frontend.turn, loaded_skills(session.run_context().context_messages)
        calls = tuple(
            ToolCall(
                step.tool,
                json.dumps(dict(step.arguments), ensure_ascii=False, separators=(",", ":")),
                step.status,
                step.result.text if step.result else "",
            )
            for step in turn.steps
        )
        answer = redact(turn.text)
        done = Attempt(answer, calls, turn.status, bool(loaded), turn.usage, turn.seconds, error)
        Path(output).write_bytes(msgspec.json.encode(done))
