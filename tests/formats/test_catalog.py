import json
from dataclasses import replace

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_dsh_market import DshError
from tests.support.internals.formats import Catalog, Remote, confine, read_plugin, without_defaults
from tests.support.repositories import marketplace, skill

CLAUDE = ".claude-plugin/marketplace.json"
MANIFEST = ".claude-plugin/plugin.json"
SHA = "ab" * 20
GITHUB = "https://github.com/acme/tools"


def listing(*entries, path=CLAUDE, **keys):
    return {path: {"name": "market", "plugins": list(entries), **keys}}


def skills_of(plugin):
    return [one.name for one in plugin.components.skills]


@pytest.mark.parametrize(
    ("source", "remote"),
    [
        (GITHUB, Remote("git", GITHUB)),
        (f"{GITHUB}/tree/v1/sub", Remote("git", GITHUB, "sub", "v1")),
        (f"{GITHUB}/releases/tag/v1", Remote("git", GITHUB, ref="v1")),
        (f"{GITHUB}/commit/{SHA}", Remote("git", GITHUB, hash=SHA)),
        ("https://example.com/p.zip", Remote("archive", "https://example.com/p.zip")),
        (
            {"source": "url", "url": "git@example.com:a/b", "ref": "main", "sha": SHA.upper()},
            Remote("git", "git@example.com:a/b", ref="main", hash=SHA),
        ),
        (
            {"source": "git-subdir", "url": "acme/tools", "path": "./p/"},
            Remote("git", f"{GITHUB}.git", "p"),
        ),
        (
            {"source": "github", "repo": "acme/tools", "path": "p"},
            Remote("git", f"{GITHUB}.git", "p"),
        ),
        (
            {"source": "npm", "package": "@acme/p", "version": "^1"},
            Remote("npm", ref="^1", package="@acme/p"),
        ),
        (
            {"source": "archive", "url": "https://example.com/p", "sha256": "c" * 64},
            Remote("archive", "https://example.com/p", hash="c" * 64),
        ),
    ],
)
def test_each_remote_form_is_installable(plugin_of, source, remote):
    plugin = plugin_of(listing({"name": "p", "source": source, "description": "Far"}))
    assert (plugin.remote, plugin.installable, plugin.components) == (remote, True, None)
    assert plugin.description == "Far"


@pytest.mark.parametrize(
    ("path", "keys", "source"),
    [
        (CLAUDE, {}, "./plugins/p/"),
        (CLAUDE, {}, "plugins/p"),
        (CLAUDE, {"metadata": {"pluginRoot": "./plugins"}}, "p"),
        (CLAUDE, {"metadata": {"pluginRoot": "./plugins"}}, "./plugins/p"),
        (".agents/plugins/marketplace.json", {}, {"source": "local", "path": "./plugins/p"}),
        (".agents/plugins/marketplace.json", {}, {"path": "./plugins/p"}),
        (".agents/plugins/marketplace.json", {}, {"source": "url", "url": "./plugins/p"}),
        (".cursor-plugin/marketplace.json", {"metadata": {"pluginRoot": "plugins"}}, "./p"),
        (".kimi-plugin/marketplace.json", {}, "./plugins/p"),
        (".kimi-plugin/marketplace.json", {}, "../plugins/p"),
        ("plugins/marketplace.json", {}, "./p"),
        ("marketplace.json", {}, "./plugins/p"),
        (".plugin/marketplace.json", {}, "./plugins/p"),
        (".github/plugin/marketplace.json", {}, "plugins/p"),
    ],
)
def test_each_local_form_finds_its_folder(plugin_of, path, keys, source):
    files = listing({"id": "p", "source": source}, path=path, **keys)
    plugin = plugin_of(files | {"plugins/p/skills/a/SKILL.md": "A"})
    assert (plugin.name, plugin.path, skills_of(plugin)) == ("p", "plugins/p", ["a"])


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"source": {"source": "future"}}, "'future' is not supported"),
        ({"source": {"source": "command", "command": "make"}}, "never runs a plugin's code"),
        ({"source": {"source": "local", "path": "./wrong"}}, "./wrong, does not exist"),
        ({"source": "./docs"}, "./docs, holds no manifest"),
        ({"source": "../outside"}, "outside its root"),
        ({"source": "./link"}, "outside its root"),
        ({"source": {"source": "git-subdir", "url": GITHUB, "path": "../x"}}, "outside its root"),
        ({"source": {"source": "url", "url": "ext::sh -c x"}}, "not a git URL"),
        ({"source": {"source": "url", "url": GITHUB, "ref": "--upload-pack=x"}}, "not a branch"),
        ({"source": {"source": "url", "url": GITHUB, "sha": "abc"}}, "40 hexadecimal"),
        ({"source": {"source": "npm", "package": "--global"}}, "name of an npm package"),
        ({"source": "./", "policy": {"installation": "NOT_AVAILABLE"}}, "not available"),
        ({}, "no `source`"),
    ],
)
def test_only_the_faulty_entry_is_unavailable_with_its_reason(catalog_of, keys, reason):
    far = {"name": "far", "source": {"source": "git-subdir", "url": GITHUB, "path": "p"}}
    files = listing({"name": "bad", **keys}, {"name": "root", "source": "./"}, far)
    files |= {"skills/a/SKILL.md": "A", "docs/index.md": "", "../outside/SKILL.md": "Secret"}
    bad, root, far = catalog_of(files, {"link": "../outside"}).plugins
    assert [plugin.installable for plugin in (bad, root, far)] == [False, True, True]
    assert bad.diagnostics[0].path == CLAUDE
    assert reason in bad.diagnostics[0].message


