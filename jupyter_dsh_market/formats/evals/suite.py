"""Finds the test cases in the `evals` folders of a plugin and its skills."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ...errors import DshError
from ..limits import MANIFEST_BYTES
from ..text.markdown import to_text
from ..text.paths import confine
from ..text.source_tree import read_bytes
from ..text.values import listed, table, text
from .cases import Case
from .plugin_cases import CASE_FILES, plugin_case
from .skill_cases import skill_case

Reader = Callable[[str], Case]


@dataclass
class Suite:
    cases: list[Case] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason for each case that cannot be run."""


def read_suite(folders: Sequence[Path]) -> Suite:
    """Read the cases of a plugin or skill, which is the first folder, and of the skills in it."""
    suite, names = Suite(), set()
    for folder in dict.fromkeys(folders):
        prefix = "" if folder == folders[0] else f"{folder.name}/"
        for position, (own, read) in enumerate([*_in_json(folder), *_in_folders(folder)], 1):
            name = f"{prefix}{own} ({position})" if prefix + own in names else prefix + own
            names.add(name)
            try:
                suite.cases.append(read(name))
            except DshError as error:
                suite.skipped[name] = error.cause
    return suite


def _in_json(folder: Path) -> Iterator[tuple[str, Reader]]:
    path = confine(folder, "evals/evals.json")
    if not path.exists():
        return
    try:
        data = json.loads(to_text(read_bytes(str(path), MANIFEST_BYTES), exact=True))
    except (ValueError, RecursionError, DshError) as error:
        raise DshError(f"{path} could not be read: {error}", "Fix that file.") from error
    if isinstance(data, dict):
        data = data.get("evals") or data.get("cases")
    for position, entry in enumerate(map(table, listed(data)), 1):
        name = text(entry.get("name")) or text(entry.get("id")) or str(position)
        yield name, partial(skill_case, entry=entry, folder=folder)


def _in_folders(folder: Path) -> Iterator[tuple[str, Reader]]:
    places = {path.parent for name in CASE_FILES for path in folder.glob(f"evals/*/**/{name}")}
    for place in sorted(places):
        if places.isdisjoint(place.parents):  # A case's fixture may have a prompt.md of its own.
            yield place.name, partial(plugin_case, place=place, folder=folder)
