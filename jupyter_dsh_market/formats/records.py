"""The records that every dialect is read into.

Paths are POSIX and relative, so a record is the same wherever its checkout is. The text of a skill
or rule stays on disk until it is used.
"""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from typing import Any, Literal

Severity = Literal["error", "warning"]
Dialect = Literal[
    "v1", "universal", "claude", "cursor", "kimi", "codex", "copilot", "gemini", "skills"
]


@dataclass(frozen=True)
class Diagnostic:
    """A fault in one file. An error means that a component or the whole plugin did not load."""

    path: str
    message: str
    remedy: str = ""
    severity: Severity = "warning"

    def __str__(self) -> str:
        return f"{self.path}: {self.message} {self.remedy}".strip()


@dataclass(frozen=True)
class Hook:
    """One hook handler. Every dialect's events are translated to Claude Code's names."""

    event: str
    type: Literal["command", "prompt", "http"] = "command"
    matcher: str = ""
    condition: str = ""
    """The tool call must match this permission rule, which is the `if` key."""
    command: str = ""
    command_windows: str = ""
    args: tuple[str, ...] | None = None
    """With arguments, `command` is a program. With None, it is a line for the shell."""
    shell: str = ""
    cwd: str | None = None
    """The folder is relative to the plugin root. None means the working folder."""
    env: Mapping[str, str] = field(default_factory=dict)
    prompt: str = ""
    model: str = ""
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    allowed_env: tuple[str, ...] = ()
    timeout: int | float = 600
    """Seconds. An int must stay an int when it is loaded, because trust grants hash the JSON."""
    background: bool = False
    rewake: bool = False
    once: bool = False
    fail_closed: bool = False
    loop_limit: int | None = None
    status_message: str = ""
    protocol: Dialect = "claude"
    """The handler expects the variables, input and output of this dialect."""
    native_event: str = ""
    """The name that the author gave the event, if that is not Claude's name for it."""


@dataclass(frozen=True)
class Skill:
    """A skill, or a command. A command is a skill that consists of one file."""

    name: str
    path: str
    description: str = ""
    kind: Literal["skill", "command"] = "skill"
    size: int = 0
    """The size of the body, in bytes."""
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
    """The name in its frontmatter, if that differs from its file's or folder's. Both work."""


@dataclass(frozen=True)
class Subagent:
    """An agent definition that the model can delegate a task to."""

    name: str
    path: str
    description: str = ""
    size: int = 0
    tools: tuple[str, ...] | None = None
    """With None, the subagent has every tool of its parent."""
    disallowed_tools: tuple[str, ...] = ()
    model: str = ""
    effort: str = ""
    skills: tuple[str, ...] = ()
    max_turns: int | None = None
    alias: str = ""
    """The name in its frontmatter, if that differs from its file's. Both names work."""


@dataclass(frozen=True)
class Rule:
    """Instructions that apply always, to the files that match `globs`, or on request."""

    name: str
    path: str
    description: str = ""
    size: int = 0
    always: bool = False
    globs: tuple[str, ...] = ()


@dataclass(frozen=True)
class McpServer:
    """An MCP server as it was declared, with its placeholders unfilled. Times are in seconds."""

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
    """It may hold `client_id`, `client_secret`, `callback_port`, `resource` and `scopes`."""
    startup_timeout: float | None = None
    timeout: float | None = None
    always_load: bool = False
    enabled: bool = True
    enabled_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()
    expansion: Literal["environment", "options", "root"] = "environment"
    """What fills `${NAME}`: the environment, the plugin's options (Cursor), or nothing (v1)."""
    problem: str = ""
    """The reason why it cannot start as it is declared. It is empty if there is none."""
    bundle: str = ""
    """The URL or path of the MCP bundle that holds the server and says how to start it."""
    is_gemini: bool = False
    """Whether a Gemini manifest declares it."""


@dataclass(frozen=True)
class LspServer:
    """A language server as it was declared, with its placeholders unfilled."""

    name: str
    command: str
    languages: Mapping[str, str]
    """Maps each file extension to a language id."""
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
    """The components of one plugin or folder. Their paths are relative to its root."""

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
    """This text is added to each of these skills when it is loaded."""
    start_skill: str = ""
    """The name of the skill that is loaded when a session starts."""
    npm_packages: tuple[str, ...] = ()
    """The npm packages that the plugin depends on directly. Its lock file pins them."""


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
    """The place to fetch a plugin from, when its marketplace only links to it."""

    kind: Literal["git", "archive", "npm"]
    url: str = ""
    """The repository, the archive, or the npm registry."""
    path: str = ""
    ref: str = ""
    """A git branch or tag, or an npm version."""
    hash: str = ""
    """A git commit, or an archive's SHA-256."""
    package: str = ""


@dataclass(frozen=True)
class Dependency:
    """Another plugin that a plugin needs. An empty `source` means the plugin's own."""

    name: str
    version: str = ""
    source: str = ""


@dataclass(frozen=True)
class Plugin:
    """One plugin that a source offers."""

    name: str
    namespace: str
    """The first part of its components' names: the manifest's name, where there is one."""
    path: str = ""
    """The plugin's folder, relative to the root of its source."""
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
    """This is None for a remote entry that has not been fetched."""
    remote: Remote | None = None
    entry: Mapping[str, Any] = field(default_factory=dict)
    """The keys of its marketplace entry that are needed to read the plugin again."""
    options: tuple[Option, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    enabled_by_default: bool = True
    installable: bool = True
    diagnostics: tuple[Diagnostic, ...] = ()


@dataclass(frozen=True)
class Catalog:
    """Everything that one source offers."""

    name: str
    """The marketplace's name, or else the name in the plugin's manifest. It may be empty."""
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