def test_names_are_made_safe_and_a_repeated_or_missing_one_is_reported(catalog_of):
    entries = [{"name": name, "source": GITHUB} for name in ("../My Tool@x", "a", "a", None)]
    catalog = catalog_of(listing(*entries))
    assert [plugin.name for plugin in catalog.plugins] == ["my-tool-x", "a"]
    assert [fault.message for fault in catalog.diagnostics] == [
        "Entry 3 repeats the name 'a'.",
        "Entry 4 has no `name`.",
    ]


def test_one_marketplace_file_decides_the_set_and_unlisted_folders_join_it(catalog_of):
    files = marketplace("first", {"listed": {f"tests/fixture/{MANIFEST}": {"name": "fixture"}}})
    files |= listing({"name": "other", "source": GITHUB}, path=".cursor-plugin/marketplace.json")
    files |= {"plugins/x/.codex-plugin/plugin.json": {"name": "unlisted"}, "plugins/y/notes.md": ""}
    catalog = catalog_of(files)
    assert (catalog.name, [one.name for one in catalog.plugins]) == (
        "first",
        ["listed", "unlisted"],
    )


@pytest.mark.parametrize(
    ("entry", "manifest", "expected"),
    [
        ({"source": "./p", "skills": "./x/b"}, {"skills": "./x/c"}, ["a", "c", "b"]),
        ({"source": "./p", "skills": "./x/b", "strict": False}, {}, ["b"]),
        ({"source": "./p", "strict": False}, {"skills": "./x/c"}, ["a", "c"]),
        ({"source": "./", "skills": ["./p/x/b"]}, {}, ["b"]),
        ({"source": "./", "skills": ["./gone"]}, {}, ["top"]),
        ({"source": "./", "skills": ["./"]}, {}, ["top"]),
    ],
)
def test_an_entry_and_a_manifest_combine_and_can_be_read_again(
    catalog_of, tmp_path, entry, manifest, expected
):
    files = {
        f"{folder}/SKILL.md": "Body" for folder in ("p/skills/a", "p/x/b", "p/x/c", "skills/top")
    }
    files |= listing({"name": "entry", **entry}) | {f"p/{MANIFEST}": {"name": "own", **manifest}}
    plugin = catalog_of(files).plugins[0]
    assert (plugin.name, skills_of(plugin)) == ("entry", expected)
    again = read_plugin(tmp_path / "source 0" / plugin.path, plugin.name, plugin.entry)
    assert again == replace(plugin, path="")


