import os

import pytest

from tests.support.internals.formats import Dependency, Option, Rule, read_plugin
from tests.support.repositories import skill, write_tree

CLAUDE = ".claude-plugin/plugin.json"
CURSOR = ".cursor-plugin/plugin.json"
CODEX = ".codex-plugin/plugin.json"
HOOKS = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "claude"}]}]}}
CURSOR_HOOKS = {"version": 1, "hooks": {"stop": [{"command": "cursor"}]}}
LAYOUT = {
    "skills/a/SKILL.md": skill("a", "A"),
    "more/b/SKILL.md": skill("b", "B"),
    "commands/c.md": "C",
    "other/d.md": "D",
    "rules/r.mdc": "---\nglobs: a/*.py, b/*.py\nalwaysApply: true\n---\nR",
}


def names(components):
    return [component.name for component in components]


@pytest.mark.parametrize(
    ("path", "dialect"),
    [
        (".plugin/plugin.json", "universal"),
        (CLAUDE, "claude"),
        ("plugin.json", "claude"),
        (CURSOR, "cursor"),
        ("kimi.plugin.json", "kimi"),
        (".kimi-plugin/plugin.json", "kimi"),
        (CODEX, "codex"),
        (".github/plugin/plugin.json", "copilot"),
    ],
)
def test_a_manifest_of_each_dialect_is_found(plugin_of, path, dialect):
    plugin = plugin_of({path: {"name": "p", "skills": "./skills/", "author": "Acme"}} | LAYOUT)
    assert (plugin.name, plugin.dialect, plugin.author) == ("p", dialect, "Acme")
    assert (names(plugin.components.skills), plugin.diagnostics) == (["a"], ())


def test_several_dialects_yield_each_component_once(plugin_of):
    server = {"docs": {"url": "https://example.com"}}
    plugin = plugin_of(
        LAYOUT
        | {
            ".plugin/plugin.json": {"name": "first"},
            CLAUDE: {"name": "second", "hooks": "./hooks/hooks.json"},
            CURSOR: {
                "name": "third",
                "hooks": CURSOR_HOOKS,
                "mcpServers": {"twin": server["docs"]},
            },
            CODEX: {"name": "fourth", "interface": {"displayName": "Fourth"}},
            "kimi.plugin.json": {"name": "fifth", "sessionStart": {"skill": "a"}},
            "hooks/hooks.json": HOOKS,
            ".mcp.json": server,
        }
    )
    found = plugin.components
    assert (plugin.name, plugin.title, found.start_skill) == ("first", "Fourth", "")
    assert [hook.command for hook in found.hooks] == ["claude"]
    assert names(found.skills + found.commands + found.mcp_servers) == ["a", "c", "docs"]
    assert found.rules == (Rule("r", "rules/r.mdc", "", 1, True, ("a/*.py", "b/*.py")),)


def test_claudes_hooks_win_when_cursors_hold_the_default_path(plugin_of):
    files = {CLAUDE: {"name": "p", "hooks": HOOKS}, "hooks/hooks.json": CURSOR_HOOKS}
    assert [hook.command for hook in plugin_of(files).components.hooks] == ["claude"]


def test_an_empty_hooks_object_switches_off_codexs_default_file(plugin_of):
    files = {CODEX: {"name": "p", "hooks": {}}, "hooks/hooks.json": HOOKS}
    assert plugin_of(files).components.hooks == ()


@pytest.mark.parametrize(
    ("path", "keys", "expected"),
    [
        (CLAUDE, {}, ["a", "c"]),
        (CLAUDE, {"skills": ["./skills", "skills/"] * 1000}, ["a", "c"]),
        (CLAUDE, {"skills": "more", "commands": ["./other/d.md"]}, ["a", "b", "d"]),
        (CLAUDE, {"skills": ["./more/b/SKILL.md"], "commands": []}, ["a", "b"]),
        (CLAUDE, {"commands": {"d": {"source": ".\\other\\d.md"}}}, ["a", "d"]),
        (CURSOR, {}, ["a", "c", "r"]),
        (CURSOR, {"skills": "mo*/*", "commands": "other/**/*.md"}, ["b", "d", "r"]),
        (".plugin/plugin.json", {"skills": {"paths": ["./more"]}}, ["b", "c", "r"]),
        ("kimi.plugin.json", {}, []),
    ],
)
def test_a_manifest_path_adds_or_replaces_as_its_dialect_says(plugin_of, path, keys, expected):
    found = plugin_of({path: {"name": "p", **keys}} | LAYOUT).components
    assert names(found.skills + found.commands + found.rules) == expected


