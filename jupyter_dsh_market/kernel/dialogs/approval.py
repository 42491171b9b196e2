"""The dialog in which the user allows or denies tool calls."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import ipywidgets as widgets

from ...agent.types.frontend import Approval, ApprovalRequest
from ...display.report import Text
from ...display.steps import always_covers, request_blocks
from .dialog import Dialog

Choice = Literal["once", "always", "deny"]


class ApprovalDialog(Dialog[list[Approval]]):
    """Shows a card for each request, and answers once the user has decided on all of them."""

    def __init__(self, requests: Sequence[ApprovalRequest]) -> None:
        super().__init__()
        self._choices: dict[int, Choice] = {}
        self._reasons: list[Any] = []
        self._cards = [self._card(index, request) for index, request in enumerate(requests)]
        for_all = [self._buttons_for_all()] if len(requests) > 1 else []
        self._set_content([*self._cards, *for_all])

    def _card(self, index: int, request: ApprovalRequest) -> Any:
        decide = partial(self._decide, index)
        reason = self._make(widgets.Text, placeholder="Why not, or what to do instead (optional)")
        reason.on_msg(lambda *_: reason.value and decide("deny"))  # The user pressed Enter.
        self._reasons.append(reason)
        actions = [self._button("Allow once", partial(decide, "once"), "primary")]
        blocks = request_blocks(request)
        if request.rules:
            actions.append(self._button("Always allow", partial(decide, "always")))
            blocks.append(Text(f"“Always allow” holds {always_covers(request)}.", "muted"))
        row = self._row(*actions, self._button("Deny", partial(decide, "deny")), reason)
        return self._make(widgets.VBox, [self._text(blocks), row], css="dsh-card")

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
            card.children = (card.children[0], self._text([outcome]))
        elif "deny" in self._choices.values():
            self._after_sync(self._send)
        else:
            self._send()

    def _send(self) -> None:
        self.resolve(
            [
                Approval(choice, self._reasons[index].value.strip() if choice == "deny" else "")
                for index, choice in sorted(self._choices.items())
            ]
        )
