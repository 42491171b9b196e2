"""Reads an author's test prompts, which should or should not bring up a skill."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import DshError
from ...formats.limits import MANIFEST_BYTES
from ...formats.text.markdown import to_text
from ...formats.text.source_tree import read_bytes
from ...formats.text.values import flag, is_flag, listed, table, text, texts

_LISTS = {"should_trigger": True, "should_not_trigger": False}
_SHAPE = (
    "Write YAML or JSON with `skill`, `should_trigger` and `should_not_trigger`, the last two "
    'being lists of prompts; or a list of {"query": "…", "should_trigger": true}.'
)


@dataclass(frozen=True)
class Trigger:
    skill: str
    prompt: str
    expected: bool


def read_triggers(path: Path, skill: str = "") -> list[Trigger]:
    """Read `path`. A prompt that names no skill tests `skill`, or the one that has the file."""
    holder = next((each.name for each in path.parents if (each / "SKILL.md").is_file()), "")
    try:
        triggers = [found for item in listed(_parse(path)) for found in _triggers(item)]
    except DshError as error:
        raise DshError(f"{path}: {error.cause}", error.remedy) from error
    if not triggers:
        raise DshError(f"{path} holds no prompts.", _SHAPE)
    if not (skill or holder or all(trigger.skill for trigger in triggers)):
        raise DshError(f"{path} does not say which skill it tests.", "Add `--skill NAME`.")
    return [Trigger(each.skill or skill or holder, each.prompt, each.expected) for each in triggers]


def _parse(path: Path) -> Any:
    import yaml

    content = to_text(read_bytes(str(path), MANIFEST_BYTES), exact=True)
    suffix = path.suffix.lower()
    try:
        if suffix == ".jsonl":
            return [json.loads(line) for line in content.split("\n") if line.strip()]
        return json.loads(content) if suffix == ".json" else yaml.load(content, yaml.BaseLoader)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise DshError(f"It does not parse: {error}", _SHAPE) from error


def _triggers(item: Any) -> Iterator[Trigger]:
    fields = {key.lower().replace("-", "_"): value for key, value in table(item).items()}
    skill = text(fields.get("skill") or fields.get("skill_name"))
    if prompt := text(fields.get("query") or fields.get("prompt")):
        if not is_flag(fields.get("should_trigger")):
            raise DshError(f"`should_trigger` is not true or false for {prompt!r}.", _SHAPE)
        yield Trigger(skill, prompt, flag(fields["should_trigger"]))
        return
    if not fields.keys() & _LISTS.keys():
        raise DshError("An entry has no prompts.", _SHAPE)
    if misspelt := [key for key in fields if key.startswith("should") and key not in _LISTS]:
        raise DshError(f"`{misspelt[0]}` is not a key of this file.", _SHAPE)
    for key, expected in _LISTS.items():
        for prompt in texts(fields.get(key) or None):
            if not prompt:
                raise DshError(f"A prompt under `{key}` is not text.", "Put it in quotes.")
            yield Trigger(skill, prompt, expected)
