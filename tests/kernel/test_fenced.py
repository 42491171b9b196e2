"""Python that is called through a fenced block, and what a failed or uncomputed answer is told."""

import json
import tomllib
from importlib.resources import files

import pytest

from tests.support.hooks import prints
from tests.support.model import call, fail
from tests.support.repositories import write_tree

TABLE = "import pandas as pd; df = pd.DataFrame({'Price': [3, 5], 'paid': ['yes', 'no']})"
MEAN = "print(df['Price'].mean())"


def block(code, info="python"):
    return f"```{info}\n{code}\n```"


@pytest.fixture
def table(kernel):
    kernel.do(f"{TABLE}\n%dsh allow Python")
    return kernel


@pytest.fixture
def small(table):
    table.do("%dsh model tiny-350m")
    return table


def test_a_small_model_runs_its_first_block_and_sees_columns_but_no_statistics(small, model):
    model.script(f"Like so:\n{block(MEAN)}\nIt prints 77.\n{block('1 / 0')}", "It is 4.")
    shown = small.do("%%dsh\nWhat is the mean price in @df?").html
    assert "tools" not in model.requests[0]
    assert "['Price', 'paid']" in model.sent(0)
    assert "3 to 5" not in model.sent(0)
    assert f"{block(MEAN)}\nOutput:\n4.0" in model.sent()
    assert "It prints 77" not in shown + model.sent()
    assert "No code ran" not in shown
    assert "which is run for you" in small.do("%dsh context --text").text
    assert "0.35 billion" in small.do("%dsh model").text


def test_a_block_passes_the_gate_and_replays_with_no_model(small, model, project):
    small.do("%dsh session prices")
    model.script(block("mean = df['Price'].mean()"), "It is 4.")
    small.do("%%dsh\nMean of @df?")
    assert "mean: 4.0" in model.sent()
    assert "brief" not in (project / ".dsh/sessions/prices.jsonl").read_text()
    small.do("del mean\n%dsh model large\n%dsh session prices --replay")
    assert "It is 4." in small.do("%%dsh\nMean of @df?").html
    assert small.value("float(mean)") == 4

    small.do("%dsh session other\n%dsh model tiny-350m\n%dsh deny Python")
    model.script(block("denied_ran = True"), "I may not.")
    small.do("%%dsh\nAgain with @df")
    assert small.value("'denied_ran' in dir()") is False


def test_hooks_rewrite_follow_and_refuse_a_block(small, model, project, tmp_path):
    refuse = "grep -q 'del df' && echo 'Keep the table.' >&2 && exit 2"
    commands = {
        "PreToolUse": f"{refuse}; {prints(updatedInput={'code': 'print(6 * 7)'})}",
        "PostToolUse": f"cat > heard.json; {prints(additionalContext='Prices are in euros.')}",
    }
    hooks = {
        event: [{"matcher": "Python", "hooks": [{"type": "command", "command": command}]}]
        for event, command in commands.items()
    }
    write_tree(tmp_path, {"guard/hooks/hooks.json": {"hooks": hooks}})
    small.do(f"%dsh install {tmp_path / 'guard'} --trust")
    model.script(block(MEAN), "It is 42.", block("print(df); del df"), "I may not.")
    small.do("%%dsh\nMean price in @df?")
    assert "Output:\n42" in model.sent()
    assert "Prices are in euros." in model.sent()
    heard = json.loads((project / "heard.json").read_text())
    assert (heard["tool_name"], heard["tool_input"]) == ("Python", {"code": "print(6 * 7)"})
    small.do("%%dsh\nDrop @df")
    assert "Keep the table." in model.sent().partition("The code did not run:")[2]
    assert small.value("len(df)") == 2


@pytest.mark.parametrize(
    ("choice", "reply"),
    [
        ("large-70b", block("example_ran = True")),
        ("tiny-350m --calls tools", block("example_ran = True")),
        ("large --calls fenced", block("example_ran = True", "python example")),
        ("tiny-350m", "```python\nexample_ran = True\n```python"),
        ("tiny-350m", block("# example_ran = True")),
        ("tiny-350m", "> ```python\n> example_ran = True\n> ```"),
    ],
)
def test_example_code_is_shown_and_not_run(table, model, choice, reply):
    table.do(f"%dsh model {choice}")
    model.script(reply)
    assert "example_ran" in table.do("%%dsh\nHow would I set a flag?").html
    assert table.value("'example_ran' in dir()") is False


