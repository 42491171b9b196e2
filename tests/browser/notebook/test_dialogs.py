"""Approvals and forms, filled in one key and one click at a time."""

import json
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.mcp_stdio import declare
from tests.support.model import call
from tests.support.view import MarketView

LOAD = "%load_ext jupyter_dsh_market"
LONG = "Costs $5 to $9 where x<y, and goes on and on. " * 6
TYPE_AND_CLICK_AT_ONCE = """(box, [text, label]) => {
    for (const letter of text) {
        box.value += letter;
        box.dispatchEvent(new Event('input', { bubbles: true }));
    }
    const buttons = [...box.closest('.dsh-dialog').querySelectorAll('button')];
    buttons.find(each => each.textContent === label).click();
}"""


def question(*labels, many=False, description=""):
    options = [{"label": label, "description": description} for label in labels]
    return {"question": f"{labels[0]} or not?", "options": options, "multiSelect": many}


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


@pytest.fixture
def begin(model, lab):
    """Runs a turn that makes this call. `print` waits in the cell below it."""
    lab.open_notebook(f"{LOAD}\n%dsh allow mcp__asking", "%%dsh\nGo.", "print('ran' in globals())")
    lab.run(0)

    def run(first, *rest):
        model.script(first, *rest or [f"Finished {len(model.requests)}."])
        turn = lab.run(1)
        expect(turn.locator(".dsh-dialog")).to_be_visible()
        return turn

    return run


@pytest.fixture
def result(model, lab):
    def when_finished():
        expect(lab.cell(1)).to_contain_text("tokens in")
        lab.wait_for_kernel()
        return model.results()[-1]

    return when_finished


def test_every_change_to_a_field_is_sent_however_soon_the_click_follows(lab, begin, result):
    turn = begin(call("Bash", command="ls"))
    turn.get_by_role("textbox").press_sequentially("use the copy")
    if not version("jupyterlab").startswith("4.6."):  # whose subshells report idle themselves
        expect(lab.page.locator("#jp-main-statusbar")).to_contain_text("Busy")
    lab.page.keyboard.press("Enter")
    assert result().endswith("denied this call. use the copy")

    turn = begin(call("Bash", command="ls"))
    turn.get_by_role("textbox").evaluate(TYPE_AND_CLICK_AT_ONCE, ["not there", "Deny"])
    assert result().endswith("denied this call. not there")

    questions = [question("Delete", "Keep"), question("Rows", "Columns", many=True)]
    turn = begin(call("AskUserQuestion", questions=[*questions, question("5", "10", "20")]))
    for label in ("Delete", "Keep", "Rows", "Columns", "Rows"):
        turn.get_by_label(label, exact=True).click()
    turn.get_by_role("textbox").last.evaluate(TYPE_AND_CLICK_AT_ONCE, ["365", "Submit"])
    assert result().splitlines()[2::2] == ["  Keep", "  Columns", "  365"]


def test_an_option_and_a_typed_answer_exclude_each_other_and_a_number_is_itself(begin, result):
    turn = begin(call("AskUserQuestion", questions=[question("5", "10", "20")]))
    ten, other = turn.get_by_label("10", exact=True), turn.get_by_role("textbox")
    other.press_sequentially("many")
    ten.click()
    expect(other).to_have_value("")
    other.press_sequentially("3")
    expect(ten).not_to_be_checked()
    other.press("Enter")
    assert result().endswith("\n  3")


def test_a_servers_form_shows_its_defaults_and_holds_answers_to_its_limits(begin, result):
    script = Path(__file__).with_name("asking_server.py")
    declare(asking={"command": sys.executable, "args": [str(script)]})
    turn = begin(call("mcp__asking__ask"))
    for label in ("production", "logs", "users"):
        expect(turn.get_by_label(label)).to_be_checked()
    for label in ("logs", "users"):
        turn.get_by_label(label).click()
    for keys, outcome in (
        ("ada", "6 or more characters"),
        (".king", "not a valid email"),
        ("@example.org", "Finished"),
    ):
        turn.get_by_role("textbox").press("End")
        turn.get_by_role("textbox").press_sequentially(keys)
        press(turn, "Submit")
        expect(turn).to_contain_text(outcome)
    expected = {"target": "production", "drop": [], "mail": "ada.king@example.org"}
    assert json.loads(result()) == expected


