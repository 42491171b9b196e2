"""Takes out of what code printed the parts that depend on the Python process, not on the data.

This happens before the model reads a result, so a mistake here cannot hide a stale answer.
"""

import linecache
import re
import tempfile
from pathlib import Path

from ...config import store_root
from ..types.tool import NO_OUTPUT

TEMPORARY_NAME = "<temporary name>"
TEMPORARY_FOLDER = (
    rf"(?<![\w.>-])(?:/tmp|(?:/private)?/var/folders/\w\w/\w+/T|{re.escape(tempfile.gettempdir())})"
)

_RANDOM_NAME = re.compile(rf"{TEMPORARY_FOLDER}[/\\]+(?:tmp[a-z\d_]{{8}}|tmp\.\w+|ipykernel_\d+)")
_TIME = re.compile(
    r"(?:(?<=CPU times: )|(?<=Wall time: ))"  # %time
    r"(?:(?:user |, sys: |, total: | )?[\d.e+]+ ?(?:[nμµm]?s|min|h)\b)+"
    r"|(?<=Date:   ) *\w{3}, \d\d \w{3} \d{4}"  # statsmodels
    r"|(?<=Time:   ) *\d\d:\d\d:\d\d(?=   +[A-Z])"
    r"|(?<=\[)[\d:]+<[\d:?]+, +[^],\n]{1,30}"  # tqdm
)
ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]{4,}|\b0x[0-9a-fA-F]{9,16}(?=[>),])")
_CATEGORY = r"(?:\w+Warning|\w*Deprecat)\w*: "
_WARNING = re.compile(
    # Python ends it with the source line, if there is a file to take that from.
    r"(?:(?:(?:[A-Z]:\\|/|<<dsh:\S+>>|^(?=[\w./-]+:))[^\n:]{0,300}\.py"
    rf"|(?P<cell><(?:agent |ipython-)[\w-]+>)):(?P<line>\d{{1,9}}): {_CATEGORY}.*"
    rf"(?P<rest>(?:\n(?!  \S|.*:\d+: {_CATEGORY}).*){{0,20}}\n  \S.*)?"
    rf"|(?:<[\w .-]+>|^[\w./-]+):\d+: {_CATEGORY}.*)\n?",
    re.MULTILINE,
)
_LIBRARY_FRAME = re.compile(
    r'^  File "(?:<frozen |[^"\n]*(?:-packages|\blib(?:64)?/python3[.\d]*t?|\\Lib)[/\\])'
    r'[^"\n]*", line \d+.*\n(?:    .*\n)*|^    +[~^]+\n',
    re.MULTILINE,
)

_STRING = r"""b?(?:'(?:[^'\\\n]|\\.)*+'|"(?=[^"\n]*')(?:[^"\\\n]|\\.)*+")"""
_ITEM = re.compile(rf"{_STRING}|[\w.]*+\((?:{_STRING}|[^()'\"\n])*+\)|[\w.+-]++")
_SET = re.compile(rf"\{{(?:{_ITEM.pattern})(?:,\s+(?:{_ITEM.pattern}))++\}}")


def without_noise(text: str) -> str:
    """Remove addresses, times, warnings and libraries' frames, and sort sets of strings.

    A warning is shown only once in a process, and a set of strings has no fixed order.
    """
    text = ADDRESS.sub("", text.replace("\r\n", "\n"))
    text = _TIME.sub("<time left out>", _RANDOM_NAME.sub(_unless_in_use, text))
    if "Warning" in text or "Deprecat" in text:
        text = _WARNING.sub(_after_warning, text)
    if "Traceback (most recent call last)" in text:
        text = _LIBRARY_FRAME.sub("", text)
    text = _SET.sub(_in_order, text).strip("\n")
    return text or NO_OUTPUT


def _unless_in_use(found: re.Match[str]) -> str:
    """Hide a temporary name, unless the project or the home is in it and the model needs it."""
    is_ours = any(found[0] in str(folder) for folder in (Path.cwd(), Path.home(), store_root()))
    return found[0] if is_ours else TEMPORARY_NAME


def _after_warning(found: re.Match[str]) -> str:
    """Return the text that the match holds beyond the warning itself.

    The lines after the first belong to the warning only if they end in what is surely its source
    line.
    """
    if not found["rest"]:
        return ""
    *message, last = found["rest"][1:].split("\n")
    if found["cell"] and (source := linecache.getline(found["cell"], int(found["line"]))):
        is_its_own = last.strip() == source.strip()
    else:
        is_its_own = not message or bool(re.match(r"  (?:\w+\.)?warn\(", last))
    return "" if is_its_own else found[0].partition("\n")[2]


def _in_order(found: re.Match[str]) -> str:
    if "'" not in found[0]:
        return found[0]
    return "{" + ", ".join(sorted(_ITEM.findall(found[0]))) + "}"
