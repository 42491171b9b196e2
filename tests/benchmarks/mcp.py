"""What known servers add to a first request, and what the bridge adds to a call."""

from pathlib import Path

from tests.support.mcp_stdio import EVERYTHING
from tests.support.repositories import write_tree

from .harness import Figure, interleave
from .model import Stopwatch
from .turns import three_servers

CALLS = 100
CLIENTS = """
import asyncio, queue
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from jupyter_dsh_market import current_session
from jupyter_dsh_market.connectors.event_loop import submit, wait_for
from jupyter_dsh_market.connectors.mcp.records import Caller

server = current_session().mcp["everything"]
echo = current_session().mcp.find_tool("everything", "echo")

async def connect():
    with open("log", "w") as log:
        transport = stdio_client(StdioServerParameters(**{server!r}), errlog=log)
        async with Client(transport, mode="legacy") as client:
            connected.put(client)
            await asyncio.Event().wait()

async def bare(times):
    for _ in range(times):
        assert (await client.call_tool("echo", {{"message": "hi"}})).content

async def bridged(times):
    for _ in range(times):
        echo.check({{"message": "hi"}})
        assert (await echo.call({{"message": "hi"}}, Caller()))["content"]

connected = queue.Queue()
connection = submit(connect())
client = connected.get()
"""


def figures(bench):
    with Stopwatch() as model:
        yield first_request(bench, model)
        if bench.has(Path(EVERYTHING["command"]).exists(), "Without tests/node, no MCP call."):
            yield from calls(bench, model)


def first_request(bench, model):
    """The model library is loaded, but no server has run in this kernel."""
    plain, served = bench.home("no-servers"), bench.home("servers")
    declared = {".dsh/mcp.json": three_servers(served)}

    def sample(home, files, *holding):
        write_tree(home, {".dsh/mcp.json": {}})
        with model.notebook(home) as kernel:
            model.turn(kernel)
            kernel.run("%dsh reset")
            write_tree(home, files)
            return model.turn(kernel, *holding)[0]

    cached = served, declared, "mcp__three__refundInvoice"
    sample(*cached)
    some, none = interleave(
        5, some=lambda _: sample(*cached), none=lambda _: sample(plain, {})
    ).values()
    work = "Added to the first request by 3 cached servers"
    return Figure(work, some - none, "the request with none", none, limit=10)


def calls(bench, model):
    home = bench.home("calls")
    write_tree(home, {".dsh/mcp.json": {"mcpServers": {"everything": EVERYTHING}}})
    with model.notebook(home, CLIENTS.format(server=EVERYTHING)) as kernel:
        agent, python, crossing, alone = interleave(
            21,
            agent=lambda _: kernel.repeat(f"wait_for(bridged({CALLS}))", 1) / CALLS,
            python=lambda _: kernel.repeat("assert 'hi' in server.echo(message='hi')", CALLS),
            crossing=lambda _: kernel.repeat("wait_for(bare(1))", CALLS),
            alone=lambda _: kernel.repeat(f"wait_for(bare({CALLS}))", 1) / CALLS,
        ).values()
    beside = "the MCP client alone", alone
    yield Figure("An MCP call, as the agent makes it", agent, *beside, ratio=1.5)
    yield Figure("An MCP call from Python, with no `await`", python, *beside, ratio=1.5)
    yield Figure("Floor: the MCP client alone, called with no `await`", crossing, *beside)