def test_keys_typed_in_our_widgets_never_act_on_the_notebook(lab, begin, result):
    cells = lab.page.locator(".jp-Cell")

    def type_shortcuts_in(*places):
        for place in places:
            place.click()
            lab.page.keyboard.type("xddam", delay=20)
            expect(lab.page.locator(".jp-CodeCell")).to_have_count(3)
            expect(cells).to_have_count(3)

    turn = begin(call("Bash", command="ls"))
    type_shortcuts_in(turn.locator(".dsh-card .widget-html").first)
    turn.get_by_role("button", name="Deny", exact=True).press("x")
    expect(cells).to_have_count(3)
    press(turn, "Deny")
    assert result().endswith("denied this call.")

    turn = begin(call("AskUserQuestion", questions=[question("Rows", "Columns", many=True)]))
    type_shortcuts_in(turn.get_by_text("Rows or not?").last, turn.get_by_label("Rows", exact=True))
    press(turn, "Submit")
    assert result().endswith("Rows")

    lab.cell(2).get_by_role("textbox").fill("%dsh market")
    market = MarketView(lab.run(2))
    type_shortcuts_in(market.tab("Sources"), market.root.get_by_text("Comes with the package"))
    market.click("Add a source")
    type_shortcuts_in(market.dialog.get_by_role("heading"))
    market.answer("Cancel")
    market.tab("Plugins").click()
    type_shortcuts_in(market.button("dataframes"), market.button("Back"), market.search)
    expect(market.search).to_have_value("xddam")

    lab.cell(0).locator(".jp-InputPrompt").click()
    lab.page.keyboard.press("x")
    expect(cells).to_have_count(2)  # Outside our widgets, the shortcuts still work.


def test_long_options_wrap_and_prices_stay_prices(begin):
    questions = [question("One", "Two", many=many, description=LONG) for many in (False, True)]
    turn = begin(call("AskUserQuestion", questions=questions))
    labels = turn.locator("label:has(input)")
    expect(labels).to_have_text([f"{name} - {LONG}" for name in ("One", "Two") * 2])
    overflows = "e => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight"
    assert not any(label.evaluate(overflows) for label in labels.all())
    expect(turn.locator(".dsh-dialog .mathjax_ignore:visible", has_text="$5 to $9")).to_have_count(
        2
    )


def test_running_or_deleting_a_cell_that_waits_ends_its_turn_and_frees_the_kernel(
    model, lab, begin
):
    risky = call("Python", code="ran = True")
    turn = begin(risky, call("Python", code="print('second')"), "Done.")
    lab.run(1)
    expect(turn).to_contain_text("print('second')")
    press(turn, "Allow once")
    expect(turn).to_contain_text("Done.")
    assert len(model.requests) == 3

    begin(risky)
    lab.command("notebook:delete-cell")
    expect(lab.page.locator(".jp-Cell")).to_have_count(2)
    expect(lab.run(1)).to_contain_text("False")


def test_a_form_outlives_moving_and_folding_its_cell(model, lab, begin):
    turn = begin(call("AskUserQuestion", questions=[question("Delete", "Keep")]))
    press(turn, "Submit")
    expect(turn).to_contain_text("needs an answer")
    turn.get_by_label("Delete", exact=True).click()
    for command in ("move-cell-down", "hide-cell-outputs", "show-cell-outputs"):
        lab.command(f"notebook:{command}")
        sign = lab.page.locator(".dsh-waiting")
        expect(sign).to_have_count(int(command == "hide-cell-outputs"))
    lab.cell(2).get_by_label("Keep", exact=True).click()
    press(lab.cell(2), "Submit")
    expect(lab.cell(2)).to_contain_text("Delete or not? → Keep")
    expect(lab.cell(2)).to_contain_text("tokens in")
    assert model.results()[-1].endswith("Keep")


def test_the_closing_of_a_dialog_leaves_nothing_in_a_slow_calls_result(begin, result):
    turn = begin(call("Python", code="import time; time.sleep(1); print(42)"))
    press(turn, "Allow once")
    assert result() == "42"
    expect(turn).not_to_contain_text("No such comm")
