"""Turns the events of a turn into the outputs of a cell."""

from __future__ import annotations

from base64 import b64encode
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from ...agent.types import events
from ...agent.types.content import IMAGE_TYPES
from ...agent.types.tool import Image
from ...display.html import Drawing
from ...display.steps import has_footer
from ...display.text import printable
from ...system.secrets import map_strings
from . import drawings
from .area import Output, OutputArea
from .drawings import StepTree
from .metadata import ANSWER, TurnHashes, rows_metadata, steps_metadata

if TYPE_CHECKING:
    from ...agent.replay.paths.marks import PathMarks

LONG_TURN_SECONDS = 10
"""A turn that lasts this many seconds ends with a notification, as the user may have left."""


@dataclass
class StreamedText:
    """The answer or the reasoning that the model is streaming."""

    kind: Literal["answer", "reasoning"]
    parts: list[str] = field(default_factory=list)
    finished: bool = False

    def draw(self) -> Drawing:
        text = "".join(self.parts)
        if self.kind == "reasoning":
            return drawings.reasoning(text, finished=self.finished)
        return drawings.answer(text)


def notification(title: str, body: str) -> dict[str, dict[str, str]]:
    """Return transient data that makes JupyterLab notify a user who is looking elsewhere."""
    return {"dsh_attention": {"title": title, "body": printable(body)[:120]}}


class TurnView:
    """Shows one turn. `marks` replaces this machine's paths in each step.

    The events of a command, which belong to no turn, need neither `marks` nor `hashes`.
    """

    def __init__(
        self, area: OutputArea, marks: PathMarks | None = None, hashes: TurnHashes | None = None
    ) -> None:
        self.area = area
        self._marks, self._hashes = marks, hashes
        self._shorten = marks.shorten if marks else str
        self._ended_steps: dict[Output, list[events.Step]] = {}
        self.running = False
        self._reply: list[tuple[StreamedText, Output]] = []
        self._steps: dict[str, tuple[StepTree, Output]] = {}
        self._running_steps: set[str] = set()

    @property
    def waiting(self) -> bool:
        """Whether the turn is running, but neither a reply nor a step is in progress."""
        return self.running and not self._reply and not self._running_steps

    def show(self, event: events.Event) -> None:
        match event:
            case events.TurnStarted():
                self.running = True
            case events.TextDelta(parent=""):
                self._write(event)
            case events.ReplyEnded(parent=""):
                self._end_reply(event.discarded)
            case events.StepChanged():
                self._change_step(event.step)
            case events.StepProgress() if event.id in self._running_steps:
                tree, output = self._steps[event.id]
                tree.progress = event
                self.area.change(output)
            case events.Notice():
                notice = replace(event, details=self._shorten(event.details))
                self.area.add(partial(drawings.notice, notice), final=True)
            case events.TurnEnded():
                self._end(event.turn, event.rows)
        if not self.running:
            self.area.flush()

    def _write(self, delta: events.TextDelta) -> None:
        if not self._reply or self._reply[-1][0].kind != delta.kind:
            if not delta.text.strip():
                return
            self._finish_streaming(final=False)
            streamed = StreamedText(delta.kind)
            self._reply.append((streamed, self.area.add(streamed.draw)))
        streamed, output = self._reply[-1]
        streamed.parts.append(delta.text)
        self.area.change(output)

    def _finish_streaming(self, *, final: bool) -> None:
        for streamed, output in self._reply:
            streamed.finished = True
            output.metadata = ANSWER if streamed.kind == "answer" else {}
            self.area.change(output, final=final)

    def _end_reply(self, discarded: bool) -> None:
        if discarded:
            for _, output in self._reply:
                self.area.remove(output)
        else:
            self._finish_streaming(final=True)
        self._reply = []

    def _without_paths(self, step: events.Step) -> events.Step:
        """Shorten paths, because outputs are saved and must match on another machine."""
        result = step.result and replace(step.result, text=self._shorten(step.result.text))
        return replace(
            step, arguments=map_strings(dict(step.arguments), self._shorten), result=result
        )

    def _change_step(self, whole: events.Step) -> None:
        step = self._without_paths(whole)
        if step.id not in self._running_steps:
            self._steps[step.id] = self._begin_step(step)
        tree, output = self._steps[step.id]
        tree.step = step
        self.area.change(
            output, final=step.status != "running" and step.parent not in self._running_steps
        )
        if step.status == "running":
            self._running_steps.add(step.id)
            self.area.flush()  # The tool may be about to block this thread, or to print.
            return
        self._running_steps.discard(step.id)
        if self._marks:
            self._ended_steps.setdefault(output, []).append(whole)
            output.metadata = steps_metadata(self._marks, self._ended_steps[output])
        if step.result and step.tool != "Python":
            for image in step.result.images:
                self._show_image(image)

    def _begin_step(self, step: events.Step) -> tuple[StepTree, Output]:
        tree = StepTree(step)
        if step.parent in self._steps:
            parent, output = self._steps[step.parent]
            parent.children.append(tree)
            return tree, output
        return tree, self.area.add(partial(drawings.steps, tree))

    def _show_image(self, image: Image) -> None:
        if image.media_type in IMAGE_TYPES:
            data = {image.media_type: b64encode(image.data).decode(), "text/plain": "[image]"}
            self.area.add_bundle(lambda: data, final=True)

    def _end(self, turn: events.Turn, rows: tuple[str, ...] | None) -> None:
        self.running = False
        self._end_reply(discarded=False)
        for _, output in self._steps.values():
            output.final = True
        if has_footer(turn):
            output = self.area.add(partial(drawings.footer, turn), final=True)
            if rows is not None:
                output.metadata = rows_metadata(rows)
            elif self._marks and self._hashes:
                output.metadata = self._hashes.metadata(self._marks, self.area.request, turn)
            if turn.seconds >= LONG_TURN_SECONDS and turn.status != "interrupted":
                title = "The agent has answered" if turn.status == "done" else "The agent stopped"
                output.transient = notification(title, turn.prompt)
        self.area.close()