def test_a_server_that_refuses_tools_gets_blocks(table, model):
    table.do("%dsh model plain")
    model.script(fail(400, "plain does not support tools"), block(MEAN), "It is 4.")
    table.do("%%dsh\nMean price?")
    assert "Output:\n4.0" in model.sent()
    assert "takes no tool calls" in table.do("%dsh model").text


def test_a_local_server_is_asked_for_the_size_that_a_name_does_not_give(kernel, model):
    model.pages["/v1/models"] = {"data": [{"id": "a.gguf", "meta": {"n_params": 1_700_000_000}}]}
    assert "fenced blocks" in kernel.do("%dsh model unnamed").text
    sizes = {"phi:latest": "2.8B", "qwen3:latest": "8.2B"}
    model.pages["/v1/models"] = {"data": [{"id": name, "owned_by": "library"} for name in sizes]}
    tags = [{"name": name, "details": {"parameter_size": size}} for name, size in sizes.items()]
    model.pages["/api/tags"] = {"models": tags}
    assert "2.8 billion" in kernel.do("%dsh model phi").text
    for name in ("qwen3", "qwen3-30b-a3b", "glm-4-1m"):
        assert "fenced" not in kernel.do(f"%dsh model {name}").text


@pytest.mark.parametrize("mistake", ["It is 77.", block("df = pd.DataFrame({'Price': [77]})")])
def test_a_guess_or_made_up_data_is_asked_for_again(small, model, mistake):
    model.script(mistake, block(MEAN), "It is 4.")
    assert "is 77" not in small.do("%%dsh\nMean price in @df?").html
    assert "Output:\n4.0" in model.sent()


def test_a_small_model_is_not_asked_to_save_a_skill(small, model):
    for _ in range(2):
        assert "cannot save a skill" in small.run("%%dsh\n/save-skill prices").error
    assert not model.requests
    model.script(block(MEAN), "It is 4.")
    small.do("%%dsh\nMean price in @df?")
    assert "SKILL.md" not in model.sent()


def test_a_turn_stops_when_its_blocks_keep_failing(small, model):
    model.script(*(block(f"{number} / 0") for number in range(4)))
    assert "keeps failing" in small.do("%%dsh\nMean price in @df?").html


def test_a_model_that_repeats_failed_code_is_asked_again_with_only_the_hint(small, model):
    model.script(block("df['prices']"), block("df['prices']"), block(MEAN), "It is 4.")
    small.do("%%dsh\nMean price in @df?")
    assert "Did you mean df['Price']?" in model.sent(2)
    assert "df['prices']" not in model.sent(2)
    assert "Output:\n4.0" in model.sent()


def test_a_small_model_is_told_what_its_prompt_needs_of_the_table(small, model):
    small.do(
        "sales = pd.DataFrame({'Shop': [' leeds', 'Total', 'Bath'], 'NetFee': ['$1,200', '5', '7'],"
        " 'Insured': ['Yes', 'No', 'No'], 'password': ['Leeds', 'b', 'c']})"
    )

    assert "which is run for you" in small.do("%dsh context --text").text

    def sent_for(prompt):
        model.script(block("pass"), "Done.")
        small.do("%dsh reset")
        small.do(f"%%dsh\n{prompt}")
        return model.sent(-2)

    sent = sent_for("@sales What is the total net fee in Leeds?")
    assert "The rows for leeds are `sales[sales['Shop'] == ' leeds']`." in sent
    assert "pd.to_numeric(sales['NetFee'].str.replace(',', '').str.replace('$', '')" in sent
    assert "pets[pets['kind'] == 'cat']" in sent
    assert not any(text in sent for text in ("'Total'", "Bath", "'Leeds'", "nunique"))
    assert "pets" not in model.sent(-1)
    sent = sent_for("How many different shops of @sales are insured?")
    assert "sales[sales['Insured'] == 'Yes']" in sent
    assert "nunique" in sent
    sent = sent_for("Which shop is in Leeds?")
    assert "`sales` has the columns ['Shop', " in sent
    assert not any(text in sent for text in ("The rows for", "`df` has"))
    assert "pets" not in sent_for("What is a decorator?")


