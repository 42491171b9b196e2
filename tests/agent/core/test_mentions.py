import re

import pytest

from jupyter_dsh_market import DshError
from tests.support.frontend import Recorder
from tests.support.internals.agent import AgentSession, mentions
from tests.support.internals.kernel import Namespace
from tests.support.mcp_remote import Remote
from tests.support.mcp_stdio import declare
from tests.support.repositories import write_tree

FILES = ["data/销售.csv", "销售.csv", "sales 2024.csv", "report(1).csv", "表（新）.csv", "a.py"]
VARIABLES = ["sales", "订单", "df", "df_销售", "app", "example", "report", "caf"]


@pytest.fixture
def asked(project, model, monkeypatch):
    """`asked(prompt)` is the names that were attached, and the cell's notices."""
    write_tree(project, {name: f"<<{name}>>" for name in FILES})
    namespace, user = Namespace(None), Recorder()
    for name in VARIABLES:
        monkeypatch.setitem(namespace.values, name, [f"<<{name}>>"])

    def asked(prompt):
        model.script("Seen.")
        session.ask(prompt)
        return re.findall(r'(?:<<|path="(?=data/?"))(.+?)(?:>>|")', model.sent()), user.notices

    with AgentSession(frontend=user, extensions=[namespace]) as session:
        yield asked


@pytest.mark.parametrize(
    ("prompt", "names"),
    [
        ("@data/销售.csv，请分析", ["data/销售.csv"]),
        ("请看@销售.csv的内容和b.csv", ["销售.csv"]),
        ("@df_销售，画图到a.png", ["df_销售"]),
        ("@report(1).csv, @表（新）.csv。", ["report(1).csv", "表（新）.csv"]),
        ('@"sales 2024.csv" (@a.py#L2-3)', ["sales 2024.csv", "a.py"]),
        ("@sales's sum, @df['a'] and @订单...", ["sales", "df", "订单"]),
        ("@df['a'].sum() and @sales.copy.__doc__", ["df", "sales"]),
        ("@sales/@df in @data/?", ["sales", "df", "data/"]),
        ("@sales\nclass sizes, please", ["sales"]),
    ],
)
def test_a_name_ends_where_the_sentence_goes_on(asked, prompt, names):
    assert asked(prompt) == (names, [])


@pytest.mark.parametrize(
    "word",
    [
        *("data/缺失.csv", "data/缺失", "sales.csv", '"sales 2025.csv"', "订单明细.csv"),
        *("report(2).csv", "df_缺失", "sales-2025", "café", "a.py.bak", "nobody"),
    ],
)
def test_a_missing_name_is_reported_and_no_shorter_one_takes_its_place(asked, word):
    names, (notice,) = asked(f"@{word}")
    assert not names
    assert notice.startswith("Nothing is attached for @" + word.strip('"'))


def test_the_cell_says_where_it_ended_a_name_that_runs_into_the_next_word(asked):
    assert asked("@订单的总额") == (["订单"], ["@订单的总额 is read as @订单."])


def test_an_attribute_gets_its_variable_as_a_hint(asked):
    assert asked("@df.amount") == ([], ["Nothing is attached for @df.amount. Did you mean @df?"])


def test_a_file_wins_over_an_attribute_of_the_same_name(asked, project):
    write_tree(project, {"sales.index": "<<sales.index>>"})
    assert asked("@sales.index") == (["sales.index"], [])


def test_addresses_and_decorators_are_plain_text(asked):
    code = '@app.route(\n    "/",\n)\n@report\ndef f():\n  @df\n  class A: ...'
    assert asked(f"Mail ann@example.org or josé@example.org\n{code}") == ([], [])


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("@db:db://schema，请解释", "db:db://schema"),
        ("@db:db://schema's columns", "db:db://schema"),
        ("(see @p:db:db://tables/a(1)).", "p:db:db://tables/a(1)"),
        ("@db:db://tables/订单?a=1,2.", "db:db://tables/订单?a=1,2"),
    ],
)
def test_a_server_is_asked_for_one_resource_without_the_sentences_punctuation(typed, name):
    assert [mention.names for mention in mentions(typed)] == [(name,)]


def test_the_short_name_of_an_mcp_prompt_is_answered_with_its_full_name(asked):
    with Remote() as remote:
        remote._server.prompt(name="review")(lambda: "Review.")
        declare(db={"url": f"{remote.url}/mcp"})
        with pytest.raises(DshError, match=r"Did you mean /db:review\? "):
            asked("/review this")


def test_a_folder_whose_listing_is_cut_says_how_many_names_it_has(asked, model, project):
    write_tree(project, {f"logs/{number:03}.csv": "" for number in range(250)})
    asked("Count the files in @logs")
    assert "199.csv\n[the first 200 of 250]" in model.sent()
