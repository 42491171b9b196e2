"""The internal names that tests take from the code that shows cells to the model."""

from jupyter_dsh_market.agent.tools.cells import display_text

__all__ = ["display_text"]
