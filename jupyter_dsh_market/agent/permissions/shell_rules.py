"""Matches shell commands against the specifier of a `Bash(…)` permission rule.

An allow rule matches only a command as it is written. A deny or ask rule also matches every command
that the line might run through wrappers such as `sudo`, paths and nested shells.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import translate
from functools import lru_cache
from itertools import pairwise
from pathlib import PurePosixPath

from .shell_syntax import Command, Script, Word, parse_script

_SPACE = "\x00"
"""Replaces a space inside a word, so that `"git status"` is never taken for `git status`."""
_STAR = "\x02"
_HARMLESS_WRAPPER = re.compile(
    r"(?:timeout(?: --?[a-z-]+=\w+| -[ks] \w+)* [\d.]+[smhd]? |time(?: -p)? "
    r"|nice(?: -n ?-?\d+| -\d+)? |nohup |stdbuf(?: -[ioe] ?\w+)+ )*"
)
_SHELLS = {"bash", "dash", "fish", "ksh", "sh", "zsh", "source", "."}
_RUN_TEXT = _SHELLS | {"eval", "trap", "su", "watch", "ssh", "parallel", "script", "alias"}
_WRAPPERS = {
    "!", "{", "builtin", "busybox", "chroot", "command", "conda", "coproc", "doas", "env", "exec",
    "find", "flock", "ionice", "mamba", "nice", "nohup", "npx", "pixi", "poetry", "setsid",
    "stdbuf", "strace", "sudo", "taskset", "time", "timeout", "unshare", "uv", "uvx", "xargs",
}  # fmt: skip
_EVALUATES_NAMES = re.compile(
    r"(?:(?:\w+=\S*|time|command|builtin|-\w*|!) )*"
    r"(?:declare|let|local|printf|read|test|typeset|unset|wait|\[) "
)
_WITH_SUBCOMMANDS = {
    "cargo", "conda", "dbt", "docker", "gh", "git", "go", "jupyter", "kubectl", "mamba", "npm",
    "pip", "pixi", "pnpm", "poetry", "uv", "yarn",
}  # fmt: skip
_ASSIGNMENT = re.compile(r"\w+\+?=")
_NO_PROGRAM = re.compile(r"[\d.]|\w+=|(run|exec|tool)$")
_DEEPEST = 6
_MOST_WORDS = 20_000
"""Limits the work for one line, whose possible commands can multiply very quickly."""


def covers(specifiers: Sequence[str], command: Command, script: Script) -> bool:
    """Return whether one of the specifiers allows this one command of `script`."""
    text = _joined(command)
    wrapper = _HARMLESS_WRAPPER.match(text)
    spellings = {text, text[wrapper.end() if wrapper else 0 :]}
    return any(
        _pattern(specifier).match(spelling)
        for specifier in specifiers
        if specifier.endswith("*") or not script.has_input
        for spelling in spellings
    )


def is_plain(script: Script) -> bool:
    """Return whether `script.commands` is certain to be all that the script runs."""
    return script.certain and not any(map(_hides_code, script.commands))


def exact_specifier(line: str) -> str:
    """Return the specifier that matches this line and no other."""
    return line.strip(" \t\n").replace("*", r"\*")


def suggested_specifier(command: Command) -> str:
    """Return the specifier for "always allow": a subcommand like `git status *`, or the command."""
    words = [word.text for word in command]
    subcommand = words[1] if words[0] in _WITH_SUBCOMMANDS and len(words) > 1 else ""
    if re.fullmatch(r"[a-z][a-z-]*", subcommand) and subcommand not in ("run", "exec", "config"):
        return f"{words[0]} {subcommand} *"
    return exact_specifier(
        " ".join(w if re.fullmatch(r"[^\s'\"\\]+", w) else shlex.quote(w) for w in words)
    )


class _TooComplexError(Exception):
    pass


@dataclass
class PossibleCommands:
    """Holds every command that a line may run, through wrappers, paths and nested shells."""

    line: str
    commands: set[Command] = field(default_factory=set)
    complete: bool = True
    """Whether the line can run nothing but `commands`."""
    _words_left: int = _MOST_WORDS

    def has(self, specifier: str) -> bool:
        """Return whether one of the commands matches the specifier."""
        pattern = _pattern(specifier)
        texts = (self.line.strip(), *map(_joined, self.commands))
        return any(map(pattern.match, texts))

    def may_have(self, specifier: str) -> bool:
        """Return whether a command could match once the shell has expanded its variables."""
        start = " ".join(_words(specifier)).partition("*")[0]
        known = [text for text in map(_known_start, self.commands) if text is not None]
        return not self.complete or any(start.startswith(k) or k.startswith(start) for k in known)

    def add_line(self, line: str, depth: int) -> None:
        self._words_left -= len(line) // 50 + 1
        script = parse_script(line)
        commands = list(script.commands)
        if not is_plain(script):
            self.complete = False
            for part in re.split(r"[;&|()`\n]", line.replace("\\\n", "")):
                commands.append(tuple(map(Word, re.sub(r"""['"\\]""", "", part).split())))
        for command in commands:
            self.add(command, depth)

    def add(self, command: Command, depth: int) -> None:
        self._words_left -= len(command)
        if depth > _DEEPEST or self._words_left < 0:
            raise _TooComplexError
        if not command or command in self.commands:
            return
        self.commands.add(command)
        first, rest = command[0], command[1:]
        if _ASSIGNMENT.match(first.text):
            self.add(rest, depth)
            return
        name = PurePosixPath(first.text).name or first.text
        self.complete &= first.known is None
        self.add((Word(name), *rest), depth)
        self.commands.update((first, *tail) for tail in _past_options(rest))
        if name in _WRAPPERS | _RUN_TEXT:
            self.add_wrapped(name, rest, depth + 1)

    def add_wrapped(self, name: str, words: Command, depth: int) -> None:
        more = (Word("$INPUT", ""),) if name in ("xargs", "find", "parallel") else ()
        for start in _starts(name, words):
            self.add(words[start:] + more, depth)
        if name in _RUN_TEXT or name in ("env", "flock"):
            self.complete &= name not in _RUN_TEXT or all(w.known is None for w in words)
            for word in words:
                self.add_line(word.text, depth)
        if name == "eval":
            self.add_line(" ".join(word.text for word in words), depth)
        if name in _SHELLS and all(word.text.startswith(("-", "/dev/")) for word in words):
            self.complete = False  # The shell reads its commands from its input.


@lru_cache(maxsize=8)
def possible_commands(line: str) -> PossibleCommands:
    found = PossibleCommands(line)
    try:
        found.add_line(line, 0)
    except (_TooComplexError, RecursionError):
        found.commands.update(parse_script(line).commands)
        found.complete = False
    return found


def _starts(wrapper: str, words: Command) -> Iterator[int]:
    """Yield each index at which the wrapped command may begin.

    There can be several, because a word after an option may be that option's value.
    """
    operands = wrapper in ("chroot", "flock", "ssh", "su")
    for index, (before, word) in enumerate(pairwise((Word(""), *words))):
        if wrapper == "find":
            if before.text in ("-exec", "-execdir", "-ok", "-okdir"):
                yield index
        elif not word.text.startswith("-"):
            yield index
            if not (operands or before.text.startswith("-") or _NO_PROGRAM.match(word.text)):
                return


def _past_options(words: Command) -> Iterator[Command]:
    """Yield the arguments without leading options, so that `git -C repo push` is `git push`."""
    for index, (before, word) in enumerate(pairwise((Word(""), *words[:16]))):
        if not word.text.startswith("-") and not before.text.startswith("-"):
            return
        yield words[index + 1 :]


def _hides_code(command: Command) -> bool:
    """Return whether a builtin may run code in an array index, as in `test -v 'a[$(rm x)]'`."""
    return bool(_EVALUATES_NAMES.match(_joined(command))) and any(
        word.known is not None or word.text.startswith("-v") or re.search(r"\w\[", word.text)
        for word in command
    )


def _joined(command: Iterable[Word]) -> str:
    return " ".join(word.text.replace(" ", _SPACE) for word in command)


def _known_start(command: Command) -> str | None:
    """Return the command up to its first expansion, or None if it has none."""
    for index, word in enumerate(command):
        if word.known is not None:
            if _ASSIGNMENT.match(command[0].text):
                return None  # The command after the assignment is listed separately.
            return _joined((*command[:index], Word(word.known)))
    return None


def _words(specifier: str) -> list[str]:
    text = re.sub(r":\*$", " *", specifier.replace(r"\*", _STAR))
    try:
        return [word.replace(" ", _SPACE) for word in shlex.split(text)]
    except ValueError:
        return text.split()


@lru_cache(maxsize=1024)
def _pattern(specifier: str) -> re.Pattern[str]:
    words = [re.sub(r"[\[?]", r"[\g<0>]", word) for word in _words(specifier)]
    glob, in_path = "", False
    for word in words:
        # A plugin's root is put into its rules unquoted, and may have spaces in it.
        space = f"[ {_SPACE}]" if in_path and not word.startswith("*") else " "
        glob += (space if glob else "") + word.replace(_STAR, "[*]")
        in_path |= word.startswith("/")
    return re.compile("|".join(map(translate, {glob, glob.removesuffix(" *")})))
