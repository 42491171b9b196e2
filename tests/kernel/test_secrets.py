"""No credential leaves a kernel. All of them are made up, and generated as the tests run."""

import json
import re
import string
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.credentials import LABELLED, TOKEN_PREFIXES, made_up
from tests.support.model import call
from tests.support.repositories import write_tree

VARIABLES = {
    "pwd": "{!r}",
    "note": "{!r}",
    "creds": "('ann', {!r})",
    "pair": "['ann', {!r}]",
    "headers": "{{'Authorization': 'Bearer ' + {!r}}}",
    "odbc": "'Server=db;UID=ann;PWD=' + {!r} + ';'",
    "api_key": "{!r}",
    "config": "{{'db': {{'password': {!r}}}}}",
    "client": "__import__('types').SimpleNamespace(api_key={!r})",
    "_secret": "{!r}.encode()",
    "logins": "[{{'password': {!r}}}]",
    "account": "__import__('collections').namedtuple('Account', 'password')({!r})",
    "Settings": "type('Settings', (), {{'token': {!r}}})",
    "db_password": "__import__('pydantic').SecretStr({!r})",
    "keys": "__import__('pandas').DataFrame({{'Secret access key': [{!r}]}})",
    "given": "list(dict(password={!r}).values())",
}
UNLABELLED = ("note", "pair")
"""Nothing marks these as credentials. Inspect hides them, but their cells have to be private."""
AGENT_CODE = """
import base64, json, logging, os, subprocess, urllib.parse
import pandas as pd
from IPython.display import HTML, JSON, display
print(api_key, creds[1], client.api_key, config, headers, odbc.split(';'), sep='\\n')
print(_secret, *logins[0].values(), account[0], Settings.token, db_password.get_secret_value())
print(keys, given)
print(*pwd, sep='')
print(base64.b64encode(f'ann:{pwd}'.encode()), urllib.parse.quote(api_key))
os.environ['SERVICE_TOKEN'] = open('rotated').read()
print(os.environ['SERVICE_TOKEN'])
display(JSON(dict(os.environ)), HTML(f'<b>{api_key}</b>'), pd.DataFrame({'a': [pwd]}))
display({'text/plain': 'x'}, metadata={'note': pwd}, raw=True)
subprocess.run(['echo', api_key])
try:
    raise OSError(f'401 for https://example.org/v1?q={api_key}')
except OSError:
    logging.getLogger('jupyter_dsh_market.test').exception('Could not use %s', pwd)
    raise
"""


@settings(max_examples=3, phases=[Phase.generate])
@given(st.randoms(use_true_random=True))
def test_planted_credentials_reach_no_request_output_recording_or_log(
    kernel, model, project, home, random
):
    planted = []

    def plant(prefix=""):
        planted.append(made_up(random, 36 if prefix else random.randint(12, 40)))
        return prefix + planted[-1]

    log = home / "dsh.log"
    config = {"LogSettings": {"level": "debug", "file": str(log)}}
    lines = [form.replace("§", plant()) for form in LABELLED]
    lines += (plant(prefix) for prefix in TOKEN_PREFIXES)
    lines.append(f"WEATHER_KEY=4f9a7c21{plant()}")
    random.shuffle(lines)
    write_tree(home, {".jupyter/jupyter_dsh_config.json": json.dumps(config)})
    write_tree(project, {"notes.py": "\n".join(lines), "rotated": plant(), "token.txt": plant()})
    kernel.do("from jupyter_dsh_market import Market; Market().config")
    kernel.do(f"%dsh session {made_up(random, 8, string.ascii_lowercase)}")
    kernel.do("%dsh allow Python Bash")
    kernel.do(f"import os; os.environ['SERVICE_TOKEN'] = {plant()!r}")
    for name, form in VARIABLES.items():
        kernel.do(f"{name} = {form.format(plant())}{'  # dsh: private' * (name in UNLABELLED)}")
    kernel.do("def connect(**given): raise OSError(f'{[*given.values()]} was refused')")
    kernel.run(f"connect(password={plant()!r})")

    model.script(
        [
            *(call("Inspect", name=name) for name in VARIABLES),
            call("Read", file_path="notes.py"),
            call("Grep", pattern="^", glob="*.{py,txt}", output_mode="content"),
            call("Bash", command="cat notes.py"),
            call("Python", code="print(open('notes.py').read())"),
            call("Python", code=AGENT_CODE),
        ],
        "Done.",
    )
    run = kernel.do("%%dsh\nWhy did it fail? See @notes.py, @config and @odbc.", by="notebook")

    recordings = "".join(path.read_text() for path in Path(".dsh/sessions").glob("*.jsonl"))
    shown = [each["content"] for each in run.messages if each["msg_type"] != "execute_input"]
    places = {
        "requests": json.dumps(model.requests),
        "outputs": json.dumps(shown, default=str),
        "recordings": recordings,
        "log": log.read_text(),
    }
    assert "connect(password='[redacted]')" in model.sent()
    for place, text in places.items():
        assert "example.org/v1?q=[redacted]" in text, place
        assert re.findall(f".{{0,80}}(?:{'|'.join(planted)})", text) == [], place


