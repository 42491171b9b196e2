"""Reads a case of `claude plugin eval`: a folder with `prompt.md`, `case.yaml` or both."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...errors import DshError
from ..limits import MANIFEST_BYTES
from ..text.frontmatter import parse_frontmatter
from ..text.markdown import read_document, to_text
from ..text.paths import confine, normalise
from ..text.source_tree import read_bytes
from ..text.values import count, flag, keyword, listed, number, seconds, table, text, texts
from .cases import (
    DEFAULT_REQUESTS,
    DEFAULT_RUNS,
    DEFAULT_SECONDS,
    Case,
    Check,
    Exists,
    Matches,
    Target,
    Test,
    ToolOrder,
    ToolUsed,
    Worded,
    checked_pattern,
    place_files,
)

CASE_FILES = ("prompt.md", "case.yaml")


def plugin_case(name: str, place: Path, folder: Path) -> Case:
    """Read the case in `place`, which belongs to the plugin or skill in `folder`."""

    def inside(relative: str) -> Path:
        path = confine(folder, f"{place.relative_to(folder).as_posix()}/{relative}")
        if not path.exists():
            raise DshError(f"Its file {relative} does not exist.")
        return path

    fields = _read_yaml(inside("case.yaml")) if (place / "case.yaml").exists() else {}
    fields |= table(fields.get("execution"))
    if (place / "prompt.md").exists():
        head, body = read_document(inside("prompt.md"), exact=True)
        fields |= head | ({"prompt": body} if body.strip() else {})
    context = table(fields.get("context"))
    if context.get("history_file"):
        raise DshError("A case that continues a conversation (`history_file`) is not supported.")
    graders = list(map(table, listed(fields.get("graders"))))
    for path in sorted(place.glob("graders/*.md")):
        head, body = read_document(inside(f"graders/{path.name}"), exact=True)
        graders.append({"name": path.stem, "body": body.strip(), **head})
    scaffold = text(context.get("scaffold_script"))
    added = map(inside, texts(context.get("add_dirs")))
    return Case(
        name,
        text(fields.get("prompt")).strip(),
        tuple(map(_check, graders)),
        folder,
        text(fields.get("expected_outcome")),
        place_files(((path.name, path) for path in added), folder),
        inside(scaffold) if scaffold else None,
        runs=count(fields.get("runs")) or DEFAULT_RUNS,
        max_requests=count(fields.get("max_turns")) or DEFAULT_REQUESTS,
        seconds=seconds(fields.get("timeout_seconds")) or DEFAULT_SECONDS,
    )


def _read_yaml(path: Path) -> dict[str, Any]:
    source = to_text(read_bytes(str(path), MANIFEST_BYTES), exact=True)
    fields, is_valid = parse_frontmatter(source)
    if not is_valid:
        raise DshError(f"Its {path.name} is not a valid YAML mapping.")
    return fields


def _check(grader: Mapping[str, Any]) -> Check:
    test, arm = _test(grader), keyword(grader.get("arm"))
    needs_skill = isinstance(test, ToolUsed) and test.tool == "Skill" and arm != "both"
    weight = number(grader.get("weight", 1))
    if weight is None or weight < 0:
        raise DshError("The weight of a grader is not a number of zero or more.")
    name = text(grader.get("name") or grader.get("type"))
    return Check(name, test, 0 if needs_skill or arm == "with-only" else weight)


def _test(grader: Mapping[str, Any]) -> Test:
    match kind := keyword(grader.get("type")):
        case "llm" if criteria := text(grader.get("criteria") or grader.get("body")):
            return Worded(criteria, _target(grader.get("focus")))
        case "regex":
            source = text(grader.get("pattern") or grader.get("body"))
            pattern = checked_pattern(source, text(grader.get("flags")))
            return Matches(pattern, _target(grader.get("target")), *_bounds(grader.get("match")))
        case "file_exists" if path := normalise(text(grader.get("path"))):
            return Exists(path, flag(grader.get("exists"), default=True), only_new=True)
        case "tool_used":
            return _tool_used(grader)
        case "tool_order":
            return ToolOrder(_tool_used(grader.get("before")), _tool_used(grader.get("after")))
    raise DshError(f"A grader of the type `{kind}` is not supported, or lacks a field.")


def _tool_used(value: Any) -> ToolUsed:
    fields = table(value)
    tool, pattern = text(value) or text(fields.get("tool")), text(fields.get("input_match"))
    if not tool:
        raise DshError("One of its graders names no tool.")
    least, most = count(fields.get("min")), count(fields.get("max"))
    least = int(most != 0) if least is None else least
    tool = "Agent" if tool == "Task" else tool
    return ToolUsed(tool, pattern and checked_pattern(pattern), least, most)


def _bounds(value: Any) -> tuple[int, int | None]:
    match keyword(value).split(":"):
        case ["" | "contains"]:
            return 1, None
        case ["not_contains"]:
            return 0, 0
        case ["count", times] if (exactly := count(times)) is not None:
            return exactly, exactly
    raise DshError(f"`match: {text(value)}` is not contains, not_contains or count:N.")


def _target(value: Any) -> Target:
    if path := normalise(text(table(value).get("path"))):
        return Target("file", path)
    for kind in ("last_message", "trace", "files"):
        if kind == keyword(value or "last_message"):
            return Target(kind)
    raise DshError(f"A grader that looks at `{value}` is not supported.")
