import asyncio
import json
import os
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

import pytest
from mcp import Client, MCPError, StdioServerParameters

from jupyter_dsh_market import Market
from tests.support.internals.commands import main
from tests.support.loadouts import server_files, skill_files
from tests.support.mcp_stdio import EVERYTHING, Sample, declare
from tests.support.repositories import skill, write_tree

SERVE = [str(Path(sys.executable).with_name("jupyter-dsh")), "serve"]
INSPECTOR = Path(__file__).parents[2] / "node/node_modules/.bin/mcp-inspector"
KIT = {
    "skills/tidy/SKILL.md": skill("tidy", "Tidy a messy table", "Sort by $ARGUMENTS."),
    "skills/tidy/notes/a b.md": "Keep the header.",
    "skills/tidy/logo.png": b"\x89PNG\xff",
    "skills/tidy/.env": "TOKEN=hidden",
    "skills/long/SKILL.md": skill("long", "Long", "word " * 9000 + "end", context="fork"),
    "skills/wipe/SKILL.md": skill("wipe", "Wipe the disk"),
    "commands/report.md": "Report on $ARGUMENTS.",
    **server_files(2),
}


def talk(conversation, **options):
    async def run():
        command = StdioServerParameters(command=SERVE[0], args=SERVE[1:], env=dict(os.environ))
        async with asyncio.timeout(120), Client(command, **options) as client:
            await conversation(client)

    asyncio.run(run())


async def tools(client):
    return {tool.name: tool for tool in (await client.list_tools()).tools}


async def said(client, name, **arguments):
    return "\n".join(block.text for block in (await client.call_tool(name, arguments)).content)


def test_the_mcp_inspector_lists_tools_loads_a_skill_and_calls_a_plugins_tool(install):
    def inspect(method, *words):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        argv = [INSPECTOR, "--cli", *SERVE, "--method", method, *words]
        return json.loads(subprocess.check_output(argv, env={**os.environ, "PATH": path}))

    install("kit", KIT)
    names = [tool["name"] for tool in inspect("tools/list")["tools"]]
    assert names == ["Skill", "SkillSearch", "kit__shop__action_0", "kit__shop__refundInvoice"]
    loaded = inspect("tools/call", "--tool-name", "Skill", "--tool-arg", "skill=tidy", "args=date")
    assert "Sort by date." in loaded["content"][0]["text"]
    called = inspect("tools/call", "--tool-name", "kit__shop__refundInvoice")
    assert called["content"][0]["text"] == "ran refundInvoice"


def test_it_offers_skills_their_files_and_commands(install):
    (install("kit", KIT) / "skills/tidy/out.py").symlink_to("../../server.py")
    install("many", skill_files(fillers=120))

    async def conversation(client):
        assert list((await tools(client))["Skill"].input_schema["properties"]) == ["skill", "args"]
        assert "kit:tidy" in await said(client, "SkillSearch", query="messy table")
        assert "word end" in await said(client, "Skill", skill="long")
        assert "Did you mean" in await said(client, "Skill", skill="tidi")
        assert (await client.call_tool("Skill", {})).is_error

        assert "kit:report" in [each.name for each in (await client.list_prompts()).prompts]
        prompt = await client.get_prompt("kit:report", {"args": "May"})
        assert "Report on May." in prompt.messages[0].content.text

        first = await client.list_resources()
        second = await client.list_resources(cursor=first.next_cursor)
        uris = {each.name: each.uri for each in first.resources + second.resources}
        assert (len(uris), second.next_cursor) == (128, None)
        note = await client.read_resource(uris["kit:tidy/notes/a b.md"])
        assert note.contents[0].text == "Keep the header."
        logo = await client.read_resource(uris["kit:tidy/logo.png"])
        assert b64decode(logo.contents[0].blob) == KIT["skills/tidy/logo.png"]
        for name in (".env", "out.py", "..%2F..%2Fserver.py", "absent", "notes", "%00"):
            with pytest.raises(MCPError, match=r"has no file|outside"):
                await client.read_resource(f"skill://kit%3Atidy/{name}")

    talk(conversation)


