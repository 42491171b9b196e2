"""Takes out of what code printed the parts that depend on the Python process, not on the data.

This happens before the model reads a result, so a mistake here cannot hide a stale answer.
"""

import linecache
import re

from ..types.tool import NO_OUTPUT

_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]{4,}|\b0x[0-9a-fA-F]{9,16}(?=[>),])")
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
    """A warning is shown only once per process, and a set of strings has no fixed order."""
    text = _ADDRESS.sub("", text.replace("\r\n", "\n"))
    if "Warning" in text or "Deprecat" in text:
        text = _WARNING.sub(_after_warning, text)
    if "Traceback (most recent call last)" in text:
        text = _LIBRARY_FRAME.sub("", text)
    text = _SET.sub(_in_order, text).strip("\n")
    return text or NO_OUTPUT


def _after_warning(found: re.Match[str]) -> str:
    """Lines after its first are a warning's only if they end in what is surely its source line."""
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
