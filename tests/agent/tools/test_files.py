import base64
import json
import os
import re

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat import v4

from tests.support.model import call
from tests.support.repositories import write_tree

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
BOM = b"\xef\xbb\xbf"


@pytest.fixture
def writer(agent):
    agent.rules(allow="Edit")
    return agent


@pytest.mark.parametrize("content", [b"a\n\xc3\xa9\n", BOM + b"a\r\n\xc3\xa9"])
def test_read_numbers_lines_however_they_were_saved(agent, project, content):
    (project / "a b.txt").write_bytes(content)
    assert agent.call("Read", file_path="a b.txt").text == "1\ta\n2\té"


@pytest.mark.parametrize("content", ["北京,1".encode("gbk"), "Zürich,1".encode("cp1252")])
def test_model_and_user_are_told_of_a_file_that_is_not_utf_8(agent, model, project, content):
    (project / "a.csv").write_bytes(content)
    note, row = agent.call("Read", file_path="a.csv").text.split("\n")
    assert "a.csv is not UTF-8" in note
    assert row.endswith(",1")
    model.script("Seen.")
    agent.session.ask("Sum @a.csv")
    assert note in model.sent()
    assert sum("a.csv is not UTF-8" in notice for notice in agent.user.notices) == 2


def test_a_replacement_character_that_a_file_really_holds_is_no_fault(agent, project):
    (project / "a").write_bytes("\ufffd".encode())
    assert agent.call("Read", file_path="a").text == "1\t\ufffd"


def test_read_gives_a_page_and_says_where_the_next_begins(agent, project):
    (project / "a").write_text("".join(f"{'x' * 50}{n}\n" for n in range(1, 5001)))
    page = agent.call("Read", file_path="a", offset=10, limit=2).text.replace("x", "")
    assert page == "10\t10\n11\t11\n[more: offset=12]"
    *rows, more = agent.call("Read", file_path="a").text.split("\n")
    assert more == f"[more: offset={len(rows) + 1}]"
    assert "ends before line 6000" in agent.call("Read", file_path="a", offset=6000).text


def test_all_of_a_long_line_can_be_reached(agent, project):
    (project / "a").write_text("x" * 2000 + "y" * 20_000 + "end")
    assert agent.call("Read", file_path="a").text.endswith(
        "x… [more: offset=1, limit=1, column=2001]"
    )
    rest = agent.call("Read", file_path="a", offset=1, limit=1, column=2001).text
    assert rest == "1\t" + "y" * 20_000 + "end"


def test_read_gives_an_image_by_its_true_type(agent, project):
    (project / "plot.JPG").write_bytes(PNG)
    (image,) = agent.call("Read", file_path="plot.JPG").images
    assert (image.media_type, image.data) == ("image/png", PNG)


def test_read_says_why_it_cannot(agent, project):
    write_tree(project, {"folder/a": "", "fake.png": "text", "a.bin": "\0", "bad.ipynb": "[]"})
    (project / "big.png").write_bytes(PNG + bytes(4_000_000))
    os.mkfifo(project / "pipe")
    for name, cause in [
        ("gone", "does not exist"),
        ("folder", "is a folder"),
        ("pipe", "not an ordinary file"),
        ("fake.png", "not a PNG"),
        ("big.png", "over the limit"),
        ("a.bin", "binary"),
        ("bad.ipynb", "not a notebook"),
        ("x" * 5000, "too long"),
        ("a\0b", "does not exist"),
    ]:
        result = agent.call("Read", file_path=name)
        assert result.is_error
        assert cause in result.text


