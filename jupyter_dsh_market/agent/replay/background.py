"""What shaped an answer without being its evidence. A change in it is named, and still replays."""

from collections.abc import Iterator, Mapping, Sequence

from ..tools.results import checksum
from ..types.messages import Input, Message
from ..types.recorder import CELL, MODEL
from .paths.marks import PathMarks

_ORIGINS = ("instructions", "rule", "memory", "bridge", "note")
_GONE = "-"


def given(messages: Sequence[Message], marks: PathMarks) -> dict[str, str]:
    """Hash the latest text of each instruction file, rule, memory and note in a conversation."""
    passages = (each for m in messages if isinstance(m, Input) for each in m.passages)
    latest = {each.key: each.text for each in passages if each.key and each.origin in _ORIGINS}
    return {
        marks.as_recorded(key): checksum(marks.comparable(text))[:8] for key, text in latest.items()
    }


def difference(above: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """Return what a line holds of a background. The whole would grow with each cell above it."""
    gone = {name: _GONE for name in above if name not in own}
    return gone | {name: value for name, value in own.items() if above.get(name) != value}


def whole(above: Mapping[str, str], written: Mapping[str, str]) -> dict[str, str]:
    """Undo `difference`."""
    return {name: value for name, value in {**above, **written}.items() if value != _GONE}


def changes(then: Mapping[str, str], now: Mapping[str, str]) -> Iterator[str]:
    """Name what differs. Having no model is no change, and neither is a cell that was added."""
    if now.get(MODEL, then.get(MODEL)) != then.get(MODEL) and MODEL in then:
        yield f"the model (it was {then[MODEL]} and is now {now[MODEL]})"
    cells = [name for name in then if name.startswith(CELL)]
    if any(name not in now for name in cells):
        yield "the cells above, or they have not run"
    elif any(then[name] and now[name] not in ("", then[name]) for name in cells):
        yield "the output of a cell above"
    names = (name for name in {**then, **now} if name != MODEL and not name.startswith(CELL))
    yield from dict.fromkeys(_shown(name) for name in names if then.get(name) != now.get(name))


def package_changes(then: Mapping[str, str], now: Mapping[str, str]) -> Iterator[str]:
    for name, version in then.items():
        if now.get(name, version) != version:
            yield f"{name} (it was {version} and is now {now[name]})"


def _shown(key: str) -> str:
    kind, _, name = key.partition(":")
    return name if kind == "instructions" else f"the {kind} {name}" if kind == "rule" else "memory"
