"""Turns one Markdown file into a skill, command, subagent or rule."""

import re
from dataclasses import dataclass, replace
from typing import Any

from ...errors import DshError
from ..limits import MARKDOWN_BYTES, PROMPT_BYTES
from ..records import Rule, Skill, Subagent
from ..templates.substitution import inline_commands
from ..text.frontmatter import parse_frontmatter
from ..text.globs import check_pattern
from ..text.markdown import is_utf8, split, to_text
from ..text.paths import join
from ..text.source_tree import SourceTree
from ..text.values import count, flag, is_flag, keyword, slug, text, words
from .hooks import read_hooks

_USER_ONLY = ("disable-model-invocation", "disable_model_invocation", "disableModelInvocation")
_WHEN = ("when_to_use", "when-to-use", "whenToUse")
_IGNORED_IN_SKILLS = ("background",)
_IGNORED_IN_SUBAGENTS = (
    *("hooks", "mcpServers", "mcp-servers", "permissionMode", "memory", "isolation"),
    *("background", "is_background", "initialPrompt", "handoffs"),
)
_WRITING_TOOLS = ("Write", "Edit", "NotebookEdit")
_COPILOT_TOOLS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("read", "readFile"), ("Read",)),
    **dict.fromkeys(("search", "codebase", "usages"), ("Read", "Glob", "Grep")),
    **dict.fromkeys(("edit", "editFiles"), _WRITING_TOOLS),
    **dict.fromkeys(("execute", "shell", "bash", "runCommands", "terminalCommand"), ("Bash",)),
    "web": ("WebFetch", "WebSearch"),
    "fetch": ("WebFetch",),
    **dict.fromkeys(("todo", "todos"), ("TodoWrite",)),
    "agent": ("Agent",),
}
_NO_IMPLICIT_USE = re.compile(r"""(?mi)^[^#\n]*allow_implicit_invocation["']?:\s*["']?false""")
_FIRST_PARAGRAPH = re.compile(r"[\s#]*+((?:.++\n?)*)")


@dataclass(slots=True)
class MarkdownFile:
    """A component's file. `fields` is its frontmatter, and faults are reported to `tree`."""

    tree: SourceTree
    path: str
    fields: dict[str, Any]
    body: str
    is_yaml: bool

    @property
    def size(self) -> int:
        return len(self.body.encode())

    @property
    def description(self) -> str:
        if declared := text(self.fields.get("description")).strip():
            return declared
        paragraph = _FIRST_PARAGRAPH.match(self.body[:1536])
        return " ".join(paragraph[1].split()) if paragraph else ""

    def alias(self, name: str) -> str:
        """Return the name in the frontmatter, or "" if it is the same as `name`."""
        declared = self.fields.get("name")
        return "" if declared == name or slug(declared) == name else slug(declared)

    def text(self, *keys: str) -> str:
        return next((text(self.fields[key]).strip() for key in keys if key in self.fields), "")

    def flag(self, *keys: str, default: bool = False) -> bool:
        for key in keys:
            if (value := self.fields.get(key)) is not None and not is_flag(value):
                self.tree.warn(self.path, f"`{key}` is not true or false.", "Write one of those.")
        return flag(self.text(*keys), default)

    def report_ignored(self, keys: tuple[str, ...]) -> None:
        for key in keys:
            if self.fields.get(key) and flag(self.fields[key], default=True):
                self.tree.warn(self.path, f"`{key}` has no effect here.", "It loads without it.")


def load(tree: SourceTree, path: str) -> MarkdownFile | None:
    """Read and parse a file. If that fails, report the fault to `tree` and return None."""
    try:
        data = tree.read(path, MARKDOWN_BYTES)
        content = to_text(data)
        head, body = split(content)
        fields, is_yaml = parse_frontmatter(head) if head else ({}, True)
    except DshError as error:
        tree.fail(path, error)
        return None
    if "\ufffd" in content and not is_utf8(data):
        tree.warn(path, "Some of its characters are not valid UTF-8.", "Save it as UTF-8.")
    if not is_yaml:
        tree.warn(
            path,
            "The frontmatter is not valid YAML, so it was read key by key.",
            "Put quotes around each value that holds a colon or starts with a bracket.",
        )
    elif not content or content.isspace():
        tree.warn(path, "The file is empty.", "Write it, or remove it.")
    elif not head and re.match(r"\s*---\s*\n[\w-]+:", body):
        tree.warn(path, "The frontmatter never ends, so it is read as text.", "Close it with ---.")
    return MarkdownFile(tree, path, fields, body, is_yaml)