def test_write_makes_folders_and_keeps_a_files_style_mode_and_link(writer, project):
    writer.call("Write", file_path="new/deep/a.txt", content="a\n")
    assert (project / "new/deep/a.txt").read_bytes() == b"a\n"
    (project / "run").write_bytes(BOM + b"old\r\n")
    (project / "run").chmod(0o750)
    (project / "link").symlink_to("run")
    writer.call("Write", file_path="link", content="a\nb\n")
    assert (project / "run").read_bytes() == BOM + b"a\r\nb\r\n"
    assert (project / "run").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (BOM + b"a\r\nb\r\nc", "a\nb", "x\ny", BOM + b"x\r\ny\r\nc"),
        (b"a\r\nb\r\n", "b", "b\nc", b"a\r\nb\r\nc\r\n"),
        (b"a\r\nb\r\nc\nd\re", "c\nd", "x\ny", b"a\r\nb\r\nx\ny\re"),
        (b'h\r\n"a\nb"\r\nc\r\n', 'a\nb"\nc', 'a\nb"\nC', b'h\r\n"a\nb"\r\nC\r\n'),
        (b'h\r\n"a\nb"\r\nc\r\n', 'h\n"a\nb"\n', 'H\n"A\nB"\n', b'H\r\n"A\nB"\r\nc\r\n'),
        (b'h\r\n"a\nb"\r\nc\r\n', '"a\nb"\n', 'n\n"a\nb"\n', b'h\r\nn\r\n"a\nb"\r\nc\r\n'),
        (b"f(x)", "f(x)", r"\1 \g<0>", rb"\1 \g<0>"),
    ],
)
def test_edit_changes_no_byte_but_those_meant(writer, project, before, old, new, after):
    (project / "a").write_bytes(before)
    writer.call("Edit", file_path="a", old_string=old, new_string=new)
    assert (project / "a").read_bytes() == after


def test_write_keeps_each_ending_of_a_file_that_has_both_kinds(writer, project):
    (project / "a.csv").write_bytes(b'id,note\r\n1,"a\nb"\r\n2,c\r\n')
    writer.call("Write", file_path="a.csv", content='id,note\n0,z\n1,"a\nb"\n2,C\n')
    assert (project / "a.csv").read_bytes() == b'id,note\r\n0,z\r\n1,"a\nb"\r\n2,C\r\n'


@given(st.text("ab\n"), st.text("ab\n", min_size=1), st.text("c\n"))
def test_a_windows_file_is_edited_as_its_plain_twin_is(writer, project, text, old, new):
    def windows(text):
        return BOM + text.replace("\n", "\r\n").encode()

    (project / "a").write_bytes(windows(text + "\n"))
    writer.call("Edit", file_path="a", old_string=old, new_string=new, replace_all=True)
    assert (project / "a").read_bytes() == windows((text + "\n").replace(old, new))


@pytest.mark.parametrize(
    ("content", "old", "cause"),
    [
        (b"a a", "a", "2 times"),
        (b"a", "b", "is not in a.txt"),
        (b"a", "", "is empty"),
        ("café a".encode("cp1252"), " a", "not UTF-8"),
        ("a".encode("utf-16"), "a", "not UTF-8"),
    ],
)
def test_an_edit_that_cannot_be_made_leaves_the_file(writer, project, content, old, cause):
    (project / "a.txt").write_bytes(content)
    assert cause in writer.call("Edit", file_path="a.txt", old_string=old, new_string="x").text
    assert (project / "a.txt").read_bytes() == content


def test_an_edit_that_fails_is_shown_the_lines_that_it_needs(writer, project):
    source = "import os\r\n\r\ndef total(rows):\r\n\treturn sum(rows)\r\nrate = 0.25\r\n"
    (project / "a.py").write_bytes(source.encode())
    (project / ".env").write_text("colour = teal\n")
    hints = {
        "def total(rows):\n    return sum(rows)": "closest:\n3\tdef total(rows):\n4\t\treturn sum(",
        "rows": "these lines:\n3\tdef total(rows):\n4\t\treturn sum(rows)",
        "1\timport os": "Leave out the line numbers.",
        "rate = 0.2 ": "made already. These lines come closest:\n5\trate = 0.25",
        "class Unrelated": "Nothing in the file is like it.",
    }
    for old, hint in hints.items():
        new = "rate = 0.25" if "rate" in old else "other"
        result = writer.call("Edit", file_path="a.py", old_string=old, new_string=new)
        assert hint in result.text.partition("\nHint: ")[2]
    unread = writer.call("Edit", file_path=".env", old_string="colour = red", new_string="x").text
    assert "is not in .env" in unread
    assert "teal" not in unread


