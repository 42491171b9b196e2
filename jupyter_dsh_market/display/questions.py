"""Asks for confirmations, approvals and the fields of forms, one typed line at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..agent.types.frontend import Answers, Approval, ApprovalRequest, Form
from .forms import Field, fields
from .report import Block, Text
from .steps import always_covers, request_blocks
from .text import printable

_YES = ("y", "yes")


@dataclass(frozen=True)
class Questions:
    """Asks the user through two functions. If the input ends, the question is declined."""

    show: Callable[[Sequence[Block]], None]
    read: Callable[[str, bool], str]
    """This reads one line. It takes the prompt, and whether to hide what is typed."""

    def confirm(self, question: str, blocks: Sequence[Block] = ()) -> bool:
        self.show(blocks)
        return self._read_line(f"{question} [y/N] ").lower() in _YES

    def review(self, requests: Sequence[ApprovalRequest]) -> list[Approval]:
        self.show([block for request in requests for block in request_blocks(request)])
        if len(requests) == 1:
            return [self._ask_approval(requests[0])]
        answer = self._read_line(f"Allow all {len(requests)} calls? [y]es / [N]o / decide [e]ach: ")
        if answer.lower() in ("e", "each"):
            return [self._ask_approval(each, f"{n}. ") for n, each in enumerate(requests, 1)]
        return [_parse_approval(answer, offered_always=False)] * len(requests)

    def ask(self, form: Form) -> Answers:
        self.show([Text(form.title, "heading"), *([Text(form.message)] if form.message else [])])
        try:
            answers = {field.name: self._ask_field(field) for field in fields(form)}
        except EOFError:
            return None
        return {name: value for name, value in answers.items() if value is not None}

    def _ask_approval(self, request: ApprovalRequest, number: str = "") -> Approval:
        always = f" / [a]lways, {always_covers(request)}" if request.rules else ""
        prompt = f"{number}Allow {request.tool}? [y]es{always} / [N]o, or type a reason: "
        return _parse_approval(self._read_line(prompt), offered_always=bool(always))

    def _ask_field(self, field: Field) -> object:
        lines = [Text(field.description, "muted")] if field.description else []
        marks = {value: f"{key}." for key, value in field.keys.items()}
        lines += [
            Text(f"  {marks.get(value, '-')} {text}") for value, text in field.choices.items()
        ]
        if lines:
            self.show(lines)
        while True:
            try:
                return field.parse(self.read(printable(field.prompt), field.hidden), field.keys)
            except ValueError as error:
                self.show([Text(str(error), "warning")])

    def _read_line(self, prompt: str) -> str:
        try:
            return self.read(printable(prompt), False).strip()
        except EOFError:
            return ""


def _parse_approval(answer: str, *, offered_always: bool) -> Approval:
    word = answer.lower()
    if word in ("a", "always"):
        return Approval("always" if offered_always else "once")
    if word in (*_YES, "once"):
        return Approval("once")
    return Approval("deny", "" if word in ("n", "no", "deny") else answer)
