"""The first line of a prompt cell, and completion in it."""

import pytest

from tests.support.repositories import write_tree


def test_a_model_and_an_effort_on_the_first_line_hold_for_that_turn_alone(kernel, model):
    model.script("One.", "Two.", "Three.")
    kernel.do("%%dsh --model bigger --effort high\nThink hard.")
    kernel.do("%%dsh --effort=low --model 'smaller' don't --model this\nNor this.")
    kernel.do("%%dsh -5 is negative\n--effort is a word")
    asked = [(each["model"], each.get("reasoning_effort")) for each in model.requests]
    assert asked == [("bigger", "high"), ("smaller", "low"), ("scripted", None)]
    kernel.do("from jupyter_dsh_market import current_session")
    assert kernel.value("[turn.prompt for turn in current_session().turns]") == [
        "Think hard.",
        "don't --model this\nNor this.",
        "-5 is negative\n--effort is a word",
    ]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("--modle big", "%%dsh has no option --modle.\nDid you mean --model?"),
        ("-m big", "%%dsh has no option -m."),
        ("\u2014model big", "Did you mean --model?"),
        ("--model", "--model needs a value."),
        ("--model --effort low", "--model needs a value."),
        ("--effort huge", "--effort cannot be 'huge'.\nUsage: %%dsh --effort off|minimal|"),
        ("--model openai:gpt", "OPENAI_API_KEY is not set"),
    ],
)
def test_a_wrong_option_fails_the_cell_and_sends_nothing(kernel, model, line, error):
    assert error in kernel.run(f"%%dsh {line}\nHello").error
    assert model.requests == []


def completed(kernel, code):
    reply = kernel.complete(code)
    return [code[: reply["cursor_start"]] + match for match in reply["matches"]]


def test_names_paths_and_options_complete_to_what_a_prompt_accepts(kernel, model, project):
    files = ["sales 2024.csv", "data/orders.csv", "data/.hidden", "my data/old.csv"]
    write_tree(project, {name: f"The text of {name}" for name in files})
    kernel.do("df = 1")
    for typed, whole in {
        "Plot @sal": ['Plot @"sales 2024.csv"'],
        'Plot @"sales 2': ['Plot @"sales 2024.csv"'],
        "Do (@d": ["Do (@df", "Do (@data/"],
        "看看@df": ["看看@df"],
        "@data/or": ["@data/orders.csv"],
        "@data/": ["@data/orders.csv"],
        '@"my data/"o': ['@"my data/old.csv"'],
        "@nowhere/a": ["@nowhere/a"],
    }.items():
        assert completed(kernel, f"%%dsh\n{typed}") == [f"%%dsh\n{each}" for each in whole]
    assert completed(kernel, "%%dsh --e") == ["%%dsh --effort"]
    assert completed(kernel, "%%dsh --effort h") == ["%%dsh --effort high"]
    model.script("Done.")
    kernel.do(completed(kernel, "%%dsh\nPlot @sal")[0])
    assert "The text of sales 2024.csv" in model.sent()


def test_blocks_that_run_from_right_to_left_are_marked(kernel, model):
    model.script("pandas היא ספרייה טובה\n\n- `a_long name here` نعم\n\nThe word שלום means peace.")
    html = kernel.do("%%dsh\nHello").html
    assert '<p dir="rtl">pandas' in html
    assert '<ul dir="rtl">' in html
    assert "<p>The word" in html
