"""Decides whether a line of shell may run, from its commands and the files that it names."""

import os
from collections.abc import Iterator, Sequence

from ..types.permissions import Caution, Decision
from .file_policy import FilePolicy
from .path_rules import absolute
from .rules import ActiveRule
from .shell_rules import covers, exact_specifier, is_plain, possible_commands, suggested_specifier
from .shell_syntax import Script, parse_script
from .targets import real


def decide_line(line: str, entries: Sequence[ActiveRule], files: FilePolicy) -> Decision:
    """Decide on a line. `entries` are the rules for Bash, and `files` has the rules for paths."""
    if any(entry.restricts for entry in files.entries):
        restrictions = [*_on_commands(line, entries), *_on_files(line, files)]
        if restrictions:
            return min(restrictions, key=lambda decision: decision.behavior != "deny")
    allowing = {entry.rule.specifier: entry for entry in entries if not entry.restricts}
    if whole := allowing.get("") or allowing.get(exact_specifier(line)):
        return whole.decision
    script = parse_script(line)
    secret = _names_secret(script, files)
    missing = None if secret else _missing_specifiers(script, [*allowing], files)
    if missing == []:
        return Decision("allow", True, "Allow rules cover each of its commands.")
    rules = tuple(
        f"Bash({each})" for each in missing or [exact_specifier(line)] if each not in ("", "*")
    )
    return Decision(
        "ask", reason="It names a file that usually holds secrets." * secret, rules=rules
    )


def _on_commands(line: str, entries: Sequence[ActiveRule]) -> Iterator[Decision]:
    """Yield a decision for each deny or ask rule that matches, or may match, a command."""
    for entry in entries:
        if not entry.restricts:
            continue
        specifier = entry.rule.specifier
        if not specifier or possible_commands(line).has(specifier):
            yield entry.decision
        elif possible_commands(line).may_have(specifier):
            reason = f"It cannot be told beforehand whether the rule {entry.rule} applies."
            yield Decision("ask", True, reason)


def _on_files(line: str, files: FilePolicy) -> Iterator[Decision]:
    """Yield the restrictions on the line's files. Naming a file as an argument reads it."""
    script = parse_script(line)
    words = {word for command in possible_commands(line).commands for word in command[1:]}
    names = {w.text for w in words if w.known or os.path.lexists(absolute(w.text, files.cwd))}
    for tool, touched in [("Write", script.writes), ("Read", sorted({*script.reads, *names}))]:
        for path in (absolute(name, files.cwd) for name in touched):
            if decision := files.restriction(tool, path, real(path)):
                yield decision


def _names_secret(script: Script, files: FilePolicy) -> bool:
    paths = (absolute(word.text, files.cwd) for command in script.commands for word in command[1:])
    return any(
        files.caution("Read", path, real(path)) is Caution.SECRET
        and files.on_path("Read", path).behavior != "allow"
        for path in filter(os.path.isfile, paths)
    )


def _missing_specifiers(
    script: Script, specifiers: list[str], files: FilePolicy
) -> list[str] | None:
    """Return the specifiers that `script` still needs, or None if it needs its exact line."""
    if not script.commands or not is_plain(script):
        return None
    moves = any(word.text in ("cd", "pushd", "popd") for each in script.commands for word in each)
    for tool, names in [("Write", script.writes), ("Read", script.reads)]:
        if any(
            moves or files.on_path(tool, files.cwd / name).behavior != "allow" for name in names
        ):
            return None
    uncovered = [each for each in script.commands if not covers(specifiers, each, script)]
    wanted = list(dict.fromkeys(map(suggested_specifier, uncovered)))
    return wanted if all(covers(wanted, each, script) for each in uncovered) else None
