import json
from contextlib import contextmanager

import pytest
from websockets.sync.client import connect

from tests.support.browser import DEADLINE
from tests.support.processes import until
from tests.support.repositories import commit, git, skill
from tests.support.shop import PLOT, hooks, open_shop, silent_repository, until_hung_up


def ids(plugins):
    return [plugin["id"] for plugin in plugins]


@contextmanager
def events(server):
    """A function that waits for the market's next event with the given fields."""
    url = f"ws{server.url.removeprefix('http')}api/events/subscribe?token={server.token}"
    with connect(url) as socket:

        def wait_for(**fields):
            fields["schema_id"] = "urn:jupyter-dsh-market:event"
            while not fields.items() <= (event := json.loads(socket.recv(DEADLINE))).items():
                pass
            return event

        yield wait_for


def test_lists_are_the_same_as_the_terminal_prints(server, shop):
    (installed,) = server.api("POST", "installs", {"plugins": ["charts"]})
    assert installed["installed"]
    assert installed["commit"] == git(shop, "rev-parse", "HEAD")
    assert server.api("GET", "plugins") == server.terminal("list")
    assert server.api("GET", "plugins?installed=true") == [installed]
    assert server.api("GET", "plugins/charts%40shop") == server.terminal("info", "charts")
    assert server.api("GET", "sources") == server.terminal("source", "list")


def test_search_filters_and_pages(server, shop):
    def found(query):
        return ids(server.api("GET", f"search?source=shop&{query}")["plugins"])

    assert found("query=histog") == found("category=graphics") == ["charts@shop"]
    assert found("component=hooks") == found("offset=1&limit=1") == ["vault@shop"]
    assert found("tab=installed") == []


def test_trust_is_refused_for_content_that_was_not_shown(server, shop):
    server.api("POST", "installs", {"plugins": ["vault"]})
    request = server.api("GET", "installs/vault/trust")
    assert any("echo closing" in line for line in request["lines"])
    assert server.request("PUT", "dsh/api/installs/vault/trust", {"digest": "other"})[0] == 400
    assert not server.api("GET", "plugins/vault")["trusted"]
    assert server.api("PUT", "installs/vault/trust", {"digest": request["digest"]})["trusted"]
    assert not server.api("DELETE", "installs/vault/trust")["trusted"]


def test_a_trusted_plugin_is_held_until_its_update_is_approved(server, shop):
    (before,) = server.api("POST", "installs", {"plugins": ["vault"], "trust": True})
    commit(shop, {"plugins/vault/hooks/hooks.json": hooks("echo changed")})
    server.api("POST", "sources/shop/refresh")
    digest = server.api("GET", "installs/vault/update")["digest"]
    assert server.api("POST", "installs/vault/update", {})["status"] == "held"
    assert server.api("POST", "installs/vault/update", {"digest": "other"})["status"] == "held"
    assert server.api("POST", "installs/vault/update", {"digest": digest})["status"] == "updated"
    assert server.api("POST", "installs/vault/rollback")["commit"] == before["commit"]


def test_a_source_can_follow_another_branch_and_be_removed(server, shop):
    git(shop, "switch", "--create", "next")
    head = commit(shop, {PLOT: skill("plot", "Newer.")})
    server.api("POST", "installs", {"plugins": ["charts"]})
    assert server.api("PATCH", "sources/shop", {"ref": "next"})["commit"] == head
    assert server.api("DELETE", "sources/shop") == ["charts@shop"]
    assert ids(server.api("GET", "sources")) == ["starter"]


