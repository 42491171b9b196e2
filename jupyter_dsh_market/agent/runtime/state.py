"""The state that lasts for a session, and the state that the agents of one turn share."""

import asyncio
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...market.api import Market
from ...market.loadout.loadout import Loadout
from ..conversation import Conversation
from ..hooks.runner import Hooks
from ..main_thread import MainThread
from ..models.choice import ModelChoice, configured_model
from ..permissions.gate import Gate
from ..settings import AgentSettings
from ..types.events import Notice, Step, Usage
from ..types.extension import Extension
from ..types.frontend import Frontend
from ..types.messages import Message
from ..types.permissions import Anchor
from ..types.recorder import Recorder, TurnRecorder


class SessionState:
    """What lasts from turn to turn. `AgentSession` adds the methods that users call."""

    def __init__(
        self,
        market: Market,
        frontend: Frontend,
        gate: Gate,
        hooks: Hooks,
        extensions: Iterable[Extension],
    ) -> None:
        self.id = str(uuid.uuid4())
        self.market, self.frontend, self.gate, self.hooks = market, frontend, gate, hooks
        self.extensions = list(extensions)
        self.settings = AgentSettings(config=market.config)
        self.conversation = Conversation()
        self.recorder = Recorder()
        self.environment: dict[str, str] = {}
        """The variables that the last skill to be loaded sets for later shell calls."""
        self.loaded_skills: list[str] = []
        """The names of the skills that have been loaded, with the latest last."""
        self.spent: defaultdict[str, Usage] = defaultdict(Usage)
        """Usage by model. It includes subagents, hooks, and turns that were later undone."""
        self.shown_once: set[str] = set()
        self.may_pause = False
        """Whether minutes may pass between its turns, as they do in a notebook."""
        self._model: ModelChoice | None = None

    @property
    def model(self) -> ModelChoice:
        """The model that turns use. Raises DshError if none is configured."""
        return self._model or configured_model(self.market, self.settings)


@dataclass(eq=False)
class TurnState:
    """What the main agent and its subagents share during one turn."""

    session: SessionState
    loadout: Loadout
    main_thread: MainThread | None = None
    """None in a preview."""
    fixed_cwd: bool = False
    """An outside engine's tools stay in the folder where the turn began, so ours stay there too."""
    model: ModelChoice | None = None
    """The model that the user chose for this turn alone."""
    effort: str = ""
    """The effort that the user chose for this turn alone."""
    off_peak: bool = False
    """Whether the next request to a model has to wait for the provider's cheaper hours."""
    tool_names: Sequence[str] | None = None
    """The only tools on offer. None means all of them."""
    output_type: Any = None
    output: Any = None
    cwd: Path = field(default_factory=Path.cwd)
    anchor: Anchor = field(init=False)
    recorder: TurnRecorder = field(default_factory=TurnRecorder)
    progress: Callable[[str, float | None], None] | None = None
    """Relays a call's progress to the other agent that made the call."""
    threads: dict[str, list[Message]] = field(default_factory=dict)
    """The new messages of `main`, and of each subagent under its id."""
    steps: dict[str, Step] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    stop: str | None = None
    """Why the turn has to end before its next step."""
    step_counts: Counter[str] = field(default_factory=Counter)
    """How many steps each thread has taken, from which the next step gets its id."""
    warned: set[str] = field(default_factory=set)
    """The warnings that this turn has shown, so that none is shown twice."""
    notices_when_sent: list[Notice] = field(default_factory=list)
    """They are shown when the model is asked, so a turn that is replayed shows none."""
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while the user is asked something, so that questions come one at a time."""

    def __post_init__(self) -> None:
        here = Anchor(self.cwd, self.loadout.project)
        self.anchor = self.session.gate.anchor_history.anchor(here)