def test_the_user_is_shown_the_diff_and_nothing_changes_until_they_agree(agent, project):
    (project / "a").write_text("".join(f"{n}\n" for n in range(1, 100_001)))
    agent.user.decide = "deny"
    agent.call("Edit", file_path="a", old_string="\n500\n", new_string="\nfive\n")
    assert agent.user.requests[0].diff == (
        "--- a\n+++ a\n@@ -497,7 +497,7 @@\n 497\n 498\n 499\n-500\n+five\n 501\n 502\n 503\n"
    )
    assert "five" not in (project / "a").read_text()


def test_write_does_not_replace_what_was_saved_while_it_waited(agent, project):
    def save_then_agree(request):
        (project / "a").write_text("the user's work")
        return "once"

    agent.user.decide = save_then_agree
    assert "changed after" in agent.call("Write", file_path="a", content="x").text
    assert (project / "a").read_text() == "the user's work"


@pytest.mark.parametrize(
    ("meanwhile", "after"),
    [
        ("x = 1\nx = 2\n", None),
        ("x = 100\n", None),
        ("# A note\nx = 1\n", "# A note\ny = 1\n"),
    ],
)
def test_an_approved_edit_changes_only_the_lines_that_were_shown(agent, project, meanwhile, after):
    def save_then_agree(request):
        (project / "a").write_text(meanwhile)
        return "once"

    (project / "a").write_text("x = 1\n")
    agent.user.decide = save_then_agree
    result = agent.call("Edit", file_path="a", old_string="x", new_string="y", replace_all=True)
    assert ("changed after" in result.text) == (after is None)
    assert (project / "a").read_text() == (after or meanwhile)


def test_each_edit_of_one_reply_is_shown_on_top_of_those_before_it(agent, model, project):
    write = call("Write", file_path="a", content="x\nx\n")
    edit = call("Edit", file_path="a", old_string="x", new_string="y", replace_all=True)
    model.script([write, edit], "Done.")
    agent.user.decide = "once"
    agent.session.ask("Go.")
    assert agent.user.requests[1].diff.endswith("-x\n-x\n+y\n+y\n")
    assert (project / "a").read_text() == "y\ny\n"


def test_notebook_edit_does_not_replace_a_cell_that_was_saved_while_it_waited(agent, notebook):
    def save_then_agree(request):
        notebook.write_bytes(notebook.read_bytes().replace("标题".encode(), b"My work"))
        return "once"

    agent.user.decide = save_then_agree
    result = agent.call("NotebookEdit", notebook_path="a.ipynb", cell_id="top", new_source="x")
    assert "changed after" in result.text
    assert b"My work" in notebook.read_bytes()


@pytest.fixture
def notebook(project):
    outputs = [
        v4.new_output("stream", text="hello\n" + "x" * 9000),
        v4.new_output("display_data", {"image/png": base64.b64encode(PNG).decode()}),
        v4.new_output("error", ename="KeyError", evalue="'a'", traceback=[]),
    ]
    cells = [
        v4.new_markdown_cell("# 标题", id="top"),
        v4.new_code_cell("1", id="c", outputs=outputs),
    ]
    nbformat.write(v4.new_notebook(cells=cells), project / "a.ipynb")
    return project / "a.ipynb"


def test_read_gives_a_notebooks_cells_outputs_and_plots(agent, notebook):
    result = agent.call("Read", file_path="a.ipynb")
    for part in ('<cell id="top" type="markdown">', "# 标题", "hello", "KeyError: 'a'"):
        assert part in result.text
    assert len(result.text) < 3000
    assert [image.data for image in result.images] == [PNG]


