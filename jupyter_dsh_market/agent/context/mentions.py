"""Finds the `@name` words in a prompt, and the places at which each name may end."""

import re
from dataclasses import dataclass

from ...search.terms import CJK

LONGEST_NAME = 500

_UNSPACED = f"{CJK}\u0e00-\u0eff\u3005\U00020000-\U0003ffff"
"""The letters of scripts in which the next word follows a name without a space."""
_STOPS = "，。？！、；：…—（）【】《》「」“”‘’"
_PUNCTUATION = f".,;:!?)]}}'\"`*{_STOPS}"
_MENTION = re.compile(rf"""(?<![^\W{_UNSPACED}])(?<!@)@(?:["“]([^"”\n]+)["”]|([^\s@]+))""")
_UNFINISHED = re.compile(rf"""(?<![^\W{_UNSPACED}])(?<!@)@(?:"[^"\n]*(?:"[^\s"@]*)?|[^\s@"]*)$""")
_DECORATOR = re.compile(
    r"""^([ \t]*) @[\w.]+ (?:\(.*|[ \t]*)
    (?= \n (?:\1[@ \t)}\]].*\n){0,30} \1 (?:
        (?:async\ )?def\ \w+[(\[] | class\ (?:[A-Z]|\w+[:(])
        | (?:export|public|private|protected)\ .*[({;]
    ))""",
    re.MULTILINE | re.VERBOSE,
)
_RESOURCE = re.compile(
    rf"""[\w.:-]+?:[a-z][a-z\d+.-]*: (?:
        \([^()]*\) | \[[^\[\]]*\] | (?!'s\b)[^()\[\]"`{_STOPS}]
    )+""",
    re.VERBOSE,
)
_END = re.compile(rf"(?=[^\w./\\~-])|(?=[./~-]+(?![\w./~-]))|(?<=[^\W_])(?=[{_UNSPACED}]|--|\.\.)")
_PATH_GOES_ON = re.compile(r"""(?!\[["'])[^,;，。？！、；：]*?(?:\.[A-Za-z]|/\w)""")
_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z\d]*$")


@dataclass(frozen=True)
class Mention:
    word: str
    names: tuple[str, ...]
    """The names that the word may stand for, longest first."""

    def is_guess(self, name: str) -> bool:
        """Whether nothing marks the end of `name`: `@订单明细` may not be about `订单`."""
        return self.word[len(name) :][:1].isalpha() and not _SUFFIX.search(name)

    @property
    def label(self) -> str:
        return self.word.rstrip(_PUNCTUATION) or self.word


def mentions(prompt: str) -> list[Mention]:
    """Return each mention once. E-mail addresses and decorators in pasted code are skipped."""
    found = _MENTION.findall(_DECORATOR.sub("", prompt))
    each = (
        Mention(quoted or bare, (quoted,) if quoted else _names(bare)) for quoted, bare in found
    )
    return list(dict.fromkeys(each))


def unfinished_mention(line: str) -> str:
    """Return the mention that is being typed at the end of `line`, or an empty string."""
    found = _UNFINISHED.search(line)
    return found[0] if found else ""


def _names(word: str) -> tuple[str, ...]:
    """Return the names that `word` may stand for.

    `@orders,` and `@orders的` may mean `orders`, but `@orders.csv` and `@orders/a` may not.
    """
    if resource := _RESOURCE.match(word):  # A server's template would accept any ending.
        return (resource[0].rstrip(".,;:!?'*"),)
    ends = [end.start() for end in _END.finditer(word, 1, LONGEST_NAME)]
    whole = (
        end for end in ends if _SUFFIX.search(word[:end]) or not _PATH_GOES_ON.match(word, end)
    )
    return (word, *reversed([word[:end] for end in whole]))
