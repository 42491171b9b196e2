"""The errors that users see. Each has a cause and a remedy, and is shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class DshError(Exception):
    """An operation failed. `cause` says why, and `remedy` says what to do about it."""

    __context__ = None
    """This hides Python's context, because IPython prints a traceback for exception groups."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}\n{remedy}" if remedy else cause)
        self.cause = cause
        self.remedy = remedy

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback."""
        return str(self).splitlines()


class NotFoundError(DshError):
    """A name matches nothing. The remedy suggests the closest of the `known` names."""

    def __init__(self, kind: str, name: str, known: Iterable[str] = (), remedy: str = "") -> None:
        self.known = list(dict.fromkeys(known))
        near = get_close_matches(name, self.known)
        suggestion = f"Did you mean {' or '.join(near)}? " if near else ""
        super().__init__(f"There is no {kind} named {name!r}.", (suggestion + remedy).strip())
        self.kind, self.missing = kind, name


class ForbiddenError(DshError):
    """An administrator's setting forbids the operation."""