def skill(document: MarkdownFile, name: str) -> Skill:
    fields = document.fields
    document.report_ignored(_IGNORED_IN_SKILLS)
    hooks, faults = read_hooks(fields.get("hooks") or {}, document.tree.shown(document.path))
    document.tree.report(*faults)
    return Skill(
        name,
        document.path,
        description=f"{document.description} {document.text(*_WHEN)}".strip(),
        size=document.size,
        argument_hint=document.text("argument-hint"),
        arguments=words(fields.get("arguments")),
        model_invocable=not document.flag(*_USER_ONLY) and fields.get("type") != "flow",
        user_invocable=document.flag("user-invocable", default=True),
        allowed_tools=words(fields.get("allowed-tools")),
        disallowed_tools=words(fields.get("disallowed-tools")),
        model=_model(document),
        effort=document.text("effort"),
        fork=keyword(fields.get("context")) == "fork",
        agent=document.text("agent"),
        hooks=hooks,
        paths=_globs(document, "paths"),
        shell=document.text("shell"),
        inline_shell=inline_commands(document.body),
        alias=document.alias(name),
    )


def folder_skill(document: MarkdownFile, name: str) -> Skill:
    """Read a skill with its own folder, where a Codex policy file may hide it from the model."""
    found, tree = skill(document, name), document.tree
    policy = join(document.path.rpartition("/")[0], "agents/openai.yaml")
    try:
        if tree.kind(policy) and _NO_IMPLICIT_USE.search(to_text(tree.read(policy, PROMPT_BYTES))):
            return replace(found, model_invocable=False)
    except DshError as error:
        tree.fail(policy, error)
    return found


def command(document: MarkdownFile, name: str) -> Skill:
    return replace(skill(document, name), kind="command")


def subagent(document: MarkdownFile, name: str) -> Subagent:
    fields = document.fields
    document.report_ignored(_IGNORED_IN_SUBAGENTS)
    named = words(fields.get("tools"))
    tools = tuple(dict.fromkeys(tool for name in named for tool in _our_tool_names(name)))
    withheld = words(fields.get("disallowedTools") or fields.get("disallowed-tools"))
    return Subagent(
        name,
        document.path,
        document.description,
        document.size,
        tools=None if fields.get("tools") is None or "*" in tools else tools,
        disallowed_tools=withheld + (_WRITING_TOOLS if document.flag("readonly") else ()),
        model=_model(document),
        effort=document.text("effort"),
        skills=words(fields.get("skills")),
        max_turns=count(fields.get("maxTurns")) or None,
        alias=document.alias(name),
    )


def _our_tool_names(name: str) -> tuple[str, ...]:
    """Translate a Copilot tool name, such as `edit` or `edit/editFiles`. Others stay the same."""
    return _COPILOT_TOOLS.get(name.partition("/")[0], (name,))


def rule(document: MarkdownFile, name: str) -> Rule:
    return Rule(
        name,
        document.path,
        document.text("description"),  # a rule without one is only ever fetched by name
        document.size,
        always=document.flag("alwaysApply"),
        globs=_globs(document, "globs"),
    )


def project_rule(document: MarkdownFile, name: str) -> Rule:
    """Read a rule in `.claude/rules`, where a rule that names no `paths` always applies."""
    found = rule(document, name)
    globs = found.globs + _globs(document, "paths")
    return replace(found, globs=globs, always=document.flag("alwaysApply", default=not globs))


def _globs(document: MarkdownFile, key: str) -> tuple[str, ...]:
    kept = []
    for glob in words(document.fields.get(key), spaces=False):
        try:
            check_pattern(glob)
        except DshError as error:
            document.tree.fail(document.path, error)
        else:
            kept.append(glob)
    return tuple(kept)


def _model(document: MarkdownFile) -> str:
    """Return the model that the file asks for. Copilot lists several, and the first is used."""
    model = next(iter(words(document.fields.get("model"), spaces=False)), "")
    return "" if model == "inherit" else model
