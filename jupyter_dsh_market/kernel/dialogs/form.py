"""The dialog in which the user fills in a form for the agent or an MCP server."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets

from ...agent.types.frontend import Answers, Form
from ...display.forms import Field, fields
from ...display.html import blocks_html, framed, text_html
from ...display.report import Text
from ...display.text import printable
from .dialog import Dialog

Inputs = tuple[list[Any], Callable[[], Any]]
"""A field's widgets, and a function that reads its answer from them."""


class FormDialog(Dialog[Answers]):
    """Shows an input for each field. It submits exactly what it shows, defaults included."""

    def __init__(self, form: Form) -> None:
        super().__init__()
        self._readers: dict[str, Callable[[], Any]] = {}
        self._problem = self._text([])
        intro = self._text([Text(form.title, "heading"), Text(form.message)])
        inputs = [each for field in fields(form) for each in self._field(field)]
        submit = self._button(
            "Submit", partial(self._after_sync, self._submit), "primary", css="dsh-submit"
        )
        actions = self._row(submit, self._button("Decline", lambda: self.resolve(None)))
        self._set_content([intro, *inputs, self._problem, actions])

    def _field(self, field: Field) -> list[Any]:
        note = [Text(field.description, "muted")] if field.description else []
        inputs, self._readers[field.name] = self._inputs(field)
        return [self._text([Text(field.title), *note]), *inputs]

    def _inputs(self, field: Field) -> Inputs:
        if field.kind == "boolean":
            box = self._checkbox("Yes", bool(field.default))
            return [box], lambda: box.value
        if field.choices:
            return (
                self._multiple_choice(field)
                if field.kind == "array"
                else self._single_choice(field)
            )
        kind = widgets.Password if field.hidden else widgets.Text
        typed = self._make(kind, placeholder=printable(field.default_text))
        return [typed], lambda: field.parse(typed.value)

    def _single_choice(self, field: Field) -> Inputs:
        options = _options(field)
        default = list(options).index(field.defaults[0]) if field.defaults else None
        labelled = [(printable(label), value) for value, label in options.items()]
        radio = self._make(widgets.RadioButtons, options=labelled, index=default)
        if not field.is_open:
            return [radio], lambda: field.check(radio.value)
        typed = self._other_answer()

        def text_changed(change: Any) -> None:
            if change.new.strip():
                radio.index = None
            elif radio.index is None:
                radio.index = default

        def option_changed(change: Any) -> None:
            if change.new is not None:
                typed.value = ""

        def read() -> Any:
            return field.parse(typed.value) if radio.index is None else field.check(radio.value)

        typed.observe(text_changed, "value")
        radio.observe(option_changed, "index")
        return [radio, typed], read

    def _multiple_choice(self, field: Field) -> Inputs:
        boxes = {
            value: self._checkbox(label, value in field.defaults)
            for value, label in _options(field).items()
        }
        others = [self._other_answer()] if field.is_open else []

        def read() -> Any:
            values = [value for value, box in boxes.items() if box.value]
            values += [each for typed in others for each in field.items(typed.value)]
            # An empty list must be sent, or the default would be taken for the answer.
            return field.check(values if values or field.defaults else None)

        return [*boxes.values(), *others], read

    def _other_answer(self) -> Any:
        return self._make(widgets.Text, placeholder="Something else")

    def _checkbox(self, label: str, ticked: bool) -> Any:
        """Keep MathJax off the label, or the text between two prices would become a formula."""
        box = partial(self._make, widgets.Checkbox, ticked, indent=False)
        if "$" not in label and "\\" not in label:
            return box(description=printable(label))
        html = text_html(label)
        html = f'<span class="mathjax_ignore tex2jax_ignore" title="{html}">{html}</span>'
        return box(description=html, description_allow_html=True)

    def _submit(self) -> None:
        try:
            answers = {name: read() for name, read in self._readers.items()}
        except ValueError as error:
            self._problem.value = framed(blocks_html([Text(str(error), "error")]))
            return
        self.resolve({name: value for name, value in answers.items() if value is not None})


def _options(field: Field) -> dict[Any, str]:
    """Map each choice to its label, and add any default that is not among the choices.

    Equal labels get their values appended, because radio buttons cannot tell them apart.
    """
    options = field.choices
    options |= {value: str(value) for value in field.defaults if value not in options}
    uses = Counter(options.values())
    return {
        value: label if uses[label] == 1 else f"{label} ({value})"
        for value, label in options.items()
    }
