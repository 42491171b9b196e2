"""No credential leaves a kernel. All of them are made up, and generated as the tests run."""

import json
import re
import string
from pathlib import Path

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