def test_category_folders_are_scanned_unless_the_manifest_picks_from_them(plugin_of):
    folders = ["skills/new/a", "skills/new/a/upstream", "skills/old/b", "skills/node_modules/c"]
    files = {f"{folder}/SKILL.md": "Body" for folder in folders}
    assert names(plugin_of(files | {CLAUDE: {"name": "p"}}).components.skills) == ["a", "b"]
    picked = {CLAUDE: {"name": "p", "skills": ["./skills/new/a"]}}
    assert names(plugin_of(files | picked).components.skills) == ["a"]


def test_two_skills_of_one_name_are_told_apart_or_reported(plugin_of):
    texts = {"x": skill("a", "One"), "y": skill("y-a", "Two"), "z": skill("a", "Three")}
    plugin = plugin_of({f"skills/{folder}/a/SKILL.md": text for folder, text in texts.items()})
    assert names(plugin.components.skills) == ["a", "y-a"]
    assert [fault.path for fault in plugin.diagnostics] == ["skills/z/a/SKILL.md"]


def test_a_skill_at_the_root_makes_a_plugin_of_one_skill(plugin_of):
    plugin = plugin_of({CLAUDE: {"name": "p"}, "SKILL.md": "Body", "bin/tool": "#!/bin/sh"})
    assert (names(plugin.components.skills), plugin.components.programs) == (["p"], ("tool",))


def test_kimis_prompt_fields_and_hooks_are_read(plugin_of):
    manifest = {
        "name": "p",
        "systemPrompt": "One",
        "systemPromptPath": "./SYSTEM.md",
        "skillInstructions": "x" * 40_000,
        "sessionStart": {"skill": "a"},
        "hooks": [{"event": "Stop", "command": "x"}, {"event": "PreToolUse", "command": "y"}],
    }
    plugin = plugin_of({"kimi.plugin.json": manifest, "SYSTEM.md": "Two\n"})
    found = plugin.components
    assert (found.system_prompt, found.start_skill) == ("One\n\nTwo", "a")
    assert [hook.protocol for hook in found.hooks] == ["kimi", "kimi"]
    assert found.skill_instructions == ""
    assert "limit of 32 kB" in plugin.diagnostics[0].message


def test_options_and_dependencies_are_read(plugin_of):
    manifest = {
        "name": "p",
        "userConfig": {"rows": {"type": "number", "min": 1, "default": 5, "required": True}},
        "dependencies": ["a", {"name": "b", "version": "^2", "marketplace": "m"}],
    }
    schema = {"properties": {"API_KEY": {"type": "string"}, "HOST": {}}, "required": ["HOST"]}
    plugin = plugin_of({CLAUDE: manifest, CURSOR: {"name": "p", "variables": schema}})
    assert plugin.options == (
        Option("API_KEY", sensitive=True),
        Option("HOST", required=True),
        Option("rows", "number", required=True, default=5, minimum=1),
    )
    assert plugin.dependencies == (Dependency("a"), Dependency("b", "^2", "m"))


@pytest.mark.parametrize(
    ("keys", "files", "message"),
    [
        ({"commands": "./gone"}, {}, "names './gone', which does not exist"),
        ({"commands": "a/" * 500_000}, {}, "limit of 1,024 characters"),
        ({"agents": [3]}, {}, "not a path"),
        ({"version": 2}, {}, "`version` is not text"),
        ({"apps": "./.app.json"}, {}, "hosted by OpenAI"),
        ({}, {"output-styles/a.md": ""}, "Output styles"),
        ({}, {"hooks/hooks.json": "{"}, "not valid JSON"),
        ({}, {".mcp.json": '{"a": "\\ud800"}'}, "not valid JSON"),
        ({}, {".lsp.json": "[" * 500 + "]" * 500}, "limit of 32 levels"),
        ({}, {".mcp.json": " " * 10_000_001}, "limit of 10 MB"),
        ({}, {"skills/1/2/3/4/5/6/7/8/9/SKILL.md": ""}, "limit of 8 levels"),
    ],
)
def test_a_fault_is_a_diagnostic_and_the_rest_loads(plugin_of, keys, files, message):
    plugin = plugin_of({CLAUDE: {"name": "p", **keys}} | LAYOUT | files)
    (fault,) = plugin.diagnostics
    assert message in fault.message
    assert fault.remedy
    assert (plugin.installable, names(plugin.components.skills)) == (True, ["a"])


def test_a_plugin_whose_only_manifest_is_broken_is_not_installable(plugin_of):
    plugin = plugin_of({CLAUDE: '{\n"name": }'} | LAYOUT)
    assert (plugin.installable, plugin.components.skills) == (False, ())
    assert "line 2" in plugin.diagnostics[0].message