def test_the_manifest_gives_namespace_and_version_and_the_entry_the_default_state(plugin_of):
    entry = {
        "name": "entry",
        "source": "./",
        "version": "1",
        "defaultEnabled": False,
        "tags": ["t"],
    }
    plugin = plugin_of(
        listing(entry) | {MANIFEST: {"name": "own", "version": "2", "defaultEnabled": True}}
    )
    assert (plugin.namespace, plugin.version, plugin.keywords) == ("own", "2", ("t",))
    assert not plugin.enabled_by_default


def test_an_entry_that_is_not_strict_overrules_a_manifest_and_says_so(plugin_of):
    entry = {"name": "p", "source": "./", "strict": False, "mcpServers": {"a": {"command": "a"}}}
    plugin = plugin_of(listing(entry) | {MANIFEST: {"mcpServers": {"b": {"command": "b"}}}})
    assert [server.name for server in plugin.components.mcp_servers] == ["a"]
    assert "strict: false" in plugin.diagnostics[0].message


def test_a_plugin_with_no_manifest_has_the_dialect_of_its_marketplace(plugin_of):
    files = listing({"name": "p", "source": "p"}, path=".cursor-plugin/marketplace.json")
    found = plugin_of(
        files | {"p/rules/r.mdc": "R", "p/mcp.json": {"s": {"url": "${URL}"}}}
    ).components
    assert (len(found.rules), found.mcp_servers[0].expansion) == (1, "options")


def test_a_link_may_reach_the_rest_of_the_source(catalog_of, tmp_path):
    files = marketplace("m", {"p": {}}) | {"shared/a/SKILL.md": skill("a", "A")}
    (plugin,) = catalog_of(files, {"plugins/p/skills/a": "../../../shared/a"}).plugins
    assert skills_of(plugin) == ["a"]
    root = tmp_path / "source 0"
    assert skills_of(read_plugin(root / "plugins/p", "p", {}, boundary=root)) == ["a"]
    assert confine(root, "./plugins/p/skills/a") == root / "plugins/p/skills/a"
    with pytest.raises(DshError, match="outside its root"):
        confine(root / "plugins/p", "skills/a")


def test_renames_are_followed_to_their_end(catalog_of):
    renames = {"a": "b", "b": "c", "d": "e", "e": None, "x": "y", "y": "x"}
    catalog = catalog_of(listing(renames=renames))
    assert catalog.renames == {"a": "c", "b": "c", "d": None, "e": None}
    assert "loops" in catalog.diagnostics[0].message


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["skills/.curated/a/SKILL.md", "skills/b/SKILL.md"], {"fallback": ["b", "a"]}),
        (["r/a/SKILL.md", ".claude/skills/a/SKILL.md", ".git/b/SKILL.md"], {"fallback": ["a"]}),
        ([f"x/p/{MANIFEST}", "x/p/skills/a/SKILL.md", f"q/{MANIFEST}"], {"q": [], "p": ["a"]}),
        ([f"p/{MANIFEST}", "skills/a/SKILL.md"], {"p": [], "fallback": ["a"]}),
        (["README.md", "marketplace.json"], {}),
    ],
)
def test_a_source_with_no_marketplace_file_is_searched(catalog_of, paths, expected):
    catalog = catalog_of({path: {} for path in paths})
    assert {plugin.name: skills_of(plugin) for plugin in catalog.plugins} == expected
    assert catalog.name == "fallback"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("{", "not valid JSON"),
        ({"name": "m"}, "no list of `plugins`"),
        ({"plugins": [{}] * 20_001}, "limit of 20,000 plugins"),
    ],
)
def test_an_unusable_marketplace_file_is_refused(catalog_of, content, reason):
    with pytest.raises(DshError, match=reason):
        catalog_of({CLAUDE: content})


KEYS = """name source path url ref sha repo package skills commands agents rules hooks mcpServers
lspServers userConfig variables properties required dependencies author interface strict paths
keywords policy type command args env matcher event timeout oauth Stop stop extensionToLanguage
systemPromptPath sessionStart metadata pluginRoot renames extensions"""
LEAVES = [None, True, 0, 1e400, "", "./", "a", "skills", "*", "\0", "../", "url", "npm", GITHUB]


