"""Gives the kernel the reader of `%%dsh` cells."""

from ..agent.prompt_cell import option_words, read_prompt_cell

__all__ = ["option_words", "read_prompt_cell"]