@pytest.mark.parametrize(
    "path", ["../secret", "skills/../../secret", "/etc", "C:\\x", "..\\secret"]
)
def test_a_path_that_leaves_the_plugin_is_refused(plugin_of, path):
    plugin = plugin_of({CLAUDE: {"name": "p", "skills": path}, "../secret/SKILL.md": "Secret"})
    assert plugin.components.skills == ()
    assert "outside its root" in plugin.diagnostics[0].message


@pytest.mark.parametrize(
    "links",
    [
        {"skills": "../secret"},
        {"skills/a": "../../secret/a"},
        {"skills/a/SKILL.md": "../../../secret/a/SKILL.md"},
        {"commands/a.md": "../../secret/a/SKILL.md"},
        {"hooks": "../secret"},
        {"skills/a": "../hop", "hop": "../secret/a"},
    ],
)
def test_a_link_that_leaves_the_source_is_refused(plugin_of, links):
    secrets = {"../secret/a/SKILL.md": "Secret", "../secret/hooks.json": HOOKS}
    plugin = plugin_of({CLAUDE: {"name": "p"}} | secrets, links)
    assert not any(vars(plugin.components).values())
    assert [(fault.path, fault.severity) for fault in plugin.diagnostics] == [
        (next(iter(links)), "error")
    ]


def test_links_that_loop_or_dangle_do_not_stop_the_scan(plugin_of):
    loops = {f"skills/loop{number}": "." for number in range(30)}
    plugin = plugin_of(LAYOUT, loops | {"skills/up": "..", "skills/self": "self"})
    assert names(plugin.components.skills) == ["a"]
    assert [fault.path for fault in plugin.diagnostics] == ["skills/self"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_never_opened(plugin_of, tmp_path):
    (tmp_path / "source 0/commands").mkdir(parents=True)
    os.mkfifo(tmp_path / "source 0/commands/pipe.md")
    assert names(plugin_of(LAYOUT).components.commands) == ["c"]


@pytest.mark.parametrize(("levels", "names"), [(8, ["deep"]), (9, [])])
def test_skills_are_found_down_to_the_limit_and_no_further(tmp_path, levels, names):
    path = "/".join(["skills", *"x" * (levels - 1), "deep/SKILL.md"])
    plugin = read_plugin(write_tree(tmp_path, {path: skill("deep", "Does it.")}), "p", {})
    assert [one.name for one in plugin.components.skills] == names
    assert any("limit of 8 levels" in fault.message for fault in plugin.diagnostics) == (not names)


@pytest.mark.parametrize(
    ("declared", "file", "warned"),
    [({}, "GEMINI.md", True), ({"contextFileName": "USE.md"}, "USE.md", True), ({}, "a.md", False)],
)
def test_a_gemini_context_file_beside_another_manifest_is_reported(
    plugin_of, declared, file, warned
):
    manifest = {"mcpServers": {"local": {"command": "node"}}, **declared}
    plugin = plugin_of({CLAUDE: {"name": "p"}, "gemini-extension.json": manifest, file: "Hello."})
    reports = [f"`{file}` is not read" in fault.message for fault in plugin.diagnostics]
    assert reports == [True] * warned


def test_a_gemini_extension_gives_its_servers_settings_and_context_file(plugin_of):
    local = {"command": "node", "args": ["${extensionPath}${/}a.js"], "env": {"A": "$B"}}
    manifest = {
        "name": "gem",
        "settings": [{"name": "Key", "envVar": "GEM_KEY", "sensitive": True}],
        "mcpServers": {
            "local": {**local, "excludeTools": ["drop"]},
            "events": {"url": "https://example.com/sse"},
            "stream": {"httpUrl": "https://example.com/mcp"},
        },
    }
    files = {"gemini-extension.json": manifest, "GEMINI.md": "Be brief.", "commands/a.toml": ""}
    plugin = plugin_of(files)
    servers = plugin.components.mcp_servers
    assert (plugin.name, plugin.components.system_prompt) == ("fallback", "Be brief.")
    assert plugin.namespace == "fallback"
    assert [server.transport for server in servers] == ["stdio", "sse", "http"]
    assert servers[0].args == ("${CLAUDE_PLUGIN_ROOT}/a.js",)
    assert servers[0].env == {"GEM_KEY": "${user_config.GEM_KEY:-}", "A": "${B}"}
    assert (servers[0].disabled_tools, plugin.options[0].sensitive) == (("drop",), True)
    assert ["TOML" in fault.message for fault in plugin.diagnostics] == [True]
    beside = plugin_of(files | {CLAUDE: {"name": "p"}}).components
    assert (beside.mcp_servers, beside.system_prompt) == (servers, "")
    both = plugin_of(files | {CLAUDE: {"name": "p"}, ".mcp.json": {"mcpServers": {"own": local}}})
    assert ([server.name for server in both.components.mcp_servers], both.options) == (["own"], ())