def test_the_last_example_takes_the_steps_that_the_prompt_needs(small, model):
    small.do("trips = pd.DataFrame({'City': ['Leeds', 'Bath', 'York'], 'fare': [3, 5, 8]})")
    steps = {
        "Average fare per city": "groups['weight'].mean()",
        "How many trips are not in Leeds?": "pets[pets['kind'] != 'cat']",
        "How many trips have a fare above 4?": "pets[pets['age'] > 3]",
        "How many trips in York have a fare over 4?": "rows[rows['age'] > 3]",
        "2. Plot a histogram of the fare": "kind='hist'",
    }
    for prompt, step in steps.items():
        model.script(block("pass"), "Done.")
        small.do("%dsh reset")
        small.do(f"%%dsh\n@trips {prompt}")
        examples = model.sent(-2).partition("Examples")[2].partition("`trips` has")[0]
        assert step in examples.split("```python")[-1]
        assert examples.count("```python") <= 2
        assert "'City'] == 'Leeds'" not in model.sent(-2)


def test_every_worked_example_runs(kernel):
    kernel.do(
        "import pandas as pd; pets = pd.DataFrame({'owner': ['Ann', 'Bo'] * 2, 'year': 2020,"
        " 'kind': ['cat', 'cat', 'dog', 'dog'], 'age': [1, 2, 4, 9], 'weight': [3, 4, 9, 20]})"
    )
    bank = files("jupyter_dsh_market") / "agent/runtime/fenced/examples.toml"
    codes = [each["code"] for each in tomllib.loads(bank.read_text("utf-8"))["example"]]
    assert len(codes) > 50
    kernel.do("\n".join(code for code in codes if "scipy" not in code))  # SciPy is not installed.


def test_a_column_or_value_that_is_only_spelled_differently_is_corrected(small, model):
    wrong = block("print(df[df['paid'] == 'Yes']['price'].sum())")
    model.script(wrong, wrong, "It is 3.")
    small.do("%%dsh\nWhat was paid in @df?")
    assert block("print(df[df['paid'] == 'yes']['Price'].sum())") + "\nOutput:\n3" in model.sent()

    cleaning = block("df['paid'] = df['paid'].str.title()\nprint((df['paid'] == 'Yes').sum())")
    model.script(cleaning, "It is 1.")
    small.do("%%dsh\nTidy @df, and count.")
    assert f"{cleaning}\nOutput:\n1" in model.sent()


@pytest.mark.parametrize(
    ("answers", "kept"),
    [
        (["It is 1,234.57, or 25%."], "It is 1,234.57, or 25%."),
        (["It is 1234.57.", "It is 1234.568 and 0.25."], "It is 1234.568 and 0.25."),
        (["It is about 1235.", "About 1235 and 0.25."], "About 1235 and 0.25."),
        (["It is a number.", "As I said."], "The code printed:\n\n    1234.5678\n    0.25"),
        (["It is 1324.57.", "It is 1243.57."], "The code printed:\n\n    1234.5678\n    0.25"),
    ],
)
def test_an_answer_is_checked_against_the_numbers_that_were_printed(small, model, answers, kept):
    model.script(block("print(12345678 / 10000); print(1 / 4)"), *answers)
    shown = small.do("%%dsh\nWork it out from @df.").html
    assert small.value("__import__('jupyter_dsh_market').current_session().turns[-1].text") == kept
    assert len(model.requests) == 1 + len(answers)
    assert not any(wrong in shown for wrong in ("1324", "1243"))


