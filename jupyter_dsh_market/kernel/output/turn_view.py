"""Lays the events of a turn out on a page."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from ...agent.types import events
from ...agent.types.tool import Image
from ...display.html import Drawing
from ...display.steps import has_footer
from ...display.text import printable
from ...system.secrets import map_strings
from . import drawings
from .drawings import Branch
from .page import Page, Slot

LONG_TURN = 10
"""Seconds after which the user may have gone to another tab."""
SHOWN_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
"""Not SVG, which can hold scripts."""


@dataclass
class Writing:
    """The text that the model is writing."""

    kind: str
    parts: list[str] = field(default_factory=list)
    finished: bool = False

    def draw(self) -> Drawing:
        text = "".join(self.parts)
        if self.kind == "reasoning":
            return drawings.reasoning(text, finished=self.finished)
        return drawings.answer(text)


def attention(title: str, body: str) -> dict[str, dict[str, str]]:
    """Asks the JupyterLab extension to notify a user who is looking elsewhere."""
    return {"dsh_attention": {"title": title, "body": printable(body)[:120]}}


class TurnView:
    def __init__(self, page: Page, shorten: Callable[[str], str] = str) -> None:
        self.page = page
        self._shorten = shorten
        self._running = False
        self._reply: list[tuple[Writing, Slot]] = []
        self._steps: dict[str, tuple[Branch, Slot]] = {}
        self._open: set[str] = set()

    @property
    def waiting(self) -> bool:
        """Whether the turn is under way with nothing to show for it."""
        return self._running and not self._reply and not self._open

    def show(self, event: events.Event) -> None:
        match event:
            case events.TurnStarted():
                self._running = True
            case events.TextDelta(parent=""):
                self._write(event)
            case events.ReplyEnded(parent=""):
                self._end_reply(event.discarded)
            case events.StepChanged():
                self._change_step(self._without_paths(event.step))
            case events.StepProgress() if event.id in self._open:
                branch, slot = self._steps[event.id]
                branch.progress = event
                self.page.change(slot)
            case events.Notice():
                self.page.add(partial(drawings.notice, event), settled=True)
            case events.TurnEnded():
                self._end(event.turn)
        if not self._running:
            self.page.flush()

    def _write(self, delta: events.TextDelta) -> None:
        if not self._reply or self._reply[-1][0].kind != delta.kind:
            if not delta.text.strip():
                return
            self._finish_writing(settled=False)
            writing = Writing(delta.kind)
            self._reply.append((writing, self.page.add(writing.draw)))
        writing, slot = self._reply[-1]
        writing.parts.append(delta.text)
        self.page.change(slot)

    def _finish_writing(self, *, settled: bool) -> None:
        for writing, slot in self._reply:
            writing.finished = True
            self.page.change(slot, settled=settled)

    def _end_reply(self, discarded: bool) -> None:
        if discarded:
            for _, slot in self._reply:
                self.page.remove(slot)
        else:
            self._finish_writing(settled=True)
        self._reply = []

    def _without_paths(self, step: events.Step) -> events.Step:
        """Outputs are saved and shared, and have to match on another machine."""
        result = step.result and replace(step.result, text=self._shorten(step.result.text))
        return replace(
            step, arguments=map_strings(dict(step.arguments), self._shorten), result=result
        )

    def _change_step(self, step: events.Step) -> None:
        if step.id not in self._open:
            self._steps[step.id] = self._begin_step(step)
        branch, slot = self._steps[step.id]
        branch.step = step
        self.page.change(slot, settled=step.status != "running" and step.parent not in self._open)
        if step.status == "running":
            self._open.add(step.id)
            self.page.flush()  # the tool may be about to hold this thread, and to print
            return
        self._open.discard(step.id)
        if step.result and step.tool != "Python":
            for image in step.result.images:
                self._show_image(image)

    def _begin_step(self, step: events.Step) -> tuple[Branch, Slot]:
        branch = Branch(step)
        if step.parent in self._steps:
            parent, slot = self._steps[step.parent]
            parent.children.append(branch)
            return branch, slot
        return branch, self.page.add(partial(drawings.steps, branch))

    def _show_image(self, image: Image) -> None:
        if image.media_type in SHOWN_IMAGES:
            data = {image.media_type: b64encode(image.data).decode(), "text/plain": "[image]"}
            self.page.add_bundle(lambda: data, settled=True)

    def _end(self, turn: events.Turn) -> None:
        self._running = False
        self._end_reply(discarded=False)
        for _, slot in self._steps.values():
            slot.settled = True
        if has_footer(turn):
            slot = self.page.add(partial(drawings.footer, turn), settled=True)
            if turn.seconds >= LONG_TURN and turn.status != "interrupted":
                title = "The agent has answered" if turn.status == "done" else "The agent stopped"
                slot.transient = attention(title, turn.prompt)
        self.page.close()
