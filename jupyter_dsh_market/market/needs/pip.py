"""Installs packages into this process's environment in two steps: a plan, then exactly that plan.

Only wheels are used. To plan with a source distribution, pip would run its code, and the user has
not agreed to anything yet.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import invalidate_caches, metadata
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ...errors import DshError
from ...system.secrets import redact
from ..fetch.progress import without_model_keys
from .missing import installed_version


@dataclass(frozen=True)
class PackageChange:
    name: str
    before: str
    """The version that is installed. It is empty for a new package."""
    after: str


def plan(requirements: Sequence[str]) -> list[PackageChange]:
    """Ask pip what it would install for `requirements`. Changes to installed packages are first."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "report.json")
        _pip(["--dry-run", "--report", str(file)], requirements)
        report = json.loads(file.read_bytes())
    found = (item["metadata"] for item in report["install"])
    changes = [
        PackageChange(
            canonicalize_name(one["name"]), installed_version(one["name"]), one["version"]
        )
        for one in found
    ]
    return sorted(changes, key=lambda change: (not change.before, change.name))


def conflicts(changes: Sequence[PackageChange]) -> Iterator[str]:
    """Yield a sentence for each installed package that does not accept a version in the plan."""
    versions = {change.name: change.after for change in changes}
    for package in metadata.distributions() if any(one.before for one in changes) else ():
        if canonicalize_name(package.name or "") in versions:
            continue
        for line in package.requires or ():
            try:
                wanted = Requirement(line)
            except InvalidRequirement:
                continue
            version = versions.get(canonicalize_name(wanted.name))
            is_refused = version and not wanted.specifier.contains(version, prereleases=True)
            if is_refused and (not wanted.marker or wanted.marker.evaluate({"extra": ""})):
                yield f"This may break {package.name}, which needs {wanted.name}{wanted.specifier}."


def apply(changes: Sequence[PackageChange]) -> None:
    _pip(["--no-deps"], [f"{change.name}=={change.after}" for change in changes])
    invalidate_caches()


def _pip(options: Sequence[str], requirements: Sequence[str]) -> None:
    typed = shlex.join(requirements)
    if not find_spec("pip"):
        raise DshError(
            f"The environment {sys.prefix} has no pip.",
            f"Use the tool that manages it, as in: uv pip install {typed}",
        )
    command = [sys.executable, "-m", "pip", "install", "--no-input", "--only-binary=:all:"]
    # In an empty folder, no file of the project can be taken for pip or for a package.
    with tempfile.TemporaryDirectory() as empty:
        ended = subprocess.run(
            [*command, "--disable-pip-version-check", *options, "--", *requirements],
            cwd=empty,
            env=os.environ | without_model_keys() | {"PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    if ended.returncode:
        raise DshError(
            redact(f"pip failed: {ended.stderr.strip()[-1500:]}"),
            f"Only wheels were tried. To run pip yourself, type: %pip install {typed}",
        )
