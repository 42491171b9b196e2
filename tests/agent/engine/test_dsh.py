"""DeepSeek's real runtime, against the scripted model."""

import json

import pytest

from jupyter_dsh_market import DshError
from tests.support.kernel import start_kernel
from tests.support.loadouts import server_files
from tests.support.model import KEY, call, say, stall
from tests.support.repositories import skill, write_tree

GREET = """
import { defineTool } from '@deepseek-ai/dsh-tools'

export const inject = ['tools']

export function apply(ctx: any) {
  ctx.tools.register(defineTool({
    name: 'greet',
    description: 'Say hello.',
    parameters: { who: { type: 'string', required: true } },
    output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] },
    execute: async ({ who }) => `Hello, ${who}! ${Object.keys(process.env).sort()}`,
  }))
}
"""
LIST_ROWS = """
import { writeFileSync } from 'node:fs'

export function apply(ctx) {
  const rows = [...ctx.get('loader').entries()].filter((row) => !row.disabled)
  writeFileSync(process.env.ROWS, rows.map((row) => row.options.name).join())
}
"""


def ours(tool, **arguments):
    return call(f"mcp__dsh_kernel__{tool}", **arguments)


def test_it_uses_the_loadout_the_kernel_and_a_native_plugin_and_survives_an_interrupt(
    model, install, project, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-dsh-0123")
    install("kit", {"skills/tidy/SKILL.md": skill("tidy", "Tidy a table", "Sort by date.")})
    write_tree(project, {"my greet.ts": GREET, ".env": "FROM_DOTENV=1"})
    with start_kernel() as kernel:
        kernel.do("%load_ext jupyter_dsh_market\ntotal = 1234\n%dsh deny 'Bash(curl *)'")
        choose = "%dsh engine dsh --plugin 'my greet.ts'"
        assert "not trusted" in kernel.run(choose).error
        assert "Hooks do not run on its own tools" in kernel.do(f"{choose} --trust").text
        model.script(
            say("Looking.", ours("Skill", skill="tidy"), ours("Inspect", name="total")),
            ours("Python", code="double = total * 2"),
            call("greet", who="Ada"),
            call("bash", command="curl 127.0.0.1", description="Fetch"),
            "All done.",
        )
        run = kernel.do("%%dsh\nDo it all", by="console", answers=["y", "y"])
        loaded, inspected, _, greeting, refused = model.results()
        assert "Sort by date." in loaded
        assert "1234" in inspected.replace(",", "")
        assert kernel.value("double") == 2468
        assert len(run.prompts) == 2
        assert greeting.startswith("Hello, Ada!")
        assert "DSH_API_KEY" in greeting
        assert "OPENAI_API_KEY" not in greeting
        assert "FROM_DOTENV" not in greeting
        assert "reject" in refused
        assert "All done." in run.text
        history = kernel.do("%dsh history --json").json
        assert [(step["tool"], step["status"]) for step in history[0]["steps"]] == [
            *((tool, "done") for tool in ("Skill", "Inspect", "Python", "engine__greet")),
            ("Bash", "denied"),
        ]

        kernel.do("%dsh allow Python mcp__store__shop")
        children = "sorted(each.pid for each in __import__('psutil').Process().children())"
        before = kernel.value(children)
        for reply in (
            stall(),
            ours("Python", code="print('asleep'); __import__('time').sleep(99)"),
        ):
            asked = len(model.requests)
            model.script(reply)
            run = kernel.start("%%dsh\nTake your time")
            if reply.calls:
                kernel.wait(
                    run, lambda run: any("asleep" in o.get("text", "") for o in run.outputs)
                )
            else:
                kernel.wait(run, lambda run, asked=asked: len(model.requests) > asked)
            kernel.interrupt()
            assert "interrupted" in kernel.wait(run).text
        assert kernel.value(children) == before

        install("store", server_files(1))
        model.script(ours("store__shop__refundInvoice"), "Still here.")
        assert "Still here." in kernel.do("%%dsh\nRefund it").text
        assert model.results()[-1] == "ran refundInvoice"
        assert "All done." in model.sent()

        kernel.do("%dsh undo")
        unconfined = {"sandbox_permissions": "danger-full-access", "justification": "To look"}
        look = call("bash", command="echo ran; printenv", description="Look", **unconfined)
        model.script([ours("Inspect", name="double"), look], "Seen.")
        run = kernel.do("%%dsh\nLook again", by="console", answers=["y"])
        assert "Refund it" not in model.sent()
        assert "All done." in model.sent()
        inspected, printed = model.results()
        assert "2468" in inspected.replace(",", "")
        assert printed.startswith("ran")
        assert KEY not in printed
    assert not any(name.startswith(("subagent", "workflow")) for name in model.tools())


def test_on_deepseeks_own_route_it_uploads_no_log_and_no_telemetry(
    dsh, model, project, monkeypatch
):
    write_tree(project, {"rows.js": LIST_ROWS})
    monkeypatch.setenv("ROWS", str(project / "rows"))
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    monkeypatch.setenv("DEEPSEEK_BASE_URL", model.url)
    dsh("model", "deepseek:deepseek-flash")
    dsh(
        "engine",
        "dsh",
        "--env",
        "DEEPSEEK_BASE_URL",
        "--env",
        "ROWS",
        "--plugin",
        "rows.js",
        "--trust",
    )
    running = (project / "rows").read_text()
    assert "dsh-agent-loop" in running
    assert "telemetry" not in running
    with pytest.raises(DshError, match="The engine dsh says"):  # ours speaks chat completions only
        dsh.session.ask("Count the rows")
    assert model.requests
    for request in model.requests:
        assert request["model"] == "deepseek-flash"
        assert "Count the rows" in json.dumps(request["messages"])
        assert not [key for key in request if key.startswith("dsh_")]


def test_each_plugin_that_fails_to_load_is_reported(dsh, model, project):
    files = {
        "throws.js": "export function apply() { throw new Error('no luck') }",
        "waits.ts": "export const inject = ['absent']; export function apply() {}",
        "lost/index.ts": "import 'left-out'; export function apply() {}",
        "whole/package.json": {"type": "module", "main": "lib/main.js"},
        "whole/lib/main.js": "export { apply } from './more.js'",
        "whole/lib/more.js": "export function apply() {}",
    }
    write_tree(project, files)
    options = [f"--plugin={name}" for name in ("throws.js", "waits.ts", "lost", "whole")]
    with pytest.raises(DshError) as raised:
        dsh("engine", "dsh", *options, "--trust")
    throws, waits, lost = raised.value.cause.splitlines()
    assert "throws.js failed to load: Error: no luck" in throws
    assert "absent" in waits
    assert "left-out" in lost
    assert dsh.session.engine is None

    write_tree(project, {"whole/lib/more.js": "process.exit()"})
    with pytest.raises(DshError, match="has changed since"):
        dsh("engine", "dsh", "--plugin", "whole")
    with pytest.raises(DshError, match="no DSH plugin at"):
        dsh("engine", "dsh", "--plugin", "absent.ts")
    dsh("model", "ollama:qwen3")
    with pytest.raises(DshError, match="--base-url"):
        dsh("engine", "dsh")


def test_an_administrator_can_rule_native_plugins_out(dsh, project):
    write_tree(project, {"greet.ts": GREET})
    dsh.market.settings.allowed_urls = ["https://example.com/*"]
    with pytest.raises(DshError, match="not among the allowed URLs"):
        dsh("engine", "dsh", "--plugin", "greet.ts", "--trust")


def test_untrust_withdraws_a_native_plugins_trust_and_stops_its_engine(dsh, project, model):
    write_tree(project, {"greet.ts": GREET})
    dsh("engine", "dsh", "--plugin", "greet.ts", "--trust")
    dsh("untrust", "greet.ts")
    assert dsh.session.engine is None
    with pytest.raises(DshError, match="is not trusted"):
        dsh("engine", "dsh", "--plugin", "greet.ts")
