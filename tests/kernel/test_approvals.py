import json

import pytest

from tests.support.kernel import DEADLINE
from tests.support.model import call

WIDGET = "application/vnd.jupyter.widget-view+json"
QUESTION = {
    "question": "Which region?",
    "header": "Region",
    "multiSelect": False,
    "options": [
        {"label": "North", "description": "Cold"},
        {"label": "South", "description": "Warm"},
    ],
}


def need_buttons():
    pytest.importorskip("ipykernel", "7.4", reason="An older kernel asks for a typed answer.")


def wait_for_dialog(kernel, code="%%dsh\nGo."):
    need_buttons()
    run = kernel.start(code, by="notebook")
    return kernel.wait(run, lambda run: any(WIDGET in each.get("data", ()) for each in run.outputs))


def widgets(run, **traits):
    opened = [each["content"] for each in run.messages if each["msg_type"] == "comm_open"]
    return [each for each in opened if traits.items() <= each["data"]["state"].items()]


def shown(run):
    return "".join(each["data"]["state"]["value"] for each in widgets(run, _model_name="HTMLModel"))


def send(kernel, widget, **data):
    content = {"comm_id": widget["comm_id"], "data": data}
    kernel.client.shell_channel.send(kernel.client.session.msg("comm_msg", content))


def click(kernel, run, label, index=0):
    send(
        kernel, widgets(run, description=label)[index], method="custom", content={"event": "click"}
    )


def next_widget(kernel, run, **traits):
    """Wait for a widget that a click creates, whose messages are not those of the cell."""
    while True:
        message = kernel.client.get_iopub_msg(timeout=DEADLINE)
        if message["parent_header"].get("msg_id") == run.id:
            run.hear(message)
        elif message["content"].get("data", {}).get("state", {}).items() >= traits.items():
            return message["content"]


def draw_probe(kernel, run):
    """Draw the widget by which the kernel learns that every change has been sent."""
    send(kernel, next_widget(kernel, run, _view_count=0), method="update", state={"_view_count": 1})


@pytest.mark.parametrize("by", ["nbclient", "nbval"])
def test_with_nobody_there_a_call_is_denied_and_the_cell_says_how_to_allow_it(kernel, model, by):
    model.script(call("Python", code="ran = True"), "I could not.")
    run = kernel.do("%%dsh\nGo.", by=by)
    assert "%dsh allow Python" in run.text
    assert "(denied)" in run.text
    assert not kernel.value("'ran' in globals()")


def test_calls_are_reviewed_together_each_with_its_exact_arguments(kernel, model, project):
    (project / "notes.txt").write_text("old line\n")
    model.script(
        call("Read", file_path="notes.txt"),
        [
            call("Python", code="x = '<b>' # \u202e"),
            call("Edit", file_path="notes.txt", old_string="old", new_string="new"),
        ],
        "Done.",
    )
    run = wait_for_dialog(kernel)
    for expected in ("Allow Python?", "&lt;b&gt;", "\\u202e", '"gd">-old line', "holds for Python"):
        assert expected in shown(run)
    click(kernel, run, "Deny", 1)
    click(kernel, run, "Allow all")
    draw_probe(kernel, run)
    assert kernel.wait(run).ok
    assert kernel.value("x") == "<b>"
    assert (project / "notes.txt").read_text() == "old line\n"


def test_an_approval_asks_for_attention_and_leaves_no_widget_behind(kernel, model):
    model.script(call("Python", code="a = 1"), call("Python", code="b = 2"), "Done.")
    run = wait_for_dialog(kernel)
    click(kernel, run, "Always allow")
    kernel.wait(run)
    notes = [each["content"].get("transient", {}).get("dsh_attention") for each in run.messages]
    approvals = [note["body"] for note in notes if note and "approval" in note["title"]]
    assert approvals == ["Allow Python?"]
    assert "widget" not in json.dumps(run.outputs)
    closed = {
        each["content"]["comm_id"] for each in run.messages if each["msg_type"] == "comm_close"
    }
    assert closed == {each["comm_id"] for each in widgets(run)}
    assert run.text.splitlines()[:3] == ["✓ Python a = 1", "✓ Python b = 2", "Done."]
    assert len(run.outputs) == 4


def test_an_interrupt_takes_the_buttons_away(kernel, model):
    model.script(call("Python", code="ran = True"))
    run = wait_for_dialog(kernel)
    kernel.interrupt()
    assert "widget" not in json.dumps(kernel.wait(run).outputs)
    assert not kernel.value("'ran' in globals()")


def test_once_the_buttons_have_left_the_page_the_turn_ends(kernel, model):
    risky = call("Python", code="ran = True")
    model.script(risky)
    run = wait_for_dialog(kernel)
    (root,) = widgets(run, _view_count=0)
    for count in (1, 0):
        send(kernel, root, method="update", state={"_view_count": count})
    assert kernel.wait(run).ok  # or the cell's next run, queued behind it, would be dropped
    assert not kernel.value("'ran' in globals()")
    model.script(risky, "Done.")
    run = wait_for_dialog(kernel)
    click(kernel, run, "Allow once")
    kernel.wait(run)
    assert kernel.value("ran")


def test_where_buttons_never_appear_the_question_is_typed(kernel, model):
    model.script(call("Python", code="ran = True"), "Done.")
    kernel.do(
        "from jupyter_dsh_market.kernel import frontend\n"
        "before, frontend.APPEAR_SECONDS = frontend.APPEAR_SECONDS, 0"
    )
    run = kernel.run("%%dsh\nGo.", by="notebook", answers=["y"])
    kernel.do("frontend.APPEAR_SECONDS = before")
    assert "Allow Python?" in run.prompts[0]["prompt"]
    assert kernel.value("ran")


