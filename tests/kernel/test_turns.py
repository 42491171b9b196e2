import json
import re
import shutil

import pytest

from tests.support.model import KEY, call, cut, fail, say, stall
from tests.support.repositories import commit, skill

TIME = re.compile(r"\d+\.\d s")
TODOS = [
    {"content": "Load it", "status": "completed", "activeForm": "Loading it"},
    {"content": "Plot it", "status": "pending", "activeForm": "Plotting it"},
]


def last_prompt(model):
    return model.requests[-1]["messages"][-1]["content"]


def saved(run):
    """The outputs as nbval compares them."""
    outputs = [each.get("data") or each.get("text") for each in run.outputs]
    return TIME.sub("T", json.dumps([each for each in outputs if each], ensure_ascii=False))


def test_a_turn_shows_reasoning_steps_the_answer_and_a_footer_in_order(kernel, model):
    kernel.do("%dsh allow Python")
    model.script(
        say("Let me see.", call("Python", code="print('four')"), reasoning="Count first."),
        "There are **four**.",
    )
    run = kernel.do("%%dsh\nHow many?", by="notebook")
    *lines, footer = run.text.splitlines()
    assert lines == [
        "∴ Reasoning",
        "Let me see.",
        "✓ Python print('four')",
        "four",
        "There are **four**.",
    ]
    assert re.fullmatch(r"scripted · [\d,]+ tokens in \(50% cached\), \d+ out · [\d.]+ s", footer)
    assert re.search(r"<details[^>]*dsh-reasoning.*Count first\..*</details>", run.html)
    assert "<strong>four</strong>" in run.html
    assert run.html.count("<style>") == 1
    assert all(each.get("data") or each.get("text") for each in run.outputs)


@pytest.mark.parametrize("by", ["notebook", "console"])
def test_the_answer_shows_while_it_is_still_being_written(kernel, model, by):
    model.script(stall("The first words"))
    run = kernel.start("%%dsh\nGo on.", by=by)
    kernel.wait(run, lambda run: "The first words" in run.text)
    kernel.interrupt()
    assert kernel.wait(run).text.count("The first words") == 1


def test_every_front_end_saves_the_same_outputs(kernel, model):
    kernel.do("%dsh allow Python")
    runs = {}
    for by in ("notebook", "nbclient", "nbval", "console"):
        kernel.do("%dsh reset")
        model.script(say("A", call("Python", code="display(1)"), reasoning="R"), "B")
        runs[by] = kernel.do("%%dsh\nGo.", by=by)
    assert len({saved(run) for run in runs.values()}) == 1
    assert "update_display_data" not in {each["msg_type"] for each in runs["nbval"].messages}


@pytest.mark.parametrize(
    "body",
    [
        """{"a": 1} and {k:v for k in d} in $HOME, don't""",
        ">>> x = 1\n... y\nIn [1]: z",
        "    indented\n\tand a tab\\\n%time !ls\nWhat is this?",
        "'''unclosed \"quotes\" \\n 数据",
    ],
)
def test_the_body_is_sent_as_typed(kernel, model, body):
    model.script("One.", "Two.")
    kernel.do(f"\n%%dsh\n{body}\n")
    assert last_prompt(model).endswith(body)
    kernel.do(f"get_ipython().run_cell_magic('dsh', '', {body!r})")
    assert last_prompt(model).endswith(body)


def test_a_prompt_on_the_first_line_is_sent_as_typed(kernel, model):
    model.script("Yes.")
    kernel.do("%%dsh is {x} in $HOME, or don't you know?")
    assert last_prompt(model).endswith("is {x} in $HOME, or don't you know?")


@pytest.mark.parametrize("outer", ["%%time", "%%capture kept"])
def test_a_turn_can_be_nested_in_another_magic(kernel, model, outer):
    model.script("Nested.")
    kernel.do(f"{outer}\n%%dsh\nHello")
    assert last_prompt(model).endswith("Hello")


def test_running_a_cell_again_replaces_its_turn(kernel, model):
    model.script("One.", "Two.")
    kernel.do("%%dsh\nFirst wording", by="notebook", cell="c1")
    kernel.do("%%dsh\nSecond wording", by="notebook", cell="c1")
    assert "First wording" not in model.sent()


def test_a_model_error_fails_the_cell_with_its_cause_and_no_traceback(kernel, model):
    model.script(fail(400, "The \x1b[2Jcontext is malformed"))
    run = kernel.run("%%dsh\nHello", by="notebook")
    assert not run.ok
    assert "context is malformed" in run.error
    assert "\x1b" not in run.error
    assert "Traceback" not in run.error
    assert "Working" not in run.text


def test_with_no_model_a_turn_fails_with_the_lines_to_type(kernel):
    kernel.do("import os; del os.environ['DSH_MODEL'], os.environ['DSH_BASE_URL']")
    assert "%dsh model deepseek:" in kernel.run("%%dsh\nHello").error


def test_an_empty_cell_says_where_the_prompt_goes(kernel):
    assert "has no prompt" in kernel.run("%%dsh\n \n").error


@pytest.mark.parametrize("by", ["notebook", "nbval"])
def test_a_reply_that_was_cut_off_is_taken_back(kernel, model, by):
    model.script(cut("Half a thou"), "The whole thought.")
    run = kernel.do("%%dsh\nHello", by=by)
    assert "Half a thou" not in run.text
    assert "The whole thought." in run.text
    assert run.html.count("<style>") == 1


