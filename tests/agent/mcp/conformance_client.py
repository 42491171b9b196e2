"""The client that @modelcontextprotocol/conformance runs: a user who types our commands.

It follows each login link as a browser would, and sends every form as it stands.
"""

import json
import os
import re
import sys
import tempfile

import httpx2
from traitlets.config import Config

from jupyter_dsh_market import Market
from tests.support.internals.agent import AgentSession, Frontend
from tests.support.internals.commands import Context, execute
from tests.support.internals.connectors import LoginRequiredError

LOGINS = 3


class User(Context, Frontend):
    def show(self, blocks):
        for link in re.findall(r"log in to \w+: (\S+)", blocks[0].text):
            httpx2.get(link, follow_redirects=True)

    def ask(self, form):
        return {}


def use_every_tool(user):
    for tool in execute(["mcp", "tools", "server"], user).data:
        numbers = [f"{name}=1" for name in tool["schema"].get("required", ())]
        execute(["mcp", "call", "server", tool["name"], *numbers], user)


def main(url):
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    oauth = {key: given[key] for key in ("client_id", "client_secret") if key in given}
    settings = {
        "servers": {"server": {"url": url, "oauth": oauth}},
        "client_metadata_url": "https://conformance-test.local/client-metadata.json",
    }
    user = User()
    user.market = Market(config=Config({"McpSettings": settings}))
    with AgentSession(market=user.market, frontend=user) as user.session:
        for _ in range(LOGINS):
            try:
                return use_every_tool(user)
            except LoginRequiredError as error:
                scopes = [f"--scope={scope}" for scope in error.scopes]
                execute(["mcp", "login", "server", *scopes], user)
        return use_every_tool(user)


with tempfile.TemporaryDirectory() as os.environ["DSH_HOME"]:
    main(sys.argv[1])
