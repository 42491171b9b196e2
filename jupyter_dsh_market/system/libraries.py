"""Checks that the libraries which this package needs are installed, in versions that it can use."""

from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec

from ..errors import DshError

PACKAGE = "jupyter-dsh-market"


def require_extra(extra: str, module: str, subject: str) -> None:
    """Raise `DshError` unless `module` is there. The sentence about it starts with `subject`.

    pip finds the extra's libraries in the installed package, so no index has to list it.
    """
    if find_spec(module) is None:
        raise DshError(
            f"{subject} needs the `{extra}` extra, which is not installed.",
            f'Run: %pip install "{PACKAGE}[{extra}]"',
        )


def unmet_requirements() -> Iterator[tuple[str, str, str]]:
    """Yield the name, the usable versions and the installed one, or "", of each unmet need."""
    from packaging.requirements import Requirement

    ours = next(iter(metadata.distributions(name=PACKAGE)), None)  # A bare clone has none.
    for requirement in map(Requirement, (ours and ours.requires) or ()):
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        installed = next(
            (each.version for each in metadata.distributions(name=requirement.name)), ""
        )
        if not (installed and requirement.specifier.contains(installed, prereleases=True)):
            yield requirement.name, str(requirement.specifier), installed
