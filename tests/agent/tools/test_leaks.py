"""Nothing runs past the gate, and no key reaches the model, the screen, a file or a child."""

import json
import shlex

import pytest

from tests.support.internals.system import MASK
from tests.support.model import call
from tests.support.processes import until
from tests.support.repositories import write_tree

KEY = "sk-0123456789abcdefghijklmnopqrstuvwxyz"


@pytest.fixture(autouse=True)
def key(home, monkeypatch):
    monkeypatch.setenv("WAREHOUSE_TOKEN", KEY)


def everything_told(agent, model):
    return json.dumps(model.requests) + repr(agent.user.events)


def test_with_nobody_to_ask_nothing_runs_and_the_line_to_allow_it_works(agent, model, project):
    calls = [call("Bash", command="touch 'a b'"), call("Write", file_path="c", content="")]
    model.script(calls, "denied", calls, "done")
    agent.session.ask("go")
    assert list(project.iterdir()) == []
    for notice in agent.user.notices:
        agent.rules(allow=shlex.split(notice.partition("%dsh allow ")[2]))
    agent.session.ask("again")
    assert {path.name for path in project.iterdir()} == {"a b", "c"}


def test_no_tool_or_attachment_gives_up_a_secret_file_unasked(agent, model, project):
    write_tree(project, {".env": "X=only-in-the-file", "hr.csv": "only-in-the-file"})
    (project / "notes").symlink_to(".env")
    agent.rules(deny="Read(hr.csv)", allow=["Bash(wc *)", "Bash(head *)", "Edit(/**)"])
    calls = [call("Read", file_path=name) for name in (".env", "notes", "hr.csv")]
    calls += [
        call("Grep", pattern="X|only", output_mode="content"),
        call("Grep", pattern=".", glob=".env", output_mode="content"),
        call("Bash", command="wc --files0-from=- < .env"),
        call("Bash", command="wc $(cat .env)"),
        call("Bash", command="head notes"),
    ]
    model.script(calls, "done")
    agent.session.ask("Look at @.env, @notes and @hr.csv")
    assert len(model.results()) == len(calls)
    assert "only-in-the-file" not in everything_told(agent, model)
    assert sum("was not attached" in notice for notice in agent.user.notices) == 3


def test_a_link_made_by_an_earlier_call_is_ruled_on_as_it_then_is(agent, model, project):
    write_tree(project, {".env": "only-in-the-file"})
    agent.rules(allow="Bash")
    model.script([call("Bash", command="ln -s .env a"), call("Read", file_path="a")], "done")
    agent.session.ask("go")
    assert (project / "a").is_symlink()
    assert "only-in-the-file" not in everything_told(agent, model)


@pytest.mark.parametrize("background", [False, True])
def test_a_command_is_given_no_key(agent, model, project, background):
    agent.rules(allow="Bash")
    agent.call("Bash", command="env > a; mv a seen", run_in_background=background)
    until((project / "seen").exists)
    seen = (project / "seen").read_text()
    assert "HOME=" in seen
    assert KEY not in seen
    assert "DSH_API_KEY" not in seen


def test_a_key_in_a_file_is_masked_everywhere_even_where_a_line_is_cut(agent, model, project, home):
    lines = [KEY, "x" * 1980 + KEY, "x" * 280 + KEY, "x" * 40_000]
    cell = {"cell_type": "code", "source": "", "outputs": [{"text": "x" * 1980 + KEY}]}
    write_tree(project, {"a.txt": "\n".join(lines), "a.ipynb": json.dumps({"cells": [cell]})})
    agent.rules(allow="Bash")
    model.script(
        [
            call("Read", file_path="a.txt"),
            call("Read", file_path="a.txt", limit=1, column=4),
            call("Read", file_path="a.ipynb"),
            call("Grep", pattern="sk-", output_mode="content"),
            call("Bash", command="cat a.txt"),
            call("Bash", command="cat a.txt", run_in_background=True),
        ],
        "done",
    )
    agent.session.ask("Look at @a.txt")
    outputs = home / ".dsh/market/outputs"
    until(lambda: any("exit status" in path.read_text() for path in outputs.iterdir()))
    saved = "".join(path.read_text() for path in outputs.iterdir())
    for text in (everything_told(agent, model), saved):
        assert MASK in text
        assert KEY[3:13] not in text


SETTINGS = f"key = '{KEY}'\nurl = 'mysql://ann:" + "t0p-s3cret@db'\nn = 1"
AS_READ = f"key = '{MASK}'\nurl = 'mysql://ann:{MASK}@db'\nn = 1"


def test_an_edit_of_masked_text_keeps_the_real_secrets(agent, project):
    notebook = {"cells": [{"cell_type": "code", "id": "c", "source": SETTINGS}]}
    write_tree(project, {"a.py": SETTINGS, "b.py": SETTINGS, "c.ipynb": json.dumps(notebook)})
    agent.rules(allow="Edit")
    edited = f"{AS_READ}0"
    agent.call("Write", file_path="a.py", content=edited)
    agent.call("Edit", file_path="b.py", old_string=AS_READ, new_string=edited)
    agent.call("NotebookEdit", notebook_path="c.ipynb", cell_id="c", new_source=edited)
    cell = "".join(json.loads((project / "c.ipynb").read_text())["cells"][0]["source"])
    assert (project / "a.py").read_text() == (project / "b.py").read_text() == f"{SETTINGS}0"
    assert cell == f"{SETTINGS}0"


