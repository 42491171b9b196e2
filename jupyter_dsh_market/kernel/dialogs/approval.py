"""The dialog in which the user allows or denies tool calls."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import ipywidgets as widgets

from ...agent.types.frontend import Approval, ApprovalRequest
from ...display.report import Text
from ...display.steps import always_covers, request_blocks, request_title
from .dialog import Dialog

Choice = Literal["once", "always", "deny"]
MOST_ROWS = 20


class ApprovalDialog(Dialog[list[Approval]]):
    """Shows a card for each request, and answers once the user has decided on all of them."""

    def __init__(self, requests: Sequence[ApprovalRequest]) -> None:
        super().__init__()
        self._choices: dict[int, Choice] = {}
        self._reasons: list[Any] = []
        self._editors: dict[int, Any] = {}
        self._requests = requests
        self._cards = [self._card(index, request) for index, request in enumerate(requests)]
        for_all = [self._buttons_for_all()] if len(requests) > 1 else []
        self._set_content([*self._cards, *for_all])

    def _card(self, index: int, request: ApprovalRequest) -> Any:
        decide = partial(self._decide, index)
        reason = self._make(widgets.Text, placeholder="A note for the agent (optional)")
        reason.on_msg(lambda *_: reason.value and decide("deny"))  # The user pressed Enter.
        self._reasons.append(reason)
        actions = [self._button("Allow once", partial(decide, "once"), "primary")]
        blocks = request_blocks(request)
        if request.rules:
            actions.append(self._button("Always allow", partial(decide, "always")))
            blocks.append(Text(f"“Always allow” holds {always_covers(request)}.", "muted"))
        actions.append(self._button("Deny", partial(decide, "deny")))
        if request.editable:
            actions.append(self._button("Edit", partial(self._edit, index)))
        row = self._row(*actions, reason)
        return self._make(widgets.VBox, [self._text(blocks), row], css="dsh-card")

    def _edit(self, index: int) -> None:
        """Replace the code in a card by a box in which the user can change it."""
        if index in self._editors or index in self._choices:
            return
        request, card = self._requests[index], self._cards[index]
        code = request.arguments[request.editable]
        rows = min(code.count("\n") + 3, MOST_ROWS)
        editor = self._editors[index] = self._make(
            widgets.Textarea, code, rows=rows, css="dsh-editor"
        )
        title = Text(request_title(request), "heading")
        hint = Text("Your version runs in place of the agent's.", "muted")
        card.children = (self._text([title, hint]), editor, card.children[-1])

    def _buttons_for_all(self) -> Any:
        allow = self._button("Allow all", partial(self._decide_rest, "once"), "primary")
        return self._row(allow, self._button("Deny all", partial(self._decide_rest, "deny")))

    def _decide_rest(self, choice: Choice) -> None:
        for index in range(len(self._cards)):
            self._decide(index, choice)

    def _decide(self, index: int, choice: Choice) -> None:
        if index in self._choices:
            return
        self._choices[index] = choice
        if len(self._choices) < len(self._cards):
            card = self._cards[index]
            outcome = Text("Denied", "error") if choice == "deny" else Text("Allowed", "success")
            card.children = (*card.children[:-1], self._text([outcome]))
            if index in self._editors:
                self._editors[index].disabled = True
        elif self._has_typing():
            self._after_sync(self._send)
        else:
            self._send()

    def _has_typing(self) -> bool:
        """Whether the browser may hold text that has not arrived. A first key is never held."""
        has_reason = any(reason.value for reason in self._reasons)
        return has_reason or bool(self._editors) or "deny" in self._choices.values()

    def _send(self) -> None:
        self.resolve([self._approval(index) for index in range(len(self._cards))])

    def _approval(self, index: int) -> Approval:
        request, editor = self._requests[index], self._editors.get(index)
        is_edited = editor and editor.value != request.arguments[request.editable]
        reason = self._reasons[index].value.strip()
        return Approval(
            self._choices[index], reason, editor.value if editor and is_edited else None
        )