def test_a_sensitive_option_is_never_sent_back(server, shop):
    server.api("POST", "installs", {"plugins": ["vault"]})
    values = {"region": "east", "password": "swordfish-1234"}
    form = server.api("PATCH", "installs/vault/options", {"values": values})
    assert form["stored"] == ["password"]
    assert form["values"]["region"] == "east"
    assert "swordfish" not in json.dumps([form, server.api("GET", "plugins/vault")])


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "installs", {"plugins": ["chrts"]}, 404, "Did you mean charts"),
        ("POST", "installs", {"plugins": "charts"}, 400, "body.plugins"),
        ("POST", "installs", {"plugins": ["charts"], "trsut": True}, 400, "trsut"),
        ("POST", "installs", None, 400, "not of type 'object'"),
        ("POST", "installs", b"{", 400, "not JSON"),
        ("POST", "installs", b"[" * 60_000, 400, "not JSON"),
        ("POST", "sources", b'{"url": "\\ud800"}', 400, "not JSON"),
        ("POST", "sources", {"url": "no such folder"}, 400, "not a git URL"),
        ("POST", "sources", {"url": "x" * 65_536}, 413, "64 KiB"),
        ("POST", "sources", {"url": "x" * 5_000_000}, 413, "64 KiB"),
        ("GET", "search?limit=none", None, 400, "limit"),
        ("GET", "plugins/charts/preview", None, 400, "key"),
        ("GET", "plugins/.%2Fa-folder", None, 400, "id"),
        ("GET", "jobs/1", None, 404, "no job"),
        ("GET", "nowhere", None, 404, "no route"),
        ("PUT", "sources", {}, 405, "GET and POST"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_gets_its_reason_and_changes_nothing(
    server, shop, method, path, body, status, words
):
    before = server.api("GET", "plugins")
    answer = server.request(method, f"dsh/api/{path}", body)
    assert answer[0] == status
    assert words in answer[1]["message"] + answer[1]["remedy"]
    assert server.api("GET", "plugins") == before


def test_a_body_of_any_depth_is_refused_and_never_a_fault(server, shop):
    server.api("POST", "installs", {"plugins": ["vault"]})
    for depth in range(900, 1010):
        nested = b"[" * depth + b"]" * depth
        options = b'{"values": {"retries": %s}}' % nested
        assert server.request("POST", "dsh/api/installs", b'{"plugins": %s}' % nested)[0] == 400
        assert server.request("PATCH", "dsh/api/installs/vault/options", options)[0] == 400


def test_a_job_announces_its_end_and_keeps_its_answer(server, tmp_path):
    with events(server) as wait_for:
        status, job = server.request(
            "POST", "dsh/api/sources?job=true", {"url": open_shop(tmp_path)}
        )
        assert status == 202
        wait_for(kind="job", id=job["id"], finished=True)
    answer = server.api("GET", f"jobs/{job['id']}")["answer"]
    assert (answer["status"], answer["body"]["id"]) == (200, "shop")


def test_a_stalled_clone_holds_nothing_up_and_can_be_cancelled(server, shop):
    with silent_repository() as (url, listener):
        job = server.api("POST", "sources?job=true", {"url": url})
        with listener.accept()[0] as connection:
            assert server.api("POST", "installs", {"plugins": ["charts"]})
            assert server.api("DELETE", f"jobs/{job['id']}")["id"] == job["id"]
            answer = until(lambda: server.api("GET", f"jobs/{job['id']}")["answer"])
            until_hung_up(connection)
    assert answer["status"] == 409
    assert ids(server.api("GET", "sources")) == ["starter", "shop"]


def test_a_change_by_another_process_is_announced(server, shop):
    def installed_when_announced():
        wait_for(kind="change")
        return server.api("GET", "plugins?installed=true")

    with events(server) as wait_for:
        server.api("GET", "watch?client=test&seconds=600")
        server.terminal("install", "charts")
        assert ids(until(installed_when_announced)) == ["charts@shop"]
        server.api("GET", "watch?client=test&seconds=0")


def test_a_well_known_marketplace_is_suggested_only_until_it_is_added(server):
    assert "starter" not in server.api("GET", "settings")["suggested_sources"]
    server.api("DELETE", "sources/starter")
    assert "starter" in server.api("GET", "settings")["suggested_sources"]