def test_a_subagents_steps_are_nested_and_a_to_do_list_is_a_list(kernel, model):
    model.script(
        call("TodoWrite", todos=TODOS),
        call("Agent", description="Look around", prompt="List the files"),
        call("Glob", pattern="*.csv"),
        "None there.",
        "Done.",
    )
    run = kernel.do("%%dsh\nGo.")
    assert run.text.splitlines()[:5] == [
        "☑ Load it",
        "☐ Plot it",
        "✓ Agent Look around",
        "  ✓ Glob *.csv",
        "Done.",
    ]
    assert re.search(r'dsh-nested"><details.*Glob', run.html)


@pytest.mark.parametrize(
    "code",
    [
        "print('begun', flush=True)\nwhile True: pass",
        "import time; print('begun', flush=True); time.sleep(600)",
        "import asyncio; print('begun', flush=True); await asyncio.sleep(600)",
        "import asyncio; await asyncio.sleep(0); print('begun', flush=True)\nwhile True: pass",
    ],
)
def test_an_interrupt_stops_the_agents_code_and_the_next_turn_works(kernel, model, code):
    kernel.do("%dsh allow Python")
    model.script(call("Python", code=code, description="Wait"), "Still here.")
    run = kernel.start("%%dsh\nGo.", by="notebook")
    kernel.wait(run, lambda run: "begun" in run.text)
    kernel.interrupt()
    kernel.wait(run)
    assert (run.reply["ename"], run.error) == ("KeyboardInterrupt", "Interrupted.")
    assert "■ Python Wait (interrupted)" in run.text
    assert "Still here." in kernel.do("%%dsh\nAgain.").text


def test_a_key_reaches_neither_the_cell_nor_the_model(kernel, model):
    kernel.do("%dsh allow Python")
    code = (
        "import os; key = os.environ['DSH_API_KEY']; print(key); display(key)\n"
        "os.system('echo $DSH_API_KEY; echo $DSH_API_KEY >&2'); raise ValueError(key)"
    )
    model.script(call("Python", code=code), f"It is {KEY}.")
    run = kernel.do("%%dsh\nShow the key.", by="notebook")
    assert KEY not in json.dumps(run.outputs)
    assert KEY not in model.sent()
    assert model.results()[0].count("[redacted]") == 5


def test_a_replayed_turn_is_marked_and_rebuilds_the_variables(kernel, model):
    model.script(call("Python", code="total = 6 * 7\nobject()"), "Done.")
    kernel.do("%dsh allow Python\n%dsh session sums")
    live = kernel.do("%%dsh\nMultiply.")
    kernel.do("del total\n%dsh session sums --replay")
    replayed = kernel.do("%%dsh\nMultiply.")
    assert "replayed" not in live.text
    assert replayed.text.splitlines()[-1].startswith("replayed")
    assert (len(model.requests), kernel.value("total")) == (2, 42)


def test_only_a_long_turn_asks_for_attention_when_it_ends(kernel, model):
    model.script("Quick.", "Slow.")
    quick = kernel.do("%%dsh\nOne", by="notebook")
    kernel.do(
        "from jupyter_dsh_market.kernel.output import turn_view as turn\n"
        "usual, turn.LONG_TURN_SECONDS = turn.LONG_TURN_SECONDS, 0"
    )
    slow = kernel.do("%%dsh\nTwo", by="notebook")
    kernel.do("turn.LONG_TURN_SECONDS = usual")
    assert "The agent has answered" in str(slow.messages)
    assert "dsh_attention" not in str(quick.messages) + str(slow.outputs)


def test_an_image_that_a_tool_returns_is_shown(kernel, model):
    kernel.do("from PIL import Image; Image.new('RGB', (4, 4)).save('dot.png')")
    model.script(call("Read", file_path="dot.png"), "A dot.")
    assert "image/png" in kernel.do("%%dsh\nLook.").outputs[2]["data"]


def test_slash_and_at_names_complete(kernel, install):
    install("stats", {"skills/describe/SKILL.md": skill("describe", "Describe a table")})
    kernel.do("orders = [1]")
    assert kernel.complete("%%dsh\nLook at @ord")["matches"] == ["@orders"]
    reply = kernel.complete("%%dsh\n/desc")
    assert (reply["matches"], reply["cursor_start"]) == (["/stats:describe"], len("%%dsh\n"))
    assert kernel.complete("%%dsh\nplease pri")["matches"] == []


def test_from_a_git_marketplace_to_a_new_variable(kernel, model, test_data, tmp_path):
    source = tmp_path / "knowledge"
    shutil.copytree(test_data / "corpus/anthropics+knowledge-work-plugins", source)
    commit(source)
    kernel.do("import sqlite3, pandas as pd; orders = pd.DataFrame({'amount': [2, 3, 5]})")
    kernel.do("orders.to_sql('orders', sqlite3.connect('shop.db'), index=False)")
    kernel.do(f"%dsh source add {source.as_uri()}")
    kernel.do("%dsh install data")
    kernel.do("%dsh install sqlite --trust")
    kernel.do("%dsh skill explore-data")
    kernel.do("%dsh allow Python mcp__sqlite__sqlite__query")
    model.script(
        call(
            "mcp__sqlite__sqlite__query",
            database="shop.db",
            sql="select max(amount) as most from orders",
        ),
        call("Python", code="total = int(orders.amount.sum())"),
        "The total is 10.",
    )
    run = kernel.do("%%dsh\nExplore @orders")
    body = (source / "data/skills/explore-data/SKILL.md").read_text().split("---", 2)[2]
    assert body.strip().splitlines()[-1] in model.sent(0)
    assert "most" in model.results(1)[0]
    assert "<td>5</td>" in run.html
    assert kernel.value("total") == 10
