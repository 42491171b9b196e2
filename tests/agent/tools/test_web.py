"""One server on loopback plays two hosts, as 127.0.0.1 and as localhost."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.internals.agent import web

PAGE = "<script>alert(1)</script><style>p{}</style><h1>Café</h1><a href='/next'>more</a>"


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, dict(self.headers)))
        other = f"http://localhost:{self.server.server_port}/page"
        location = {"/moved": "/page", "/away": other, "/loop": "/loop"}.get(self.path)
        self.send_response(302 if location else 404 if self.path == "/gone" else 200)
        self.send_header("Location", location or "")
        kinds = {"/page": "text/html; charset=latin-1", "/report": "application/pdf"}
        usual = kinds.get(self.path, "text/plain"), PAGE.encode("latin-1")
        kind, body = self.server.pages.get(self.path, usual)
        self.send_header("Content-Type", kind)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body)
            while self.path == "/endless":
                self.wfile.write(b"x" * 65536)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(agent):
    agent.rules(allow="WebFetch(domain:127.0.0.1)")
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.pages = {}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_html_becomes_markdown_after_a_redirect_within_the_host(agent, site):
    text = agent.call("WebFetch", url=f"{site.url}/moved", prompt="title?").text
    assert text == f"# Café\n\n[more]({site.url}/next)"


@pytest.mark.parametrize("kind", ["text/html", "text/csv"])
@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("iso-8859-1", "cp1252", "€5 “q”"),
        ("gb2312", "gbk", "朱镕基"),
        ("utf-16", "utf-16", "a,北京"),
        ("", "utf-16", "a,北京"),
        ("utf8mb4", "utf-8", "北京"),
        ("", "utf-8-sig", "北京"),
    ],
)
def test_a_charset_means_what_it_does_to_a_browser(agent, site, kind, label, encoding, text):
    site.pages["/a"] = f"{kind}; charset={label}" if label else kind, text.encode(encoding)
    assert agent.call("WebFetch", url=f"{site.url}/a").text == text


def test_characters_that_are_lost_are_not_lost_in_silence(agent, site):
    site.pages["/a"] = "text/csv", "Zürich".encode("cp1252")
    assert agent.call("WebFetch", url=f"{site.url}/a").text == f"{web.UNDECODED}\nZ\ufffdrich"


def test_raised_and_lowered_text_stays_apart_from_its_neighbours(agent, site):
    text = "10<sup>6</sup> t of CO<sub>2</sub>"
    site.pages["/a"] = "text/html", f"<p>{text}<table><tr><td>{text}".encode()
    assert agent.call("WebFetch", url=f"{site.url}/a").text.count(text) == 2


def test_a_redirect_to_another_host_passes_the_gate(agent, site):
    assert "redirects to http://localhost" in agent.call("WebFetch", url=f"{site.url}/away").text
    assert [path for path, _ in site.seen] == ["/away"]
    agent.rules(allow="WebFetch(domain:localhost)")
    assert "Café" in agent.call("WebFetch", url=f"{site.url}/away").text


def test_an_endless_download_is_cut_off(agent, site, monkeypatch):
    monkeypatch.setattr(web, "LARGEST_DOWNLOAD", 2**20)
    assert "only the first 1 MiB" in agent.call("WebFetch", url=f"{site.url}/endless").text


def test_failures_are_named(agent, site, project):
    agent.rules(allow="WebFetch")
    for url, cause in [
        (f"{site.url}/gone", "404"),
        (f"{site.url}/loop", "redirects more than"),
        (f"{site.url}/report", "not text"),
        (site.url.replace("http", "https"), "could not be fetched"),
        ((project / "a.txt").as_uri(), "not an http or https URL"),
    ]:
        result = agent.call("WebFetch", url=url)
        assert result.is_error
        assert cause in result.text


def test_no_saved_password_is_sent(agent, site, home):
    (home / ".netrc").write_text("machine 127.0.0.1 login me password hunter2hunter2")
    agent.call("WebFetch", url=f"{site.url}/page")
    assert "Authorization" not in site.seen[0][1]
