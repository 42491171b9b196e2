import re
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
import yaml

from tests.support.internals.commands import Operations

DOCUMENT = yaml.safe_load((Path(__file__).parents[2] / "schemas/openapi.yaml").read_bytes())
OPERATIONS = {
    operation["operationId"]: (method.upper(), f"dsh/api{path.replace('{id}', 'nothing')}")
    for path, item in DOCUMENT["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}
ROUTES = pytest.mark.parametrize(("method", "path"), OPERATIONS.values(), ids=list(OPERATIONS))


def reached_the_market(answer):
    """Only the market's own errors have a remedy."""
    status, body = answer
    return status == 200 or (status in (400, 404) and "remedy" in body)


@pytest.fixture(scope="module")
def cookies(shared_server):
    """The headers of a browser that has logged in, but for its XSRF token."""
    with urlopen(f"{shared_server.url}api/me?token={shared_server.token}") as response:
        (login,) = re.findall(r"username-[^;]+", str(response.headers))
    return {"Cookie": f"{login}; _xsrf=abcd"}


def test_the_document_describes_exactly_the_operations():
    assert set(OPERATIONS) == {name for name in vars(Operations) if name[0] != "_"} - {"progress"}


@ROUTES
def test_a_route_needs_the_token(server, method, path):
    assert reached_the_market(server.request(method, path))
    assert server.request(method, path, headers={})[0] == 403
    assert server.request(method, path, headers={"Authorization": "token wrong"})[0] == 403


@ROUTES
def test_a_route_asks_the_authorizer_for_its_own_action(server, method, path):
    def denying(action):
        headers = {"Authorization": f"token {server.token}", "X-Deny": f"{action} dsh"}
        return server.request(method, path, headers=headers)

    own, other = ("read", "write") if method == "GET" else ("write", "read")
    assert denying(own)[0] == 403
    assert reached_the_market(denying(other))


@ROUTES
def test_a_route_takes_a_cookie_only_from_its_own_page(server, cookies, method, path):
    page = cookies | {"X-XSRFToken": "abcd"}
    assert reached_the_market(server.request(method, path, headers=page))
    elsewhere = page | {"Origin": "http://elsewhere.invalid"}
    assert not reached_the_market(server.request(method, path, headers=elsewhere))
    if method != "GET":
        assert server.request(method, path, headers=cookies)[0] == 403


def test_a_login_can_return_only_to_a_user_who_may_write(server):
    def status(headers):
        address = urlsplit(server.url)
        connection = HTTPConnection(address.netloc)
        connection.request(
            "GET", f"{address.path}dsh/oauth/x/callback?state=s&code=c", None, headers
        )
        with connection.getresponse() as response:
            return response.status

    token = {"Authorization": f"token {server.token}"}
    assert status(token) == 404
    assert status(token | {"X-Deny": "write dsh"}) == 403
    assert status({}) == 302