def test_a_large_table_is_printed_without_its_passwords_and_with_its_data(kernel, model):
    kernel.do(
        "import pandas as pd, polars as pl\n"
        "def table(rows, name):\n"
        "    hidden = [f'Zq{rows}x{row}v7' for row in range(rows)]\n"
        "    return {name: hidden, 'token': [f'a1b2c3d4-{row}' for row in range(rows)]}\n"
        "whole, long = pd.DataFrame(table(60, 'db_pass')), pd.DataFrame(table(5000, 'Password'))\n"
        "wide = pd.DataFrame(dict.fromkeys(range(300), 0) | table(3, 'password'))\n"
        "polar = pl.DataFrame(table(70, 'api_key'))"
    )
    kernel.do("%dsh allow Python")
    model.script(call("Python", code="print(whole, wide, polar, long.head(10)); long"), "Done.")
    run = kernel.do("%%dsh\nLook at @long and @whole.")
    kernel.do("del whole, long, wide, polar")
    for text in (json.dumps(model.requests), str(run.messages)):
        assert re.findall(r"Zq\d+x\d+", text) == []
    assert re.search(r"4999 +\[redacted\] +a1b2c3d4-4999", model.results()[0])


TABLES = {
    "pandas": "pd.DataFrame(columns)",
    "objects": "pd.DataFrame(columns, dtype=object)",
    "categories": "pd.DataFrame(columns, dtype='category')",
    "polars": "pl.DataFrame(columns)",
}


def passwords_shown(kernel, model, setup, *codes):
    """Run the agent's `codes` beside `columns`, and return each password that got out, or half."""
    kernel.do(
        "import pandas as pd, polars as pl, secrets\n"
        "def made_up(): return f'Zq{7}{secrets.token_hex(4)}{7}qZ'\n"
        "def table(rows=1000):\n"
        "    hidden = [made_up() for _ in range(rows)]\n"
        "    return {'user': [f'user-{row}' for row in range(rows)], 'password': hidden}\n"
        f"columns = table()\n{setup}\ndel columns"
    )
    kernel.do("%dsh allow Python")
    model.script(*(call("Python", code=code) for code in codes), "Done.")
    run = kernel.do("%%dsh\nLook.")
    kernel.do("df = None")
    assert all("[redacted]" in each and "Error" not in each for each in model.results())
    recordings = "".join(path.read_text() for path in Path(".dsh/sessions").glob("*.jsonl"))
    shown = [each["content"] for each in run.messages if each["msg_type"] != "execute_input"]
    return re.findall(r".{0,20}(?:Zq7|7qZ).{0,20}", f"{model.requests}{shown}{recordings}")


@pytest.mark.parametrize("kind", TABLES)
def test_a_password_is_masked_from_whichever_row_it_is_shown(kernel, model, kind):
    row, csv = ("row(500)", "write_csv") if kind == "polars" else ("iloc[500].tolist()", "to_csv")
    codes = (f"print(df.{row})", "df.sample(5)", f"print(df.{csv}())", "''.join(df['password'])")
    assert passwords_shown(kernel, model, f"df = {TABLES[kind]}", *codes) == []
    assert re.search(r"'user-500', '\[redacted\]'", model.results()[0])
    assert "user-501,[redacted]\n" in model.results()[2]


