"""Private repositories work with the user's own git login, and fail clearly without it."""

import shlex
import shutil

import pytest

from jupyter_dsh_market import DshError
from tests.support.git_servers import configure_git, https_server, ssh_server
from tests.support.remotes import notes

PASSWORD = "correct-horse-battery"


def install_update_and_restore(market, url, upstream, store, written):
    market.add_source(url)
    market.install("notes")
    upstream.change("notes", notes("Newer."))
    assert [source.updates for source in market.refresh("tools")] == [1]
    assert [update.status for update in market.update()] == ["updated"]
    market.lock()

    upstream.change("notes", notes("Newest."))  # The pin is no longer the tip of any branch.
    shutil.rmtree(store)
    assert [outcome.status for outcome in market.sync()] == ["restored"]
    assert written() == "Newer."


def test_https_uses_the_credential_helper_and_keeps_no_password(
    market, upstream, store, written, home, project
):
    with https_server(upstream.root.parent, f"reader:{PASSWORD}", home) as host:
        url, saved = f"{host}/tools", home / "credentials"
        with pytest.raises(DshError, match="Set up a credential helper"):
            market.add_source(url)

        configure_git("credential.helper", f"store --file={shlex.quote(str(saved))}")
        saved.write_text(host.replace("//", "//reader:a-wrong-password@") + "\n")
        with pytest.raises(DshError, match="Authentication failed") as refused:
            market.add_source(url)
        assert "a-wrong-password" not in str(refused.value)

        saved.write_text(host.replace("//", f"//reader:{PASSWORD}@") + "\n")
        install_update_and_restore(market, url, upstream, store, written)
        files = [path for path in (*store.rglob("*"), project / "dsh.lock") if path.is_file()]
        assert [path for path in files if PASSWORD.encode() in path.read_bytes()] == []


def test_ssh_uses_the_key_and_never_prompts(market, upstream, store, written, home):
    with ssh_server(home) as host:
        url = f"{host}{upstream.root}"
        for name, cause in (("known_hosts", "Host key verification"), ("key", "Permission denied")):
            (home / name).rename(home / "away")
            with pytest.raises(DshError, match=cause) as refused:
                market.add_source(url)
            assert "`ssh` reaches that host" in refused.value.remedy
            (home / "away").rename(home / name)
        install_update_and_restore(market, url, upstream, store, written)
