"""The records that every dialect is read into.

Paths are POSIX and relative, so a record is the same wherever its checkout lies. Bodies stay on
disk until they are used.
"""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from typing import Any, Literal

Dialect = Literal["v1", "universal", "claude", "cursor", "kimi", "codex", "copilot", "skills"]


@dataclass(frozen=True)
class Diagnostic:
    """A fault in one file. An error loses a component or the plugin; a warning loses neither."""

    path: str
    message: str
    remedy: str = ""
    severity: Literal["error", "warning"] = "warning"


@dataclass(frozen=True)
class Hook:
    """One handler, under Claude's name for its event."""

    event: str
    type: Literal["command", "prompt", "http"] = "command"
    matcher: str = ""
    condition: str = ""
    """A permission rule that the tool call must match: the `if` key."""
    command: str = ""
    command_windows: str = ""
    args: tuple[str, ...] | None = None
    """With arguments, `command` is a program; without, a line for the shell."""
    shell: str = ""
    cwd: str | None = None
    """Relative to the plugin root. None means the working folder."""
    env: Mapping[str, str] = field(default_factory=dict)
    prompt: str = ""
    model: str = ""
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    allowed_env: tuple[str, ...] = ()
    timeout: int | float = 600
    """In seconds. A whole number stays one when it is loaded, as trust hashes its spelling."""
    background: bool = False
    rewake: bool = False
    once: bool = False
    fail_closed: bool = False
    loop_limit: int | None = None
    status_message: str = ""
    protocol: Dialect = "claude"
    """Whose variables, input and output the handler expects."""
    native_event: str = ""
    """The event as its author wrote it, where that is not Claude's name."""


@dataclass(frozen=True)
class Skill:
    """A skill, or a command, which is a skill in one file."""

    name: str
    path: str
    description: str = ""
    kind: Literal["skill", "command"] = "skill"
    size: int = 0
    """Of the body, in bytes."""
    argument_hint: str = ""
    arguments: tuple[str, ...] = ()
    model_invocable: bool = True
    user_invocable: bool = True
    allowed_tools: tuple[str, ...] = ()
    disallowed_tools: tuple[str, ...] = ()
    model: str = ""
    effort: str = ""
    fork: bool = False
    agent: str = ""
    hooks: tuple[Hook, ...] = ()
    paths: tuple[str, ...] = ()
    shell: str = ""
    inline_shell: tuple[str, ...] = ()
    """The commands that its body runs before the model sees it."""
    alias: str = ""
    """The name in its frontmatter, where that is not its folder's or file's. It answers to both."""


@dataclass(frozen=True)
class Subagent:
    name: str
    path: str
    description: str = ""
    size: int = 0
    tools: tuple[str, ...] | None = None
    """None inherits every tool."""
    disallowed_tools: tuple[str, ...] = ()
    model: str = ""
    effort: str = ""
    skills: tuple[str, ...] = ()
    max_turns: int | None = None
    alias: str = ""
    """The name in its frontmatter, where that is not its file's. It answers to both."""


@dataclass(frozen=True)
class Rule:
    name: str
    path: str
    description: str = ""
    size: int = 0
    always: bool = False
    globs: tuple[str, ...] = ()


@dataclass(frozen=True)
class McpServer:
    """A server as it was declared, with its placeholders unexpanded. Times are in seconds."""

    name: str
    transport: Literal["stdio", "http", "sse", "ws"] = "stdio"
    command: str = ""
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str = ""
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    headers_helper: str = ""
    bearer_variable: str = ""
    oauth: Mapping[str, Any] = field(default_factory=dict)
    """Any of `client_id`, `client_secret`, `callback_port`, `resource` and `scopes`."""
    startup_timeout: float | None = None
    timeout: float | None = None
    always_load: bool = False
    enabled: bool = True
    enabled_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()
    expansion: Literal["environment", "options", "root"] = "environment"
    """What fills `${NAME}`: the environment, the plugin's options (Cursor), or nothing (v1)."""
    problem: str = ""
    """Why it cannot be started as declared."""


