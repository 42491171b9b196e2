import os
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from traitlets.config import Config

from jupyter_dsh_market import DshError, Market
from tests.support.internals.market import CancelledError
from tests.support.remotes import Upstream, catalog, notes
from tests.support.repositories import commit, git, marketplace, skill, write_tree

PASSWORD = "dummy-password-123"


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def running_gits():
    children = psutil.Process().children(recursive=True)
    return [one for one in children if one.status() != "zombie" and one.name().startswith("git")]


def test_owner_and_repo_are_fetched_over_https_with_the_users_git_config(market, upstream, home):
    rewrite = f'[url "{upstream.url}"]\ninsteadOf = https://github.com/acme/tools.git\n'
    (home / ".gitconfig").write_text(rewrite + '[protocol "https"]\nallow = never\n')
    assert market.add_source("acme/tools").url == "https://github.com/acme/tools.git"


def test_a_private_source_fails_at_once_and_then_uses_the_credential_helper(
    market, upstream, server, home, store
):
    server.login = f"user:{PASSWORD}"
    with pytest.raises(DshError, match="credential helper"):
        market.add_source(f"{server.url}/tools")
    helper = f'"!f() {{ echo username=user; echo password={PASSWORD}; }}; f"'
    (home / ".gitconfig").write_text(f"[credential]\nhelper = {helper}\n")
    assert market.add_source(f"{server.url}/tools").commit == upstream.head
    assert PASSWORD.encode() not in everything_in(store)


@pytest.mark.parametrize("login", [f"user:{PASSWORD}", f"{PASSWORD}:"])
def test_credentials_in_a_url_are_used_but_never_stored_or_shown(
    market, upstream, server, store, project, login
):
    url = server.url.replace("//", f"//{login}@") + "/tools"
    server.login = "someone:else"
    with pytest.raises(DshError) as refused:
        market.add_source(url)
    assert PASSWORD not in str(refused.value)
    server.login = login
    assert market.add_source(url).url == f"{server.url}/tools"
    market.install("notes", project=True)
    assert PASSWORD.encode() not in everything_in(store) + everything_in(project)


def test_the_users_ssh_command_is_used_and_gets_no_model_key(
    market, upstream, tmp_path, monkeypatch
):
    script = '#!/bin/sh\nenv > "$0.env"\nfor last; do :; done\nexec sh -c "git ${last#git-}"\n'
    write_tree(tmp_path, {"ssh": script})
    monkeypatch.setenv("GIT_SSH", str(tmp_path / "ssh"))
    monkeypatch.setenv("DEEPSEEK_API_KEY", PASSWORD)
    assert market.add_source(f"git@example.invalid:{upstream.root}").commit == upstream.head
    assert PASSWORD not in (tmp_path / "ssh.env").read_text()


def test_a_shared_ssh_connection_that_outlives_git_is_not_waited_for(
    market, upstream, tmp_path, monkeypatch
):
    lingers = 'sleep 600 </dev/null >/dev/null & echo $! >> "$0.pids"'
    script = f'#!/bin/sh\n{lingers}\nfor last; do :; done\nexec sh -c "git ${{last#git-}}"\n'
    monkeypatch.setenv("GIT_SSH", str(write_tree(tmp_path, {"ssh": script}) / "ssh"))
    market.add_source(f"git@example.invalid:{upstream.root}")
    for pid in (tmp_path / "ssh.pids").read_text().split():
        psutil.Process(int(pid)).kill()  # raises if it has ended


