"""Makes text the same on every machine, by putting a mark where this machine's paths stand."""

import re
import sys
from itertools import zip_longest
from pathlib import Path
from urllib.parse import quote, unquote

from ....config import store_root
from ....market.loadout.loadout import Loadout
from ....system.secrets import redact
from .escapes import SPELLINGS, URLS, specials

MARK = re.compile(r"<<dsh:(?P<name>[^<>|\s]+)(?:\|(?P<spelling>[\w-]+)(?:\|(?P<had>[%\w]+))?)?>>")
"""A mark names a folder. It may add how the path was spelled, and its special characters."""
_PATH_START = r"(?:(?<![\w.-])|(?<=\\[nrt])|(?<=-[IL])|(?<=%[0-9A-F]{2}))"
"""A path starts outside any word, or after an escape such as `\\n` or a flag such as `-I`."""


class PathMarks:
    """Replaces the paths of the home, the project, the store and plugins by marks, and back."""

    def __init__(self, loadout: Loadout, session_id: str) -> None:
        folders: dict[str, object] = {
            "home": Path.home(),
            "store": store_root(),
            "python": sys.prefix,
            "project": loadout.project,
            "session": session_id,
        }
        folders |= {
            f"plugin:{each.namespace}": each.root for each in loadout.origins if each.namespace
        }
        self._paths = {name: str(path) for name, path in folders.items()}
        # A home is often a link to another disk, and much code prints where it leads.
        self._marks: dict[str, str] = {}
        for name, path in [("home", str(Path.home().resolve())), *self._paths.items()]:
            if len(path) > len("/usr"):
                self._marks |= _marks(name, path)
        longest_first = "|".join(map(re.escape, sorted(self._marks, key=len, reverse=True)))
        initials = re.escape("".join({text[0] for text in self._marks}))
        self._pattern = re.compile(rf"(?=[{initials}]){_PATH_START}(?:{longest_first})(?![\w-])")

    def as_recorded(self, prompt: str) -> str:
        """Return a prompt as a recording has it, with its secrets masked and its paths marked."""
        return bare(self.hide(redact(prompt)))

    def hide(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._marks[found[0]], text)

    def shorten(self, text: str) -> str:
        """Write paths as `<project>/data.csv`, for a notebook's outputs, which are shared too."""
        return self._pattern.sub(
            lambda found: bare(self._marks[found[0]])[1:-1].replace("dsh:", "", 1), text
        )

    def reveal(self, text: str) -> str:
        """Put this machine's paths into text. A call that will run needs `with_local_paths`."""
        return MARK.sub(self._spelled, text)

    def path(self, mark: re.Match[str]) -> str | None:
        return self._paths.get(mark["name"])

    def unforeseen(self, mark: re.Match[str]) -> str:
        """Return the special characters that the path has here, but did not have when recorded."""
        if mark["spelling"] in URLS:
            return ""
        return "".join(sorted(specials(self.path(mark) or "") - set(unquote(mark["had"] or ""))))

    def comparable(self, text: str) -> str:
        """Return `text` as it is on every machine, with marks for paths and plain line ends."""
        return bare(self.hide(text)).replace("\r\n", "\n")

    def _spelled(self, mark: re.Match[str]) -> str:
        path = self.path(mark)
        return mark[0] if path is None else SPELLINGS.get(mark["spelling"], str)(path)


def bare(text: str) -> str:
    """Reduce each mark to the name of its folder, which is the same on every machine."""
    return MARK.sub(r"<<dsh:\g<name>>>", text)


def contrast(old: str, new: str) -> str:
    """Quote both texts from a little before their first difference, with paths as in steps."""
    old, new = (MARK.sub(r"<\g<name>>", text) for text in (old, new))
    parting = next((i for i, (a, b) in enumerate(zip_longest(old, new)) if a != b), 0)
    start = max(parting - 60, 0)
    return f"it was {old[start : start + 160]!r} and is now {new[start : start + 160]!r}."


def _marks(name: str, path: str) -> dict[str, str]:
    """Map each way of writing `path` to the mark for it."""
    had = quote("".join(sorted(specials(path))), safe="")
    if name.startswith("plugin:") and path.isascii() and not had:
        return {path: f"<<dsh:{name}>>"}  # there may be hundreds, inside folders that are marked
    marks: dict[str, str] = {}
    for spelling, spell in SPELLINGS.items():
        details = f"|{spelling}|{had}" if had else "" if spelling == "text" else f"|{spelling}"
        marks.setdefault(spell(path), f"<<dsh:{name}{details}>>")
    return marks
