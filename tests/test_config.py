import json

import pytest

from jupyter_dsh_market import Market
from tests.support.internals.commands import main
from tests.support.repositories import write_tree


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("AgentSettings", "max_cost"),
        ("ContextSettings", "shortlist"),
        ("MarketSettings", "fetch_timeout"),
        ("McpSettings", "tool_timeout"),
        ("PermissionSettings", "deny"),
        ("PythonPluginSettings", "disabled"),
    ],
)
def test_a_setting_of_the_wrong_type_is_named_by_doctor(home, model, capsys, kind, name):
    write_tree(home, {".jupyter/jupyter_dsh_config.json": {kind: {name: {"five": 5}}}})
    assert main(["doctor", "--json"]) == 1
    finding = json.loads(capsys.readouterr().out)[0]
    assert (finding["check"], finding["status"]) == ("settings", "error")
    assert f"'{name}'" in finding["detail"]


def test_a_nearer_file_adds_to_what_is_denied_and_replaces_the_rest(home, monkeypatch):
    for folder, rule in ((".jupyter", "Bash(curl *)"), ("nearer", "Bash(rm *)")):
        settings = {"deny": [rule], "plugins": [folder]}
        write_tree(home, {f"{folder}/jupyter_dsh_config.json": {"MarketSettings": settings}})
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", str(home / "nearer"))
    settings = Market().settings
    assert (settings.deny, settings.plugins) == (["Bash(curl *)", "Bash(rm *)"], ["nearer"])


WAYS_TO_SET = ["c.MarketSettings.deny = {!r}", "c.MarketSettings.deny.append({!r})"]


@pytest.mark.parametrize("farther", WAYS_TO_SET)
@pytest.mark.parametrize("nearer", [*WAYS_TO_SET, "c.MarketSettings.deny = [{!r}]"])
def test_denials_are_joined_however_they_are_written(home, monkeypatch, farther, nearer):
    write_tree(home, {".jupyter/jupyter_dsh_config.py": farther.format("Bash")})
    write_tree(home, {"nearer/jupyter_dsh_config.py": nearer.format("Python")})
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", str(home / "nearer"))
    assert Market().settings.deny == ["Bash", "Python"]


def test_a_nearer_file_does_not_hide_a_faulty_denial(home, monkeypatch, capsys):
    write_tree(home, {".jupyter/jupyter_dsh_config.py": "c.MarketSettings.deny = {'Bash'}"})
    write_tree(home, {"nearer/jupyter_dsh_config.py": "c.MarketSettings.deny = []"})
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", str(home / "nearer"))
    assert main(["deny"]) == 1
    assert "expected a list" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("c.MarketSettings.denied_plugin = ['*']", "denied_plugins"),
        ("c.MarketSetings.denied_plugins = ['*']", "MarketSettings"),
        ("c.Marketsettings.denied_plugins = ['*']", "MarketSettings"),
    ],
)
def test_a_misspelt_setting_stops_what_it_would_have_ruled(home, capsys, line, meant):
    write_tree(home, {".jupyter/jupyter_dsh_config.py": line})
    assert main(["install", "sqlite"]) == 1
    assert f"Did you mean {meant}" in capsys.readouterr().err


def test_a_plugins_own_class_of_settings_may_have_a_name_like_ours(home):
    write_tree(home, {".jupyter/jupyter_dsh_config.py": "c.MarketoSettings.region = 'eu'"})
    assert main(["install", "sqlite"]) == 0
