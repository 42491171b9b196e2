"""Says where the results of `eval` are kept, and keeps the last one of each installed plugin."""

import logging
from pathlib import Path

import msgspec

from ...config import store_root
from ...errors import DshError
from ...formats.text.values import slug
from ...system.files import JsonFile
from ...system.hashing import hash_text
from ..results import LastEvaluation

log = logging.getLogger(__name__)


def results_folder(key: str) -> Path:
    return store_root() / "evaluations" / f"{slug(Path(key).name)[:48]}-{hash_text(key)[:8]}"


def note_evaluation(id: str, summary: LastEvaluation) -> None:
    with _summary_file(id).edit() as saved:
        saved["last"] = summary


def last_evaluation(id: str) -> LastEvaluation | None:
    """Return None if there is none. A damaged file must not hide the rest of the plugin's page."""
    try:
        last = _summary_file(id).read().get("last")
        return msgspec.convert(last, LastEvaluation) if last else None
    except (DshError, msgspec.ValidationError) as error:
        log.warning("The last evaluation of %s could not be read: %s", id, error)
        return None


def _summary_file(id: str) -> JsonFile:
    return JsonFile(results_folder(id) / "summary.json")