@pytest.mark.parametrize(
    ("code", "answers", "kept"),
    [
        ("print(*(n / 8 for n in range(5)), sep='\\n')", ["All 5 rise, by 0.13 to 50%."], None),
        ("print(*range(20, 25), sep='\\n')", ["They sum to 99.", "They end at 24."], None),
        (
            "print(*range(20, 24), sep='\\n')",
            ["They sum to 99.", "They sum to 98."],
            "The code printed:\n\n    20\n    21\n    22\n    23",
        ),
        ("df.plot()", [block("df.plot()"), "```"], "The code drew the figure above."),
        ("df.plot()", [block("df.plot()")] * 2, "The code drew the figure above."),
        ("df.plot()", ["It is 1.2.", "It is 1.1."], "The code drew the figure above."),
        ("del df['paid']", ["77 went.", "78 went."], "The code ran, and printed nothing."),
    ],
)
def test_the_output_replaces_an_answer_with_made_up_numbers_or_no_words(
    small, model, code, answers, kept
):
    model.script(block(code), *answers)
    small.do("%%dsh\nWork it out from @df.")
    text = small.value("__import__('jupyter_dsh_market').current_session().turns[-1].text")
    assert text == (kept or answers[-1])
    assert len(model.requests) == 1 + len(answers)


def test_an_answer_is_checked_against_a_printed_name_but_not_against_true(small, model):
    model.script(block("print('Leeds')"), "It is York.", "It is Hull.")
    shown = small.do("%%dsh\nWhich shop of @df is best?").html
    assert "The code printed:" in shown
    assert "Hull" not in shown
    assert "has the columns" not in model.sent()
    model.script(block("print(True)"), "Yes, it is.")
    assert "Yes, it is." in small.do("%%dsh\nIs @df sorted?").html


def test_errors_give_what_the_next_try_needs(table, model):
    table.do("days = pd.DataFrame({'iso': ['2024-05-01', None], 'vague': ['1/5/2024', None]})")
    failures = [
        (call("Python", code="df['price']"), "'Price', 'paid'. Did you mean df['Price']?"),
        (call("Python", code="n = 1\nprint(df['PRICE'])"), "instead:\nprint(df['Price'])"),
        (call("Python", code="df.cost"), "'Price', 'paid'."),
        (call("Python", code="df['paid'].mean()"), "'yes' (1), 'no' (1)"),
        (call("Python", code="df[df['Price'].idxmax()]"), "1 labels a row of df"),
        (call("Python", code="days['iso'].dt.month"), "pd.to_datetime(days['iso']).dt.month"),
        (call("Python", code="days['vague'].dt.month"), "'1/5/2024' (1)"),
        (call("Python", code="sns.histplot(df)"), "import seaborn as sns"),
        (call("Python", code="pd.read_csv('data.csv')"), "already loaded: df"),
        (call("Inspect", name="df", columns=["cost"]), "Price, paid"),
        (call("Inspect", name="Price"), "df"),
        (call("Grep", query="x"), '"required":["pattern"]'),
        (call("calculator"), "Python, Inspect"),
    ]
    model.script([each for each, _ in failures], "Sorry.")
    table.do("%%dsh\nGo")
    for result, (_, hint) in zip(model.results(), failures, strict=True):
        assert hint in result.partition("\nHint: ")[2]
    assert "to_datetime(days['vague'])" not in model.sent()


def test_an_error_that_was_recorded_without_a_hint_still_replays(table, model, project):
    table.do("%dsh session old")
    model.script(call("Python", code="df['price']"), "There is no such column.")
    table.do("%%dsh\nGo")
    path = project / ".dsh/sessions/old.jsonl"
    hint = json.dumps(model.results()[0].partition("KeyError: 'price'")[2])[1:-1]
    assert hint in path.read_text()
    path.write_text(path.read_text().replace(hint, "").replace('"version": 2', '"version": 1'))
    table.do("%dsh session old --replay")
    assert "no such column" in table.do("%%dsh\nGo").html


def test_the_cell_says_when_numbers_about_a_table_were_not_computed(table, model):
    model.script("It is 77.", "It is 4.", "1. Use `df.head(3)`.")
    assert "not computed from df" in table.do("%%dsh\nWhat is the mean price?").html
    assert "No code ran" not in table.do("%%dsh\nWhat is two and two?").html
    assert "No code ran" not in table.do("%%dsh\nHow do I look at @df?").html
