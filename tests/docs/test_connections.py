import asyncio
import json
import os
import re
import shlex
import sys

import httpx2
from mcp import Client, StdioServerParameters

from jupyter_dsh_market import Market
from tests.docs.pages import ROOT, examples, filled
from tests.support.mcp_remote import Remote
from tests.support.model import call
from tests.support.repositories import write_tree


class Crm(Remote):
    def __init__(self):
        super().__init__(oauth=True)
        self._server.resource("crm://schema", name="schema")(lambda: "accounts(name, region)")

        @self._server.tool()
        def list_accounts(region: str) -> list[dict[str, str]]:
            return [{"name": "Acme", "region": region}]


def test_servers_are_added_logged_in_to_and_called(kernel, model, project):
    [add] = examples("mcp.md#mcp-servers")
    [use] = examples("mcp.md#from-python")
    write_tree(project, {"data/orders.csv": "Ada,9"})
    (project / "node_modules").symlink_to(ROOT / "tests/node/node_modules")
    kernel.do("%env npm_config_offline=true\n%env npm_config_update_notifier=false")
    with Crm() as crm:
        add = filled(add, {"https://crm.example.com": crm.url})
        assert add.count("://") == 1
        cell = kernel.wait(kernel.start(add), until=lambda run: "/authorize" in run.text)
        httpx2.get(re.search(r"http://\S+/authorize\S+", cell.text)[0], follow_redirects=True)
        assert kernel.wait(cell).ok, cell.error
        assert [row["state"] for row in kernel.do("%dsh mcp --json").json] == ["connected"] * 2

        assert "accounts(name, region)" in kernel.do(use).text
        assert kernel.value("accounts.to_dict('list')") == {"name": ["Acme"], "region": ["EMEA"]}
        path = str(project / "data/orders.csv")
        model.script(call("mcp__files__read_text_file", path=path), "Read.")
        kernel.do("%%dsh\nRead the orders")
        assert "Ada,9" in model.results()[0]
        kernel.do("%dsh mcp remove crm")


def test_the_declared_servers_are_accepted_once_their_variables_are_set(kernel, home):
    [declarations] = examples("mcp.md#declaring-servers")
    write_tree(home, {".dsh/mcp.json": declarations})
    unset = kernel.do("%dsh mcp --no-start --json").json
    assert [row["state"] for row in unset] == ["needs setup"] * 2

    kernel.do("%env DB_TOKEN=database-0123\n%env TICKETS_TOKEN=tickets-0123")
    rows = kernel.do("%dsh mcp --no-start --json").json
    assert {row["name"]: row["cause"] for row in rows} == {"warehouse": "", "tickets": ""}
    assert not Market().loadout().diagnostics


def test_the_command_that_other_clients_are_given_serves_the_loadout():
    """The clients themselves are other vendors' programs, and are not run."""
    lines, jupyter_ai, intelligence = examples("other-agents.md#serving-the-loadout")
    declared = [
        *json.loads(jupyter_ai)["mcp_servers"],
        json.loads(intelligence)["mcpServers"]["dsh"],
    ]
    commands = {(each["command"], *each["args"]) for each in declared}
    commands |= {tuple(shlex.split(line.partition(" -- ")[2])) for line in lines.splitlines()}
    [(program, *arguments)] = commands
    Market().install("dataframes")

    async def tools():
        command = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
        async with Client(command) as client:
            return {tool.name: tool.description for tool in (await client.list_tools()).tools}

    assert "check-join" in asyncio.run(tools())["Skill"]


def test_an_outside_engine_takes_a_turn_and_hands_the_conversation_back(kernel, model):
    [cell] = examples("other-agents.md#outside-engines")
    agent = shlex.join([sys.executable, str(ROOT / "tests/support/acp_agent.py")])
    choose, show, leave = filled(cell, {"my-agent": agent}).splitlines()
    kernel.do(f"%env MY_AGENT_KEY=its-own-0123\n{choose}")
    assert "not recorded" in kernel.do(show).text
    assert "MY_AGENT_KEY" in kernel.do('%%dsh\n[["report"]]').text

    kernel.do(leave)
    model.script("Ours.")
    kernel.do("%%dsh\nGo on")
    assert '[["report"]]' in model.sent()


def test_deepseek_harness_starts_and_runs_a_native_plugin(kernel, model, project):
    [plain] = examples("other-agents.md#deepseek-harness")
    plugin, load = examples("other-agents.md#native-plugins")
    assert "The engine is" in kernel.do(plain).text

    write_tree(project, {"greet.ts": plugin})
    kernel.do(load, by="console", answers=["y"])
    model.script(call("greet", who="Ada"), "Greeted.")
    kernel.do("%%dsh\nGreet Ada")
    assert model.results() == ["Hello, Ada!"]
    kernel.do("%dsh engine builtin")
