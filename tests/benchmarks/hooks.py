"""What hooks add to a tool step, as the model sees it."""

import random
from statistics import median

from tests.support.repositories import marketplace, write_tree

from .harness import Figure, interleave
from .model import TOOL, Stopwatch

COMMANDS = {
    "bare": ("`true`", "true"),
    "shell": ("`grep`", "grep -q secret && exit 2; exit 0"),
    "script": ("a Python script", "python -c 'import json, sys; json.load(sys.stdin)'"),
}
UNMATCHED = 50
CALLS = 10
TURNS = 151
SETUP = """
%dsh source add ./source
%dsh install guards --trust
import asyncio, os, subprocess, sys
os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]

def run(line):
    subprocess.run(["bash", "-c", line], input=b"{}", capture_output=True, check=True)

async def run_async(line):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    child = await asyncio.create_subprocess_exec("bash", "-c", line, **pipes)
    await child.communicate(b"{}")
"""


def tools():
    """The same processes run in the same place: between two requests, and not in a warm loop."""

    def tool(name, work="pass", kind="def"):
        text = TOOL.format(name=name).replace("def", kind)
        return name, text.replace("return", f"{work}; return")

    yield from (tool("plain"), tool("idle", kind="async def"))
    for name, (_, line) in COMMANDS.items():
        yield tool(name)
        yield tool(f"own_{name}", f"run({line!r})")
        yield tool(f"awaited_{name}", f"await run_async({line!r})", "async def")


def figures(bench):
    home, cells = bench.home("hooks"), dict(tools())
    lines = {name: line for name, (_, line) in COMMANDS.items()}
    lines |= {f"^mcp__other{number}__.*": "exit 2" for number in range(UNMATCHED)}
    groups = [
        {"matcher": matcher, "hooks": [{"type": "command", "command": line}]}
        for matcher, line in lines.items()
    ]
    files = {"hooks/hooks.json": {"hooks": {"PreToolUse": groups}}}
    write_tree(home / "source", marketplace("hooks", {"guards": files}))
    with Stopwatch() as model, model.notebook(home, SETUP, *cells.values()) as kernel:

        def steps(switch, names):
            kernel.run(f"%dsh {switch} guards\n%dsh reset")
            return model.steps(kernel, "%%dsh\nGo", names)

        def added(number):
            """To an empty step of the same turn, since the machine drifts by more than a hook."""
            order = random.Random(number).sample(list(cells), len(cells))
            spent = dict(zip(order, steps("enable", ["plain", *order])[1:], strict=True))
            return [spent[name] - spent["idle" if "awaited" in name else "plain"] for name in cells]

        none, plain = interleave(
            21,
            none=lambda _: median(steps("disable", ["plain"] * CALLS)),
            plain=lambda _: median(steps("enable", ["plain"] * CALLS)),
        ).values()
        found = dict(zip(cells, interleave(TURNS, added=added)["added"], strict=True))
    work = f"A step with {len(lines)} hooks that do not match"
    yield Figure(work, plain, "with none", none, limit=none + 5)
    for name, (kind, _) in COMMANDS.items():
        beside = "its process", found[f"own_{name}"]
        yield Figure(f"Added by a hook that runs {kind}", found[name], *beside, ratio=1.2)
        yield Figure(f"Floor: asyncio alone runs {kind}", found[f"awaited_{name}"], *beside)