def objects(values):
    return st.dictionaries(st.sampled_from(KEYS.split()), values, max_size=5)


JSON = objects(
    st.recursive(st.sampled_from(LEAVES), lambda v: st.lists(v) | objects(v), max_leaves=8)
)
V1 = {"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json", "name": "p"}


@settings(max_examples=150)
@given(JSON, JSON, st.sampled_from([MANIFEST, ".cursor-plugin/plugin.json", "kimi.plugin.json"]))
def test_no_json_makes_a_reader_raise_and_every_catalog_can_be_saved(catalog_of, a, b, path):
    entries = [
        {"name": "p", "source": "./"} | a,
        {"name": "q", "source": b},
        {"name": "v", "source": "v"},
    ]
    files = listing(*entries, **{key: a[key] for key in a.keys() & {"metadata", "renames"}})
    files |= {path: b, ".mcp.json": a, "hooks/hooks.json": b, ".lsp.json": a}
    files |= {"v/plugin.json": V1, "v/mcp.json": b, "agents/a.md": f"---\n{json.dumps(a)}\n---\n"}
    catalog = catalog_of(files | {"skills/a/SKILL.md": f"---\n{json.dumps(b)}\n---\n"})
    assert msgspec.convert(json.loads(json.dumps(msgspec.to_builtins(catalog))), Catalog) == catalog


def test_a_saved_hook_keeps_the_form_that_stored_trust_grants_hash(catalog_of):
    written = [{"command": "a"}, {"command": "b", "timeout": 30}, {"command": "c", "timeout": 600}]
    files = {MANIFEST: {"name": "p"}, "hooks/hooks.json": {"UserPromptSubmit": written}}
    loaded = msgspec.json.decode(msgspec.json.encode(catalog_of(files)), type=Catalog)
    assert json.dumps(without_defaults(loaded.plugins[0].components.hooks)) == (
        '[{"event": "UserPromptSubmit", "command": "a", "timeout": 30}, '
        '{"event": "UserPromptSubmit", "command": "b", "timeout": 30.0}, '
        '{"event": "UserPromptSubmit", "command": "c"}]'
    )


def test_entries_that_share_a_root_keep_their_own_names_and_share_its_faults(catalog_of):
    entries = [{"name": name, "source": "./", "description": name} for name in ("one", "two")]
    files = {CLAUDE: {"plugins": entries}, "skills/a/SKILL.md": skill("a", "A.")}
    one, two = catalog_of(files | {"skills/b/SKILL.md": ""}).plugins
    assert (two.name, two.description) == ("two", "two")
    assert [each.name for each in two.components.skills] == ["a", "b"]
    assert two.diagnostics == one.diagnostics != ()

    plugins = catalog_of({CLAUDE: {"plugins": entries}, "SKILL.md": "No name."}).plugins
    assert [plugin.components.skills[0].name for plugin in plugins] == ["one", "two"]


@pytest.mark.parametrize("other", ["joins", "skills/joins"])
def test_a_skill_at_the_root_hides_no_other(catalog_of, other):
    catalog = catalog_of({"SKILL.md": skill("top", "T"), f"{other}/SKILL.md": skill("joins", "J")})
    assert [one.name for one in catalog.plugins[0].components.skills] == ["top", "joins"]
    assert catalog.diagnostics == ()


def test_every_skill_that_no_plugin_loads_is_reported_unless_it_is_a_copy(catalog_of):
    files = {MANIFEST: {"name": "p"}, "skills/a/SKILL.md": "A", ".codex/a/SKILL.md": "A"}
    (fault,) = catalog_of(files | {"skills/a/b/SKILL.md": "B", "x/SKILL.md": "X"}).diagnostics
    assert fault.path == "skills/a/b/SKILL.md"
    assert fault.message.endswith("no plugin includes it. The same goes for x/SKILL.md.")
