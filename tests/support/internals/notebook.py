"""The internal names that tests take from the code that shows cells to the model."""

from jupyter_dsh_market.agent.tools.figures import summarise_figure

__all__ = ["summarise_figure"]
