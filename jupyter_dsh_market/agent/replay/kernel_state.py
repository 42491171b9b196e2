"""Compares what the model was told of the kernel, as far as its answer can rest on that.

The rest is not compared, or every new variable would cost a live call.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from hashlib import sha256

from ..types.last_error import TRACEBACK, is_about_an_error
from ..types.messages import Input, Message, Reply
from ..types.recorder import CELL_ABOVE, WARNINGS_ABOVE

VARIABLES = "variables"
"""The key of the passage that lists the variables, each as `name: type and shape`."""

_ERROR = "The last error"


def as_seen(messages: Sequence[Message], comparable: Callable[[str], str]) -> dict[str, str]:
    """Return the variables and the error that the model last saw.

    The error is hashed, since its lines may hold a password.
    """
    latest = {
        passage.key: passage.text
        for message in messages
        if isinstance(message, Input)
        for passage in message.passages
    }
    found = {
        f"The variable {name}": brief
        for name, brief in re.findall(r"(?m)^(\w+): (.*)", latest.get(VARIABLES, ""))
    }
    if TRACEBACK in latest:
        error = comparable(latest[TRACEBACK]).encode(errors="replace")
        found[_ERROR] = sha256(error).hexdigest()[:8]
    return found


def relied_on(seen: Mapping[str, str], turn: Sequence[Message]) -> dict[str, str]:
    """Return the part of what was `seen` as the turn began that its answer rests on.

    A turn with no calls has nothing else to go on, so it rests on the cell above, the last error,
    and the variables and warnings that it speaks of.
    Any turn rests on an error that its prompt asks about.
    """
    prompt = "".join(each.prompt for each in turn if isinstance(each, Input))
    replies = [each for each in turn if isinstance(each, Reply)]
    wanted = {_ERROR} if is_about_an_error(prompt) else set()
    if replies and not any(reply.calls for reply in replies):
        said = " ".join([prompt, *(reply.text for reply in replies)])
        wanted |= {f"The variable {word}" for word in re.findall(r"[A-Za-z_]\w*", said, re.ASCII)}
        wanted |= {_ERROR, CELL_ABOVE}
        wanted |= {WARNINGS_ABOVE} if "warn" in said.lower() else set()
    return {name: text for name, text in seen.items() if name in wanted}


def changes(then: Mapping[str, str], now: Mapping[str, str]) -> Iterator[str]:
    """Name what has changed. What is absent now is no change, as a later cell may make it."""
    for name, old in then.items():
        if now.get(name, old) != old:
            how = (
                f": it was {old} and is now {now[name]}" if name.startswith("The variable") else ""
            )
            yield f"{name} has changed{how}."
