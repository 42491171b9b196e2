import json

import msgspec
import pytest

from tests.support.internals.formats import Catalog, read_catalog, read_plugin


@pytest.fixture(scope="module")
def catalogs(test_data):
    return {root.name: read_catalog(root, root.name) for root in test_data.glob("corpus/*+*")}


def test_every_marketplace_loads_without_an_error_and_reads_the_same_again(catalogs, test_data):
    assert len(catalogs) == 11
    for name, catalog in catalogs.items():
        assert catalog.plugins
        assert all("no plugin includes it" in fault.message for fault in catalog.diagnostics)
        assert (
            msgspec.convert(json.loads(json.dumps(msgspec.to_builtins(catalog))), Catalog)
            == catalog
        )
        for plugin in catalog.plugins:
            assert plugin.installable
            assert [fault for fault in plugin.diagnostics if fault.severity == "error"] == []
            if plugin.components:
                root = test_data / "corpus" / name / plugin.path
                assert read_plugin(root, plugin.name, plugin.entry).components == plugin.components


def test_components_agree_with_what_claude_code_reports(catalogs, test_data):
    for name, expected in json.loads((test_data / "corpus/expected.json").read_bytes()).items():
        plugins = {plugin.name: plugin for plugin in catalogs[name].plugins}
        assert len(plugins.keys() - {"example-plugin"}) == expected["entries"]
        for plugin, lists in expected["plugins"].items():
            found = plugins[plugin].components
            assert {
                "skills_and_commands": sorted(one.name for one in found.skills + found.commands),
                "agents": sorted(one.name for one in found.agents),
                "hook_events": sorted({hook.event for hook in found.hooks}),
                "mcp_servers": sorted(server.name for server in found.mcp_servers),
            } == {key: sorted(names) for key, names in lists.items()}


def test_official_entries_are_pinned_or_defined_by_their_entry_alone(catalogs):
    plugins = catalogs["anthropics+claude-plugins-official"].plugins
    assert sum(bool(plugin.remote and plugin.remote.hash) for plugin in plugins) == 233
    assert sum(bool(one.components and one.components.lsp_servers) for one in plugins) == 12


def test_entries_that_share_a_root_each_have_their_own_skills(catalogs):
    plugins = catalogs["posit-dev+skills"].plugins
    assert [len(plugin.components.skills) for plugin in plugins] == [3, 3, 1, 2]