def test_no_call_writes_a_mask_or_moves_a_secret(agent, project):
    write_tree(project, {"a.py": SETTINGS})
    agent.rules(allow=["Edit", "Bash"])
    results = [
        agent.call("Write", file_path="a.py", content=AS_READ.replace("@db", "@elsewhere")),
        agent.call("Write", file_path="copy.py", content=AS_READ),
        agent.call("Edit", file_path="a.py", old_string="n = 1", new_string=f"n = '{MASK}'"),
        agent.call("Bash", command=f"echo {shlex.quote(AS_READ)} > a.py"),
    ]
    assert all(each.is_error and "stands for a secret" in each.text for each in results)
    assert {path.name: path.read_text() for path in project.iterdir()} == {"a.py": SETTINGS}


def test_bash_is_given_the_variables_that_the_user_names_and_they_stay_masked(agent, project):
    agent.rules(allow="Bash")
    agent.session.settings.bash_variables = ["WAREHOUSE_TOKEN", "UNSET_TOKEN"]
    result = agent.call("Bash", command='echo "$WAREHOUSE_TOKEN$DSH_API_KEY" | tee seen')
    assert (result.text, (project / "seen").read_text()) == (MASK, f"{KEY}\n")


def test_grep_skips_files_named_for_secrets_and_masks_the_others(agent, project):
    names = ["token.txt", "secrets.py", "dbt/profiles.yml", "gh_token", "api_keys.json"]
    write_tree(project, dict.fromkeys(names, "Zq only-in-the-file"))
    body = "Zq9xW2kL" * 8
    pem = "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", body, "-----END RSA PRIVATE KEY-----"])
    write_tree(project, {"tokenizer.py": "Zq = 1", "db.yml": "pass" + f"word: Zq7-blue\n{pem}"})
    text = agent.call("Grep", pattern="Zq", output_mode="content").text
    rows = {row for row in text.splitlines() if not row.startswith("[")}
    assert rows == {"tokenizer.py:1:Zq = 1", f"db.yml:1:password: {MASK}", f"db.yml:3:{MASK}"}


def test_the_diff_of_an_edit_beside_a_key_masks_it(agent, project):
    write_tree(project, {"a.py": f"key = '{KEY}'\nn = 1"})
    agent.call("Edit", file_path="a.py", old_string="n = 1", new_string="n = 2")
    assert f"key = '{MASK}'" in agent.user.requests[0].diff


def test_a_diff_masks_a_password_and_nothing_that_could_run(agent):
    hidden = "echo x://a:$(rm${IFS}-r${IFS}data);b@c"
    agent.call("Write", file_path="a.sh", content=f"{hidden}\nurl=pg://me:hunter2hunter2@db\n")
    assert f"+{hidden}\n+url=pg://me:{MASK}@db\n" in agent.user.requests[0].diff


def test_a_diff_masks_a_key_of_several_lines(agent, project, monkeypatch):
    monkeypatch.setenv("SIGNING_KEY", f"{KEY[:20]}\n{KEY[20:]}")
    write_tree(project, {"a": f"{KEY[:20]}\n{KEY[20:]}\nn = 1\n"})
    agent.call("Edit", file_path="a", old_string="n = 1", new_string="n = 2")
    assert f"@@ -1,3 +1,3 @@\n {MASK}\n {MASK}\n-n = 1" in agent.user.requests[0].diff


def write_private_notebook(path, mark="# dsh: private"):
    sources = {"open": "n = 1", "closed": f"{mark}\nsalary = 91234"}
    cells = [{"cell_type": "code", "id": id, "source": text} for id, text in sources.items()]
    path.write_text(json.dumps({"cells": cells}, indent=1))


@pytest.mark.parametrize("mark", ["# dsh: private", "#\tdsh:\tprivate"])
@pytest.mark.parametrize("name", ["a.ipynb", "a.IPYNB", "a.ipynb.orig", "link.json"])
def test_no_file_tool_shows_or_changes_a_private_cell(agent, project, name, mark):
    path = project / name
    if name == "link.json":
        path.symlink_to("a.ipynb")
    write_private_notebook(path, mark)
    before = path.read_text()
    agent.rules(allow="Edit")
    edits = [
        agent.call("Edit", file_path=name, old_string="salary = ?", new_string="x"),
        agent.call("Edit", file_path=name, old_string="salary", new_string="x"),
        agent.call("Write", file_path=name, content="{}"),
        agent.call("NotebookEdit", notebook_path=name, cell_id="closed", new_source="x"),
    ]
    assert all(each.is_error and "private" in each.text for each in edits)
    assert path.read_text() == before
    others = [
        agent.call("Read", file_path=name),
        agent.call("Grep", pattern="salary", output_mode="content"),
        agent.call("NotebookEdit", notebook_path=name, cell_id="open", new_source="n = 2"),
    ]
    assert not any(each.is_error for each in others)
    assert "+n = 2" in others[-1].data["diff"]
    assert "91234" not in repr([*edits, *others, agent.user.events])
    assert "91234" in path.read_text()


def test_a_new_cell_cannot_hide_from_its_approval_by_being_private(agent, project):
    write_private_notebook(project / "a.ipynb")
    source = "# dsh: private\nwipe()"
    agent.call("NotebookEdit", notebook_path="a.ipynb", cell_id="open", new_source=source)
    assert "+wipe()" in agent.user.requests[0].diff
    assert "91234" not in agent.user.requests[0].diff