@pytest.mark.parametrize("kind", ["pandas", "objects", "polars"])
def test_a_password_is_masked_as_soon_as_it_is_written_to_a_table(kernel, model, kind):
    cell = f"df{'' if kind == 'polars' else '.loc'}[500, 'password']"
    code = f"for _ in range(5):\n    {cell} = made_up()\n    {cell} = made_up()\n    print({cell})"
    assert passwords_shown(kernel, model, f"df = {TABLES[kind]}", code) == []


@pytest.mark.parametrize("rows", [50, 400])
def test_a_password_stays_masked_after_its_table_has_gone(kernel, model, rows):
    code = f"for _ in range(12):\n    df = pd.DataFrame(table({rows}))\n    print(df.to_csv())"
    assert passwords_shown(kernel, model, "", f"{code}\ndel df") == []


@pytest.mark.parametrize(
    ("setup", "column"),
    [
        ("df = {'sheet': pd.DataFrame(columns)}", "df['sheet'].password"),
        ("df = [pd.DataFrame(), pd.DataFrame(columns)]", "df[1].password"),
        ("df = pd.DataFrame(columns).password", "df"),
        ("df = pl.DataFrame(columns)['password']", "df"),
        ("df = pd.DataFrame({('db', 'API keys'): columns['password']})", "df.iloc[:, 0]"),
        ("df = pd.concat([pd.DataFrame(table()), pd.DataFrame(columns)], axis=1)", "df.iloc[:, 3]"),
        (
            "df = pd.DataFrame(dict.fromkeys(range(150), 0) | columns"
            " | dict.fromkeys(range(150, 300), 0))",
            "df.password",
        ),
    ],
)
def test_a_column_of_passwords_is_found_where_it_is_kept(kernel, model, setup, column):
    assert passwords_shown(kernel, model, setup, f"print({column}[500])") == []


def test_a_password_is_masked_when_it_is_escaped_or_cut_short(kernel, model):
    setup = r"""
marks = ['"', "'", '\\', '/', '<', '&', 'é', ' ', ',', '$(', secrets.token_hex(40)]
columns['password'][500:511] = [made_up() + mark + made_up() for mark in marks]
df = pd.DataFrame(columns)"""
    forms = ("", ".values.tolist()", ".to_csv()", ".to_json()", ".to_html()")
    codes = [f"df[500:511]{form}" for form in forms[:2]]
    codes += [f"print(df[500:511]{form})" for form in forms]
    codes.append("print(pl.DataFrame(df[508:511].to_dict('list')))")
    assert passwords_shown(kernel, model, setup, *codes) == []


def test_no_half_of_a_password_is_left_where_a_long_output_is_cut(kernel, model):
    codes = [f"print(df.password.to_csv(index=False), '.' * {more})" for more in (0, 5, 10)]
    assert passwords_shown(kernel, model, "df = pd.DataFrame(table(3000))", *codes) == []


def test_text_is_shown_when_the_user_attaches_it_and_not_when_it_is_inspected(kernel, model):
    kernel.do("notes = {'city': 'Trondheim', 'count': 41}")
    model.script(call("Inspect", name="notes"), "Seen.", "Seen.")
    kernel.do("%%dsh\nLook.")
    assert model.results() == ["notes: dict of 2\n{'city': <str of 9>, 'count': 41}"]
    kernel.do("%%dsh\nLook at @notes")
    assert "'Trondheim'" in model.sent()


def test_an_error_is_sent_only_until_a_cell_succeeds_or_the_session_is_reset(kernel, model):
    for between, is_sent in [("1 + 1", False), ("%dsh reset", False), ("%dsh cost", True)]:
        kernel.run("{}['north']")
        kernel.do(between)
        model.script("Hello.")
        kernel.do("%%dsh\nSay hello")
        assert ("The last error" in model.sent()) == is_sent
