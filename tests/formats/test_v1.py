import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.internals.formats import SCHEMAS, validator
from tests.support.repositories import marketplace, skill

PLUGIN = {"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json", "name": "p"}
MCP = {"$schema": "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json"}
STDIO = {"type": "stdio", "command": "node"}
HTTP = {"type": "streamable-http", "url": "https://example.com/mcp"}
SKILL = {"skills/a/SKILL.md": skill("a", "A")}


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"$schema": PLUGIN["$schema"].replace("1.0.0", "2.0.0")}, "$schema"),
        ({"name": "a--b"}, "`name` must be 1 to 64"),
        ({"author": {"twitter": "x"}}, "`twitter` is not allowed in `author`"),
        ({"version": 1}, "`version`"),
    ],
)
def test_a_violation_rejects_the_plugin(plugin_of, keys, named):
    plugin = plugin_of({"plugin.json": PLUGIN | keys} | SKILL)
    assert (plugin.installable, plugin.components.skills) == (False, ())
    assert named in plugin.diagnostics[0].message


def test_an_unknown_key_is_reported_and_has_no_meaning(plugin_of):
    manifest = PLUGIN | {"mcpServers": {"s": STDIO}, "extensions": [], "version": "next"}
    plugin = plugin_of({"plugin.json": manifest, "commands/c.md": "C"} | SKILL)
    found = plugin.components
    assert (plugin.dialect, found.mcp_servers, len(found.skills + found.commands)) == ("v1", (), 2)
    assert [fault.severity for fault in plugin.diagnostics] == ["warning", "warning"]


def test_only_direct_skills_that_follow_the_specification_load(plugin_of):
    skipped = {
        "skills/b/SKILL.md": skill("other", "B"),
        "skills/c/SKILL.md": skill("c", "x" * 1025),
        "skills/d/SKILL.md": "---\nname: d\ndescription: a: b\n---\n",
        "skills/e_e/SKILL.md": skill("e_e", "E"),
    }
    nested = {"skills/group/f/SKILL.md": skill("f", "F")}
    plugin = plugin_of({"plugin.json": PLUGIN} | SKILL | skipped | nested)
    assert [one.name for one in plugin.components.skills] == ["a"]
    assert [fault.path for fault in plugin.diagnostics if fault.severity == "error"] == list(
        skipped
    )


def test_a_link_may_not_leave_the_plugin_even_for_its_source(plugin_of):
    files = marketplace("m", {"p": {"plugin.json": PLUGIN}}) | SKILL
    plugin = plugin_of(files, {"plugins/p/skills": "../../skills"})
    assert (plugin.components.skills, plugin.diagnostics[0].path) == ((), "plugins/p/skills")


def test_components_left_to_a_build_step_are_explained(plugin_of):
    plugin = plugin_of({"plugin.json": PLUGIN | {"extensions": {"com.acme": {"skills": ["./a"]}}}})
    assert "--ref" in plugin.diagnostics[0].remedy


def test_a_bad_server_disables_only_itself(plugin_of):
    good = [
        STDIO | {"command": "./bin/my server", "cwd": "${PLUGIN_DATA}/x", "args": ["${env:A}"]},
        HTTP,
        HTTP | {"type": "sse", "url": "http://[::1]:80/x"},
    ]
    bad = [
        STDIO | {"command": "node server.js"},
        STDIO | {"command": "${PLUGIN_ROOT}/x"},
        STDIO | {"command": "./../x"},
        STDIO | {"command": "./link"},
        STDIO | {"cwd": "${PLUGIN_DATA}/.."},
        STDIO | {"cwd": "data"},
        STDIO | {"env": {"PLUGIN_ROOT": "x"}},
        STDIO | {"url": "https://example.com"},
        HTTP | {"type": "http"},
        HTTP | {"url": "http://example.com"},
        HTTP | {"url": "https://user@example.com"},
        HTTP | {"url": "https://example.com/#x"},
        HTTP | {"headers": {"A": "1", "a": "2"}},
        HTTP | {"headers": {"A": "1\r\nB: 2"}},
        7,
    ]
    servers = {str(number): server for number, server in enumerate(good + bad)}
    files = {"plugin.json": PLUGIN, "mcp.json": MCP | {"mcpServers": servers}}
    plugin = plugin_of(files, {"link": "../x"})
    found = plugin.components.mcp_servers
    assert [server.name for server in found if not server.problem] == ["0", "1", "2"]
    assert (found[0].expansion, found[0].args) == ("root", ("${env:A}",))
    assert len(plugin.diagnostics) == len(bad)


@pytest.mark.parametrize(
    "data", [{"mcpServers": {"s": HTTP}}, MCP | {"mcpServers": {}, "x": 1}, []]
)
def test_a_bad_mcp_file_disables_only_mcp(plugin_of, data):
    plugin = plugin_of({"plugin.json": PLUGIN, "mcp.json": data} | SKILL)
    assert (plugin.components.mcp_servers, len(plugin.components.skills)) == ((), 1)
    assert "MCP file is rejected" in plugin.diagnostics[0].message


VALUES = [
    *(None, 1, [], ["a"], [1], {}, {"name": "a"}, {"name": 1}, {"x": "a"}, {"x": {}}),
    *(
        {"PLUGIN_ROOT": "a"},
        {"PLUGIN_DATA": "a"},
        "",
        "a",
        "stdio",
        "sse",
        "streamable-http",
        "http",
    ),
    *("./", ".", "${PLUGIN_ROOT}", "${PLUGIN_DATA}/x", "${PLUGIN_ROOT}x", "a" * 64, "a" * 65),
    *(PLUGIN["$schema"], MCP["$schema"]),
]


def neighbours(base, keys):
    """Each document that differs from `base` in one of `keys`."""
    yield from VALUES
    for key in keys.split():
        yield {name: value for name, value in base.items() if name != key}
        yield from (base | {key: value} for value in VALUES)


@pytest.fixture(scope="module")
def agree(test_data):
    published = test_data / "corpus/agent-plugins-1.0.0-schemas"
    pairs = {
        kind: [
            validator(json.loads(path.read_bytes()))
            for path in (SCHEMAS / f"{ours}.schema.json", published / f"{kind}.schema.json")
        ]
        for kind, ours in (("plugin", "agent-plugin"), ("mcp", "agent-plugin-mcp"))
    }

    def agree(kind, document):
        ours, theirs = (checker.is_valid(document) for checker in pairs[kind])
        assert ours == theirs, document
        return ours

    return agree


def test_our_schemas_accept_and_reject_what_the_published_ones_do(agree):
    keys = "$schema name version description author homepage repository license keywords extensions"
    assert {agree("plugin", one) for one in neighbours(PLUGIN, f"{keys} x")} == {True, False}
    files = list(neighbours(MCP | {"mcpServers": {}}, "$schema mcpServers x"))
    for base in (STDIO, HTTP):
        servers = neighbours(base, "type command args env cwd url headers x")
        files += [MCP | {"mcpServers": {"s": server}} for server in servers]
    assert {agree("mcp", one) for one in files} == {True, False}


@settings(max_examples=300)
@given(st.text("a1-._A", max_size=6))
def test_our_rule_for_names_is_the_published_one(agree, name):
    agree("plugin", PLUGIN | {"name": name})


def test_jsonschema_and_yaml_are_imported_late():
    code = """
import sys
import jupyter_dsh_market.formats.plugins.catalog
assert not {"jsonschema", "yaml"} & sys.modules.keys()
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