def test_read_says_where_the_images_that_it_left_out_start(agent, project):
    plots = [PNG + bytes([number]) for number in range(10)]
    data = ({"image/png": base64.b64encode(each).decode()} for each in plots)
    cell = v4.new_code_cell("plot()", outputs=[v4.new_output("display_data", one) for one in data])
    nbformat.write(v4.new_notebook(cells=[cell]), project / "a.ipynb")
    first = agent.call("Read", file_path="a.ipynb")
    offset = int(re.search(r"offset=(\d+)", first.text)[1])
    second = agent.call("Read", file_path="a.ipynb", offset=offset)
    assert [image.data for image in (*first.images, *second.images)] == plots
    assert "offset" not in second.text


def test_notebook_edit_replaces_inserts_and_deletes(agent, notebook):
    def edit(**arguments):
        assert not agent.call("NotebookEdit", notebook_path="a.ipynb", **arguments).is_error
        data = json.loads(notebook.read_text())
        nbformat.validate(data)
        return [(c["cell_type"], "".join(c["source"]), c.get("outputs")) for c in data["cells"]]

    agent.user.decide = "once"
    assert edit(cell_id="c", new_source="a\nb")[1] == ("code", "a\nb", [])
    assert "-1\n+a\n+b\n" in agent.user.requests[0].diff
    assert edit(cell_id="top", new_source="new", edit_mode="insert")[1] == ("code", "new", [])
    assert edit(cell_id="c", new_source="m", cell_type="markdown")[2] == ("markdown", "m", None)
    assert [cell[1] for cell in edit(cell_id="top", new_source="", edit_mode="delete")] == [
        "new",
        "m",
    ]


@pytest.mark.parametrize(("sources", "left"), [("ABCD", "CD"), ("AABA", "ABA"), ("BACA", "ACA")])
def test_an_id_in_a_notebook_without_ids_names_the_same_cell_or_none(
    writer, project, sources, left
):
    cells = [{"cell_type": "markdown", "metadata": {}, "source": each} for each in sources]
    path = project / "a.ipynb"
    path.write_text(
        json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
    )
    for cell in re.findall(r'id="(.+?)"', writer.call("Read", file_path="a.ipynb").text)[:2]:
        last = writer.call(
            "NotebookEdit", notebook_path="a.ipynb", cell_id=cell, edit_mode="delete", new_source=""
        )
    saved = json.loads(path.read_text())
    nbformat.validate(saved)
    assert "".join(cell["source"] for cell in saved["cells"]) == left
    assert last.is_error == (len(left) == 3)


def test_notebook_edit_says_that_an_open_notebook_has_to_be_reloaded(writer, notebook):
    result = writer.call("NotebookEdit", notebook_path="a.ipynb", cell_id="c", new_source="2")
    assert "Reload Notebook from Disk" in result.text


def test_notebook_edit_changes_only_its_cell_in_the_file(writer, notebook):
    before = notebook.read_bytes()
    for cell in ("nope", "", "cell-0"):
        assert writer.call(
            "NotebookEdit", notebook_path="a.ipynb", cell_id=cell, new_source=""
        ).is_error
    writer.call("NotebookEdit", notebook_path="a.ipynb", cell_id="top", new_source="# Title")
    assert notebook.read_bytes() == before.replace("标题".encode(), b"Title")


def test_an_edit_that_cannot_apply_asks_only_if_its_file_may_not_be_read(agent, project):
    for name in ("a", ".env"):
        (project / name).write_text("x\n")
    agent.user.decide = "deny"
    assert "is not in a" in agent.call("Edit", file_path="a", old_string="y", new_string="z").text
    assert not agent.user.requests
    assert "denied" in agent.call("Edit", file_path=".env", old_string="y", new_string="z").text


def test_an_edit_of_what_an_allowed_call_writes_is_asked_about_afterwards(agent, model, project):
    agent.session.gate.add("allow", ["Bash"])
    edit = call("Edit", file_path="a", old_string="x", new_string="y")
    model.script([call("Bash", command="echo x > a"), edit], "Done.")
    agent.user.decide = "once"
    turn = agent.session.ask("Go.")
    assert agent.user.requests[-1].diff.endswith("-x\n+y\n")
    assert turn.steps[1].result.data["diff"] == agent.user.requests[-1].diff
    assert (project / "a").read_text() == "y\n"
