import subprocess
import sys

import psutil

from tests.support.browser import serve
from tests.support.processes import until
from tests.support.repositories import write_tree
from tests.support.shop import open_shop, silent_repository, until_hung_up


def administer(home, **settings):
    write_tree(home, {".jupyter/jupyter_dsh_config.json": {"MarketSettings": settings}})


def test_the_extension_imports_nothing_of_the_market_until_it_is_asked():
    script = "import sys, jupyter_dsh_market.server.app; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    ours = {name.split(".")[1] for name in modules if name.startswith("jupyter_dsh_market.")}
    assert "server" in ours
    assert not ours & {"formats", "market", "connectors", "agent", "commands", "kernel"}


def test_seeds_arrive_with_no_request_and_read_only_refuses_changes(home, tmp_path):
    url = open_shop(tmp_path)
    administer(home, sources=[url, "no such folder"], plugins=["charts"], read_only=True)
    with serve("server") as server:
        state = home / ".dsh/market/state.json"
        until(lambda: state.exists() and "charts@shop" in state.read_text())
        settings = server.api("GET", "settings")
        assert settings["read_only"]
        assert "no such folder" in settings["diagnostics"][0]["message"]
        assert server.request("POST", "dsh/api/installs", {"plugins": ["vault"]})[0] == 403
        assert server.request("DELETE", "dsh/api/sources/shop")[0] == 403


def test_a_seed_that_stalls_delays_neither_start_nor_stop(home):
    with silent_repository() as (url, listener):
        administer(home, sources=[url])
        with serve("server") as server:
            connection = listener.accept()[0]
            assert server.request("GET", "api/status")[0] == 200
        until_hung_up(connection)


def test_stopping_the_server_ends_a_job_and_its_git():
    with silent_repository() as (url, listener):
        with serve("server") as server:
            server.api("POST", "sources?job=true", {"url": url})
            connection = listener.accept()[0]
        until_hung_up(connection)


def test_two_servers_share_a_store_and_open_one_port_each(server, shop):
    with serve("server", environment=server.environment) as second:
        second.api("POST", "installs", {"plugins": ["charts"]})
        server.api("POST", "installs", {"plugins": ["vault"]})
        for each in (server, second):
            assert len(each.api("GET", "plugins?installed=true")) == 2
            states = [
                connection.status for connection in psutil.Process(each.pid).net_connections()
            ]
            assert states.count(psutil.CONN_LISTEN) == 1


def test_broken_settings_are_reported_until_they_are_fixed(home):
    write_tree(home, {".jupyter/jupyter_dsh_config.json": "{"})
    with serve("server") as server:
        status, answer = server.request("GET", "dsh/api/plugins")
        assert (status, answer["remedy"]) == (400, "Fix that file.")
        administer(home, read_only="perhaps")
        assert "read_only" in server.request("GET", "dsh/api/plugins")[1]["message"]
        administer(home)
        assert server.api("GET", "plugins")
