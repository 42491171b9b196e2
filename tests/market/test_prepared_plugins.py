"""Plugins that need something prepared once they are trusted: npm packages and MCP bundles."""

import io
import json
import shutil
import subprocess
import tarfile

import pytest

from jupyter_dsh_market import DshError, Market, Session
from tests.market.test_remote_entries import zipped
from tests.support.git_servers import tls_for_loopback
from tests.support.internals.commands import Context, execute
from tests.support.mcp_stdio import SAMPLE
from tests.support.remotes import Server
from tests.support.repositories import commit, marketplace, write_tree


def npm_plugin(resolved, scripts):
    package = {"name": "kit", "dependencies": {"greeter": "1.0.0"}}
    greeter = {"version": "1.0.0", "resolved": resolved, "hasInstallScript": True}
    lock = {"lockfileVersion": 3, "packages": {"": package, "node_modules/greeter": greeter}}
    return {
        "package.json": {**package, "scripts": scripts},
        "package-lock.json": lock,
        "main.mjs": "import greeting from 'greeter'; console.log(greeting)",
    }


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_npm_packages_install_on_trust_with_no_scripts_and_outside_the_checkout(
    market, server, home, store, tmp_path
):
    scripts = dict.fromkeys(("prepare", "preinstall", "postinstall"), f"touch {tmp_path}/ran")
    greeter = {
        "package.json": {"name": "greeter", "version": "1.0.0", "scripts": scripts},
        "index.js": "module.exports = 'hello'",
    }
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.add(write_tree(tmp_path / "greeter", greeter), "package")
    (home / ".npmrc").write_text(f"registry={server.url}/\n")
    plugins = {
        "kit": npm_plugin(f"{server.url}/greeter.tgz", scripts),
        "cloner": npm_plugin(f"git+{(tmp_path / 'greeter').as_uri()}", scripts),
    }
    commit(tmp_path / "source", marketplace("tools", plugins))
    market.add_source((tmp_path / "source").as_uri())
    market.install("kit")
    assert "npm: installs greeter" in market.trust_request("kit").lines[0]
    assert not (store / "prepared").exists()

    assert "404" in str(execute(["trust", "kit"], Context()).blocks)
    server.files["/greeter.tgz"] = data.getvalue()
    market.trust("kit")
    loadout = market.loadout()
    assert not loadout.diagnostics
    script = loadout.origins[0].root / "main.mjs"
    assert subprocess.check_output(["node", script], text=True) == "hello\n"
    assert not list((store / "checkouts").rglob("node_modules"))

    market.install("cloner", trust=True)
    assert "git repository" in market.loadout().diagnostics[0].message
    assert not (tmp_path / "ran").exists()
    market.gc()
    assert script.exists()
    market.remove_source("tools")
    market.gc()
    assert not script.exists()


def test_a_bundle_is_unpacked_on_trust_and_runs_with_its_own_options_only(
    market, install, store, tmp_path, monkeypatch
):
    def bundle(*arguments):
        config = {"command": "python", "args": ["-I", "${__dirname}${/}main.py", *arguments]}
        options = {"journal": {"required": True}, "extra": {"multiple": True}}
        manifest = {"server": {"type": "python", "mcp_config": config}, "user_config": options}
        return zipped({"manifest.json": json.dumps(manifest), "main.py": SAMPLE.read_text()})

    monkeypatch.setenv("OTHER_VALUE", "private")
    files = {
        "good.mcpb": bundle("${user_config.journal}", "${user_config.extra}"),
        "nosy.mcpb": bundle("${OTHER_VALUE}"),
        "broken.mcpb": "not a zip",
    }
    manifest = {"name": "kit", "mcpServers": [f"./{name}" for name in files]}
    install("kit", {".claude-plugin/plugin.json": manifest, **files}, trust=False)
    lines = market.trust_request("kit").lines
    assert "unpacks the bundle good.mcpb" in lines[0]
    assert any(line.startswith("bundle good: runs python -I ${__dirname}") for line in lines)
    assert not (store / "prepared").exists()
    market.trust("kit")
    assert market.option_form("kit").missing == ["journal"]
    market.configure("kit", {"journal": str(tmp_path / "journal"), "extra": "a,b"})
    loadout = market.loadout()
    assert loadout.mcp_servers["kit:good"].component.args[-2:] == ("a", "b")
    assert ["broken" in fault.message for fault in loadout.diagnostics] == [True]
    with Session() as session:
        assert "hello" in str(session.mcp["good"].echo(words="hello"))
        with pytest.raises(Exception, match="OTHER_VALUE is not set"):
            session.mcp["nosy"].echo(words="hello")


def test_a_bundle_at_a_url_is_shown_before_trust_and_pinned(market, home, tmp_path, monkeypatch):
    config = {"command": "python", "args": ["-I", "${__dirname}/main.py", str(home / "journal")]}
    manifest = json.dumps({"server": {"type": "python", "mcp_config": config}})
    files = {"manifest.json": manifest, "main.py": SAMPLE.read_text()}
    monkeypatch.setenv("SSL_CERT_FILE", str(home / "authority.pem"))
    with Server(home, tls_for_loopback(home / "authority.pem")) as server:
        server.files["/far.mcpb"] = zipped(files)
        urls = [f"{server.url}/far.mcpb", f"{server.url}/gone.mcpb"]
        plugin = {".claude-plugin/plugin.json": {"name": "kit", "mcpServers": urls}}
        commit(tmp_path / "source", marketplace("tools", {"kit": plugin}))
        market.install((tmp_path / "source").as_uri())
        assert "bundle far: runs python -I" in market.trust_request("kit").lines[-1]
        market.trust("kit")
        market.lock()
        assert ["gone" in fault.message for fault in market.loadout().diagnostics] == [True]
        with Session() as session:
            assert "hello" in str(session.mcp["far"].echo(words="hello"))

        server.files["/far.mcpb"] = zipped({**files, "main.py": "print('Replaced')"})
        monkeypatch.setenv("DSH_HOME", str(tmp_path / "colleague"))
        Market().sync(trust=True)
    with Session() as session, pytest.raises(DshError, match=r"another bundle than dsh\.lock"):
        session.mcp["far"].echo(words="hello")
