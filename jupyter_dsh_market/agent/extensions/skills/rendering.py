"""Turns a skill's file into the text that the model reads."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ....formats.records import Skill
from ....formats.templates.substitution import Substitution
from ....formats.text.markdown import read_body
from ....market.loadout.loadout import Active
from ....market.loadout.variables import plugin_variables, skill_variables


def file_of(active: Active[Any]) -> Path:
    path: str = active.component.path
    return active.origin.root / path


def text_variables(active: Active[Any], project: Path) -> dict[str, str]:
    paths = plugin_variables(active.origin, project, sensitive=False)
    return paths | skill_variables(file_of(active))


def substitution_for(
    active: Active[Skill], variables: Mapping[str, str], arguments: str
) -> Substitution:
    return Substitution(active.component, read_body(file_of(active)), variables, arguments.strip())


def assemble(substitution: Substitution, outputs: Iterable[str] | None = None) -> str:
    """Return the body with `outputs` in place of its commands, or with the commands as written."""
    remaining = iter(
        outputs if outputs is not None else map("!`{}`".format, substitution.commands())
    )
    texts = (
        next(remaining)
        if piece.kind == "command"
        else substitution.text(piece.text, piece.language)
        for piece in substitution.pieces
    )
    return "".join(texts).strip() + substitution.trailer()


def plain_text(active: Active[Any], variables: Mapping[str, str]) -> str:
    """Return the body of a subagent or a rule, which takes no arguments and runs nothing."""
    body = read_body(file_of(active))
    return Substitution(Skill(active.name, ""), body, variables).text(body).strip()
