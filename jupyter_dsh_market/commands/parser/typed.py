"""Free text among a command's words, such as a query, where quotes are part of what is meant."""

from collections.abc import Sequence

from ...formats.templates.shell_quoting import join_words


class Word(str):
    """A word of a `%dsh` line. A terminal's shell leaves no trace of how its words were typed."""

    typed: str
    """With its quotes, and the space before it."""


def verbatim(word: str) -> str:
    """As an argument's `type`, this keeps a `Word` one."""
    return word


def as_typed(words: Sequence[str]) -> str:
    typed = (word.typed if isinstance(word, Word) else f" {join_words([word])}" for word in words)
    return "".join(typed).strip()


def free_text(words: Sequence[str]) -> str:
    """As typed, but for quotes around the whole."""
    if not words or not isinstance(words[0], Word):
        return " ".join(words)
    text = as_typed(words)
    return str(words[0]) if len(words) == 1 and text[0] == text[-1] in "'\"" else text