def test_a_checkout_has_the_committed_bytes_and_runs_no_git_hook(market, upstream, home, tmp_path):
    upstream.commit({".gitattributes": "* text eol=crlf filter=mark\n"})
    write_tree(tmp_path, {"hooks/post-checkout": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    core = f"[core]\nautocrlf = true\nhooksPath = {tmp_path}/hooks\n"
    (home / ".gitconfig").write_text(f'{core}[filter "mark"]\nsmudge = touch {tmp_path}/ran\n')
    market.add_source(upstream.url)
    market.install("guard")
    script = market.origins()[0].root / "guard.sh"
    assert script.read_bytes() == b"#!/bin/sh\n"
    assert os.access(script, os.X_OK)
    assert not (tmp_path / "ran").exists()


def test_progress_is_reported(market, upstream, server):
    seen = []
    market.add_source(f"{server.url}/tools", progress=lambda *step: seen.append(step))
    assert ("tools: counting objects", 1.0) in seen


def test_a_stalled_server_is_given_up_on_and_the_next_command_works(upstream, server, store):
    server.stalls = True
    impatient = Market(config=Config({"MarketSettings": {"fetch_timeout": 0.5}}))
    with pytest.raises(DshError, match=r"no progress .* for 0\.5 s"):
        impatient.add_source(f"{server.url}/tools")
    assert not running_gits()
    assert not any((store / "staging").iterdir())
    server.stalls = False
    assert Market().add_source(f"{server.url}/tools").plugins == 2


@pytest.mark.parametrize("how", ["cancel", "kill"])
def test_a_fetch_that_is_cancelled_or_killed_adds_nothing(market, upstream, server, how):
    server.stalls, cancel = True, threading.Event()
    with ThreadPoolExecutor() as pool:
        adding = pool.submit(market.add_source, f"{server.url}/tools", cancel=cancel)
        assert server.stalled.wait(60)
        if how == "cancel":
            cancel.set()
        else:
            next(one for one in running_gits() if "fetch" in one.cmdline()).kill()
        error = adding.exception(60)
    assert isinstance(error, CancelledError) if how == "cancel" else "killed" in error.cause
    assert [source.id for source in market.sources()] == ["starter"]
    server.stalls = False
    assert market.add_source(f"{server.url}/tools").plugins == 2


def test_a_commit_is_found_in_history_where_the_server_will_not_send_it_alone(
    market, tmp_path, home
):
    old = commit(tmp_path / "plugin", notes("Old."))
    commit(tmp_path / "plugin", notes("New."))
    (home / ".gitconfig").write_text("[protocol]\nversion = 0\n")
    source = {"source": "url", "url": (tmp_path / "plugin").as_uri(), "sha": old}
    market.add_source(write_tree(tmp_path / "m", catalog("m", {"name": "notes", "source": source})))
    assert market.install("notes")[0].commit == old


def test_submodules_are_fetched_and_one_that_cannot_be_is_reported(market, tmp_path):
    inner = commit(tmp_path / "inner", {"SKILL.md": notes()["skills/write/SKILL.md"]})
    outer = Upstream(tmp_path / "outer", "outer", {"notes": {}})
    modules = ""
    for name, url in (("write", "../inner"), ("lost", "../nowhere")):
        path = f"plugins/notes/skills/{name}"
        modules += f'[submodule "{name}"]\npath = {path}\nurl = {url}\n'
        git(outer.root, "update-index", "--add", "--cacheinfo", f"160000,{inner},{path}")
        (outer.root / path).mkdir(parents=True)
    outer.commit({".gitmodules": modules})
    market.add_source(outer.url)
    [plugin] = market.install("notes")
    assert plugin.components["skills"] == ["write"]
    assert "This submodule is missing" in plugin.diagnostics[-1]["message"]


def test_the_users_git_defaults_change_neither_links_nor_hashes(
    market, tmp_path, home, monkeypatch
):
    root = write_tree(tmp_path / "linked", marketplace("linked", {"notes": {"skills/.keep": ""}}))
    write_tree(root, {"shared/SKILL.md": notes()["skills/write/SKILL.md"]})
    (root / "plugins/notes/skills/write").symlink_to("../../../shared")
    commit(root)
    (home / ".gitconfig").write_text("[core]\nsymlinks = false\n")
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    market.add_source(root.as_uri())
    assert market.install("notes")[0].components["skills"] == ["write"]


def test_links_and_odd_names_are_checked_out_and_read(market, tmp_path):
    own = {"skills/one/SKILL.md": skill("one", "First"), "commands/empty.md": ""}
    root = write_tree(tmp_path / "a repo", marketplace("odd", {"zeta": own, "alpha": own}))
    write_tree(root, {"shared/two/SKILL.md": skill("two", "Second")})
    write_tree(root, {"plugins/zeta/commands/é 1.md": "Go", "plugins/zeta/commands/a\rb.md": "No"})
    write_tree(root, {"plugins/zeta/bin/caf\udce9": "#!/bin/sh"})
    write_tree(tmp_path / "private", {"SKILL.md": skill("private", "Mine")})
    (root / "plugins/alpha/skills/two").symlink_to("../../../shared/two")
    (root / "plugins/alpha/skills/out").symlink_to(tmp_path / "private")
    (root / "plugins/alpha/commands/gone.md").symlink_to("nowhere.md")
    commit(root)
    plugins = market.plugins(source=market.add_source(root.as_uri()).id)
    assert [(one.name, one.components["skills"]) for one in plugins] == [
        ("zeta", ["one"]),
        ("alpha", ["one", "two"]),
    ]
