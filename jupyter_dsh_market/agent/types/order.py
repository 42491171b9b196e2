"""The order of a notebook's cells, as plain data from the front end."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile


@dataclass(frozen=True)
class CellOrder:
    """The cells of the open notebook, as they were on screen when a turn began."""

    prompts: Mapping[str, str]
    """Maps each cell's id, from the top down, to its prompt. That is "" but in a `%%dsh` cell."""
    current: str
    """The id of the cell that is running."""

    @property
    def cells_above(self) -> list[tuple[str, str]]:
        """The id and the prompt of each cell above the running cell."""
        return list(takewhile(lambda item: item[0] != self.current, self.prompts.items()))

    @property
    def prompts_above(self) -> list[tuple[str, str]]:
        """The id and the prompt of each `%%dsh` cell above the running cell."""
        return [(cell, prompt) for cell, prompt in self.cells_above if prompt]