def test_where_the_front_end_refuses_widgets_the_question_is_typed_at_once(kernel, model):
    model.script(call("Python", code="ran = True"), "Done.")
    kernel.do(
        "import jupyter_dsh_market.kernel.frontend as c\n"
        "before, c.APPEAR_SECONDS = c.APPEAR_SECONDS, 9999"
    )
    run = wait_for_dialog(kernel)
    for widget in widgets(run):
        closing = kernel.client.session.msg("comm_close", {"comm_id": widget["comm_id"]})
        kernel.client.shell_channel.send(closing)
    kernel.wait(run, answers=["y"])
    kernel.do("c.APPEAR_SECONDS = before")
    assert kernel.value("ran")


def test_a_kernel_too_old_to_receive_clicks_asks_for_a_typed_answer_at_once(kernel, model):
    model.script(call("Python", code="ran = True"), "Done.")
    kernel.do("import ipykernel as k; real, k.version_info = k.version_info, (6, 17, 1)")
    run = kernel.run("%%dsh\nGo.", by="notebook", answers=["y"])
    kernel.do("k.version_info = real")
    assert not widgets(run)
    assert kernel.value("ran")


@pytest.mark.parametrize(
    ("code", "by"),
    [
        ("%%dsh\nGo.", "console"),
        ("from jupyter_dsh_market import Session; Session().ask('Go.')", "notebook"),
    ],
)
def test_where_no_click_could_be_heard_the_answer_is_typed(kernel, model, code, by):
    model.script(call("Python", code="a = 1"), call("Python", code="b = 2"), "Done.")
    run = kernel.do(code, by=by, answers=["Use polars", "yes"])
    assert "Allow Python?\na = 1" in run.text
    assert "Use polars" in model.results()[0]
    assert kernel.value("['a' in globals(), b]") == [False, 2]


def test_an_interrupt_ends_a_typed_question(kernel, model):
    model.script(call("Python", code="ran = True"))
    run = kernel.start("%%dsh\nGo.", by="console")
    kernel.client.get_stdin_msg(timeout=DEADLINE)
    kernel.interrupt()
    assert kernel.wait(run).error == "Interrupted."


def test_the_agents_question_is_a_form(kernel, model):
    model.script(call("AskUserQuestion", questions=[QUESTION]), "South it is.")
    run = wait_for_dialog(kernel)
    assert "Which region?" in shown(run)
    (radio,) = widgets(run, _model_name="RadioButtonsModel")
    send(kernel, radio, method="update", state={"index": 1})
    click(kernel, run, "Submit")
    draw_probe(kernel, run)
    kernel.wait(run)
    assert "South" in model.results()[0]
    assert "North" not in model.results()[0]


def test_a_question_is_saved_with_its_answer_and_a_choice_keeps_its_comma(kernel, model):
    options = [{"label": "North, East"}, {"label": "North"}, {"label": "West"}]
    ask = call("AskUserQuestion", questions=[{**QUESTION, "options": options, "multiSelect": True}])
    model.script(ask, "Done.", ask, "Done.")
    run = kernel.do("%%dsh\nGo.", by="console", answers=["north, east,West , Up"])
    assert model.results()[-1].splitlines()[2:] == ["  North, East", "  West", "  Up"]
    assert "✓ AskUserQuestion Which region? → North, East; West; Up" in run.text

    run = wait_for_dialog(kernel)
    click(kernel, run, "Decline")
    assert "✓ AskUserQuestion Which region? → (declined)\n" in kernel.wait(run).text
    assert "declined" in model.results()[-1]


def test_the_users_version_of_the_code_runs_and_is_what_a_replay_runs(kernel, model):
    need_buttons()
    kernel.do("%dsh session edited")
    model.script(call("Python", code="x = 1"), "Done.")
    run = kernel.start("%%dsh\nGo.", by="notebook", cell="prompt")
    kernel.wait(run, lambda run: widgets(run, description="Edit"))
    (reason,) = widgets(run, _model_name="TextModel")
    send(kernel, reason, method="update", state={"value": "Two is better."})
    click(kernel, run, "Edit")
    editor = next_widget(kernel, run, _model_name="TextareaModel")
    send(kernel, editor, method="update", state={"value": "x = 2"})
    click(kernel, run, "Allow once")
    draw_probe(kernel, run)
    assert kernel.wait(run).ok
    assert kernel.value("x") == 2
    assert "Two is better." in model.sent()
    assert "x = 1" not in json.dumps(model.requests[-1])
    kernel.do("del x\n%dsh session edited --replay")
    kernel.do("%%dsh\nGo.", by="notebook", cell="prompt")
    assert kernel.value("x") == 2


def test_a_finished_edit_unfolds_to_its_diff(kernel, model, project):
    (project / "a").write_text("old\n")
    model.script(call("Write", file_path="a", content="new\n"), "Done.")
    kernel.do("%dsh allow Edit")
    html = kernel.do("%%dsh\nGo.", by="notebook").html
    assert '"gd">-old' in html
    assert "file_path" not in html


def test_a_suggested_skill_is_installed_only_by_the_users_click(kernel, model):
    wanted = "dataframes@starter:check-join"
    model.script(call("Skill", skill=wanted), "That skill would help.")
    run = kernel.wait(wait_for_dialog(kernel, "%%dsh\nCheck this join for duplicate keys."))
    assert f"- {wanted}: " in model.sent()
    assert f"%dsh install {wanted}" in run.text
    assert kernel.run("%dsh list --installed --json").json == []
    click(kernel, run, "Install")
    (plugin,) = kernel.run("%dsh list --installed --json").json
    assert plugin["components"]["skills"] == ["check-join"]