@dataclass(frozen=True)
class LspServer:
    name: str
    command: str
    languages: Mapping[str, str]
    """File extension to language id."""
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    initialization_options: Any = None
    settings: Any = None
    workspace_folder: str = ""
    startup_timeout: float | None = None
    max_restarts: int = 3
    diagnostics: bool = True


@dataclass(frozen=True)
class Components:
    """What one root holds. Paths are relative to that root."""

    skills: tuple[Skill, ...] = ()
    commands: tuple[Skill, ...] = ()
    agents: tuple[Subagent, ...] = ()
    rules: tuple[Rule, ...] = ()
    hooks: tuple[Hook, ...] = ()
    mcp_servers: tuple[McpServer, ...] = ()
    lsp_servers: tuple[LspServer, ...] = ()
    programs: tuple[str, ...] = ()
    """The files in `bin/`."""
    system_prompt: str = ""
    prompt_files: tuple[str, ...] = ()
    """The files that `system_prompt` was read from."""
    skill_instructions: str = ""
    """Added to each of these skills when it is loaded."""
    start_skill: str = ""
    """Loaded when a session starts."""


@dataclass(frozen=True)
class Option:
    """A value that the user supplies: Claude's `userConfig`, Cursor's `variables`."""

    name: str
    type: Literal["string", "number", "boolean", "directory", "file"] = "string"
    title: str = ""
    description: str = ""
    sensitive: bool = False
    required: bool = False
    default: Any = None
    multiple: bool = False
    minimum: float | None = None
    maximum: float | None = None


@dataclass(frozen=True)
class Remote:
    """Where an entry lies when it is not in its source. `owner/repo` is already a URL here."""

    kind: Literal["git", "archive", "npm"]
    url: str = ""
    """The repository, the archive, or the npm registry."""
    path: str = ""
    ref: str = ""
    """A git branch or tag, or an npm version."""
    digest: str = ""
    """A git commit, or an archive's SHA-256."""
    package: str = ""


@dataclass(frozen=True)
class Dependency:
    name: str
    version: str = ""
    source: str = ""


@dataclass(frozen=True)
class Plugin:
    """One entry of a source."""

    name: str
    namespace: str
    """The first part of its components' names: the manifest's name, where there is one."""
    path: str = ""
    """Its root, from the root of what was read."""
    dialect: Dialect = "claude"
    title: str = ""
    description: str = ""
    version: str = ""
    author: str = ""
    homepage: str = ""
    license: str = ""
    category: str = ""
    keywords: tuple[str, ...] = ()
    components: Components | None = None
    """None for a remote entry that has not been fetched."""
    remote: Remote | None = None
    entry: Mapping[str, Any] = field(default_factory=dict)
    """What its marketplace entry says that is needed to read the plugin again without it."""
    options: tuple[Option, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    enabled_by_default: bool = True
    installable: bool = True
    diagnostics: tuple[Diagnostic, ...] = ()


@dataclass(frozen=True)
class Catalog:
    """Everything that one source offers."""

    name: str
    """The marketplace's name, else the manifest's, else empty."""
    description: str = ""
    plugins: tuple[Plugin, ...] = ()
    renames: Mapping[str, str | None] = field(default_factory=dict)
    diagnostics: tuple[Diagnostic, ...] = ()


def without_defaults(value: Any) -> Any:
    """Turn records into JSON values, leaving out each field that equals its default.

    Trust grants store a hash of this form, so a new field with a default leaves them valid.
    To save and load records, use `msgspec.to_builtins` and `msgspec.convert`.
    """
    if isinstance(value, tuple | list):
        return [without_defaults(item) for item in value]
    if not is_dataclass(value):
        return value
    return {
        each.name: without_defaults(item)
        for each in fields(value)
        if (item := getattr(value, each.name))
        != (each.default if each.default_factory is MISSING else each.default_factory())
    }
