"""The Install button that a cell shows when the agent suggests a skill."""

from typing import Any

from ...display.html import blocks_html, framed
from ...display.report import Text
from ...errors import DshError
from ..output.widgets import widget_bundle
from ..shared_market import shared_market
from .dialog import Dialog


class InstallButton(Dialog[None]):
    """Installs one skill when the user clicks. The turn does not wait, and nothing is trusted."""

    def __init__(self, skill: str) -> None:
        super().__init__()
        self._skill = skill
        self._outcome = self._text([])
        self._install = self._button("Install", self._on_click, "primary")
        self._set_content([self._row(self._install, self._outcome)])

    def bundle(self) -> dict[str, Any]:
        return widget_bundle(self.root, "The command above installs it.")

    def _on_click(self) -> None:
        self._install.disabled = True
        try:
            shared_market().install(self._skill)
        except DshError as error:
            self._install.disabled = False
            outcome = Text(str(error), "error")
        else:
            outcome = Text(f"Installed {self._skill}. Run the cell again to use it.", "success")
        self._outcome.value = framed(blocks_html([outcome]))
