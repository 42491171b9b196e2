"""Reads `CLAUDE_ENV_FILE`, where a SessionStart hook sets variables for later shell calls."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ...connectors.environment import process_environment
from ...errors import DshError
from ...system.processes import run_process, shell_command
from ..types.contexts import HookContext

SOURCE_SECONDS = 10

# The file is shell code (`export PATH="$PATH:x"`), so only a shell can say what it sets.
_BEFORE_AND_AFTER = r'env -0; printf "\0"; . "$CLAUDE_ENV_FILE" >&2; env -0'


@dataclass(frozen=True)
class Export:
    name: str
    value: str
    before: str = ""
    """The value that the variable had when `value` was computed."""


async def read_exports(file: Path, ctx: HookContext) -> list[Export]:
    """Source the file and return the variables that it sets.

    It does not see other hooks' exports, which would otherwise be copied into its own.
    """
    if not file.is_file() or not file.stat().st_size:
        return []
    environment = process_environment(ctx.loadout)
    finished = await run_process(
        shell_command(_BEFORE_AND_AFTER),
        cwd=ctx.cwd,
        env=environment | {"CLAUDE_ENV_FILE": str(file)},
        timeout=SOURCE_SECONDS,
    )
    before, _, after = finished.stdout.partition("\0\0")
    if not after:
        raise DshError(f"what it wrote to CLAUDE_ENV_FILE did not run. {finished.stderr}".strip())
    changed = set(after.split("\0")) - {*before.split("\0"), ""}
    entries = (entry.partition("=") for entry in changed)
    return [Export(name, value, environment.get(name, "")) for name, _, value in entries]


def with_exports(environment: dict[str, str], exports: Iterable[Export]) -> dict[str, str]:
    """Apply the exports. One that extended a list such as PATH extends its current value."""
    result, edge = dict(environment), os.pathsep
    for export in exports:
        value = f"{edge}{export.value}{edge}"
        if export.before and (now := result.get(export.name)):
            value = value.replace(f"{edge}{export.before}{edge}", f"{edge}{now}{edge}", 1)
        result[export.name] = value[1:-1]
    return result
