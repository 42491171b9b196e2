"""Reads the files that are sent to the model without approval, and refuses private ones."""

from __future__ import annotations

from pathlib import Path

from ...errors import DshError
from ...formats.limits import MARKDOWN_BYTES
from ...formats.text.markdown import is_utf8, to_text
from ...formats.text.source_tree import read_bytes
from ...market.loadout.from_folders import personal_folders
from ...market.trust.secret_files import is_secret
from ..permissions.targets import real
from ..types.extension import ExtensionContext
from .passages import settings_of


def read_text(path: Path) -> str:
    if is_secret(path.as_posix()) or is_secret(real(path).as_posix()):
        raise DshError("Files of this name usually hold secrets.")
    return to_text(read_bytes(str(path), MARKDOWN_BYTES)).strip()


def with_encoding_note(ctx: ExtensionContext, path: Path, name: str, text: str) -> str:
    """Return the `text` of a file. If the file is not UTF-8, tell both the model and the user."""
    if "\ufffd" not in text or is_utf8(read_bytes(str(path), MARKDOWN_BYTES)):
        return text
    fault = f"{name} is not UTF-8, so some of its characters are read as \ufffd."
    ctx.notice_once(f"{fault} Save it as UTF-8.")
    return f"[{fault}]\n{text}"


def check_reach(ctx: ExtensionContext, path: Path) -> None:
    """Raise `DshError` unless a project's import or link may lead to `path`.

    Neither trust nor a permission rule can let it lead outside the project.
    """
    target = real(path)
    personal = personal_folders(settings_of(ctx))
    if not target.is_relative_to(ctx.loadout.project) or not personal.isdisjoint(target.parents):
        raise DshError(
            "It lies outside the project.", "Your own $DSH_HOME/AGENTS.md may import it."
        )
    decision = ctx.file_rules().on_path("Read", path)
    if decision.behavior != "allow":
        raise DshError(decision.reason)


def warn(ctx: ExtensionContext, name: str, error: DshError) -> None:
    """Tell the user, once, why the file `name` was not sent."""
    ctx.notice_once(f"{name} was not sent to the model. {error.cause} {error.remedy}".strip())