def test_deny_rules_trust_and_hooks_apply_and_nothing_asks(install):
    block = {"type": "command", "command": "grep -q forbidden && echo No. >&2 && exit 2; exit 0"}
    install("kit", KIT | {"hooks/hooks.json": {"hooks": {"PreToolUse": [{"hooks": [block]}]}}})
    install("stranger", server_files(1), trust=False)
    assert main(["deny", "Skill(wipe)", "mcp__kit__shop__action_0"]) == 0
    assert main(["ask", "mcp__kit__shop__refundInvoice"]) == 0

    async def conversation(client):
        listed = await tools(client)
        assert list(listed) == ["Skill", "SkillSearch", "kit__shop__refundInvoice"]
        assert "kit:tidy" in listed["Skill"].description
        assert "wipe" not in listed["Skill"].description
        assert "wipe" not in await said(client, "SkillSearch", query="wipe the disk")
        assert await said(client, "kit__shop__refundInvoice") == "ran refundInvoice"
        assert "A hook blocked" in await said(
            client, "kit__shop__refundInvoice", invoice="forbidden"
        )
        assert "denied" in await said(client, "Skill", skill="kit:wipe")
        for name in ("kit__shop__action_0", "stranger__shop__refundInvoice", "Bash", "Python"):
            with pytest.raises(MCPError, match="no tool named"):
                await client.call_tool(name, {})
        with pytest.raises(MCPError, match="no prompt named"):
            await client.get_prompt("kit:wipe")
        with pytest.raises(MCPError, match="no skill named"):
            await client.read_resource("skill://kit%3Awipe/SKILL.md")

    talk(conversation)


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}])
def test_a_servers_structured_content_is_passed_on(install, tmp_path, options):
    install("kit", KIT)
    declare(db=Sample(tmp_path / "journal")())

    async def conversation(client):
        rows = (await client.call_tool("db__rows", {})).structured_content["result"]
        assert rows[0] == {"city": "Oslo", "sales": None}
        for name, arguments in [("Skill", {"skill": "tidy"}), ("SkillSearch", {"query": "tidy"})]:
            assert (await client.call_tool(name, arguments)).structured_content is None

    talk(conversation, **options)


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}])
def test_a_servers_prompts_and_progress_are_passed_on(options):
    declare(everything=EVERYTHING)
    heard = []

    async def hear(progress, total, message):
        heard.append(progress / total)

    async def conversation(client):
        listed = {each.name: each for each in (await client.list_prompts()).prompts}
        arguments = listed["everything:args-prompt"].arguments
        assert [each.name for each in arguments if each.required] == ["city"]
        prompt = await client.get_prompt("everything:args-prompt", {"city": "Oslo"})
        assert "Oslo" in prompt.messages[0].content.text

        slow = "everything__trigger-long-running-operation"
        await client.call_tool(slow, {"duration": 0.2, "steps": 2}, progress_callback=hear)
        assert heard[0] == 0.5

        assert main(["deny", "mcp__everything"]) == 0
        assert not (await client.list_prompts()).prompts
        with pytest.raises(MCPError, match="no prompt named"):
            await client.get_prompt("everything:simple-prompt")

    talk(conversation, **options)


def test_a_change_is_announced_to_a_client_that_subscribes(install):
    async def conversation(client):
        assert list(await tools(client)) == ["Skill", "SkillSearch"]
        async with client.listen(tools_list_changed=True) as changes:
            install("kit", KIT)
            await anext(aiter(changes))
        assert "kit__shop__refundInvoice" in await tools(client)

    talk(conversation)


def test_a_change_is_announced_to_an_older_client_unasked(install):
    install("kit", KIT)
    heard = asyncio.Queue()

    async def conversation(client):
        assert len(await tools(client)) == 4
        Market().uninstall("kit")
        methods = {(await heard.get()).method for _ in range(3)}
        kinds = ("tools", "prompts", "resources")
        assert methods == {f"notifications/{kind}/list_changed" for kind in kinds}
        assert len(await tools(client)) == 2

    talk(conversation, mode="legacy", message_handler=heard.put)


def test_a_project_that_names_it_as_a_server_does_not_start_it_without_end(project):
    own = {"command": SERVE[0], "args": SERVE[1:]}
    write_tree(project, {".mcp.json": {"mcpServers": {"dsh": own}}})
    assert main(["trust"]) == 0

    async def conversation(client):
        assert list(await tools(client)) == ["Skill", "SkillSearch"]

    talk(conversation)
