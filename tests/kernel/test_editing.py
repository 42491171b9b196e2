"""Edits of the open notebook, against a scripted page. tests/browser has the real one."""

import json

import pytest

from tests.support.browser import write_notebook
from tests.support.model import call
from tests.support.page import ScriptedPage

PROMPT = "%%dsh\nFix it."
SECRET = "sk-ant-api03-" + "a1B2c3D4" * 6


class EditablePage(ScriptedPage):
    """A notebook whose user gives the answer `status` to every proposal."""

    def __init__(self, **sources):
        self.sources, self.status, self.outputs, self.done = sources, "accepted", {}, ""
        self.metadata = {}
        operations = {
            "outline": lambda: [{"id": id, "type": "code"} for id in self.sources],
            "cells": lambda **_: [],
            "sources": lambda: [
                {"id": id, "type": "code", "source": source} for id, source in self.sources.items()
            ],
            "open-notebooks": lambda: {"own": "analysis.ipynb", "all": ["other.ipynb"]},
            "apply-edits": self._edit,
            "propose-edits": self._edit,
            "keep-answer": lambda id, answer: self.metadata.update(dshAnswer=answer),
            "set-outputs": self._set_outputs,
        }
        super().__init__(**operations)

    def _edit(self, turn, edits, rules=()):
        for edit in edits if self.status == "accepted" else ():
            self.sources[edit["id"]] = edit["after"]["source"]
            self.done = f"\n\n{turn['donePrefix']}1 cell changed. Delete this line to ask again."
        return [{"status": self.status, "source": each["after"]["source"]} for each in edits]

    def _set_outputs(self, id, kept, outputs, count):
        self.outputs[id] = self.outputs.get(id, [])[:kept] + outputs

    def edits(self, operation):
        return [arguments["edits"] for name, arguments in self.requests if name == operation]


@pytest.fixture
def page(project):
    write_notebook(project / "analysis.ipynb", "saved = 1")
    saved = (project / "analysis.ipynb").read_bytes()
    yield EditablePage(first="x = 1", prompt=PROMPT)
    assert (project / "analysis.ipynb").read_bytes() == saved


@pytest.fixture
def ask(kernel, model, page):
    def run(*replies, code=PROMPT, **options):
        model.script(*replies)
        return kernel.do(code, by="notebook", cell="prompt", page=page, **options)

    return run


def replace(source, cell="first"):
    return call("NotebookEdit", cell_id=cell, new_source=source)


def test_a_second_edit_of_a_cell_is_proposed_on_top_of_the_first(ask, page):
    insert = call("NotebookEdit", edit_mode="insert", new_source="y = 1")
    ask([replace("x = 2"), insert, replace("x = 3"), replace("z", "missing")], "Done.")
    first, second = page.edits("propose-edits")
    assert [edit["after"]["source"] for edit in first] == ["x = 2", "y = 1"]
    assert first[1]["below"][0] == "prompt"
    assert second[0]["before"]["source"] == "x = 2"


def test_an_allow_rule_does_not_overwrite_what_the_user_typed_meanwhile(ask, kernel, model, page):
    def type_and_reply(request):
        page.sources["first"] = "x = 'mine'"
        return [replace("x = 2"), replace("x = 3")]

    kernel.do("%dsh allow Edit")
    ask(type_and_reply, replace("x = 'mine' + '!'"), "Done.")
    assert all("x = 'mine'" in result for result in model.results()[:2])
    [[edit]] = page.edits("apply-edits")
    assert edit["after"]["source"] == "x = 'mine' + '!'"
    assert not page.edits("propose-edits")


def test_a_secret_stays_in_its_cell_and_a_private_cell_is_left_alone(ask, model, page):
    page.sources |= {"first": f"key = '{SECRET}'\nx = 1", "hidden": None}
    kept, moved = "key = '[redacted]'\nx = 2", "print('[redacted]')"
    run = ask(replace(kept), replace(moved), replace("x", "hidden"), "Done.")
    assert page.sources["first"] == f"key = '{SECRET}'\nx = 2"
    assert page.sources["hidden"] is None
    assert SECRET not in json.dumps([model.requests, run.outputs])


def test_no_tool_writes_the_file_of_an_open_notebook(ask, kernel, model, project):
    (project / "link.json").symlink_to("analysis.ipynb")
    for name in ("other.ipynb", "closed.ipynb"):
        write_notebook(project / name, "1")
    kernel.do("%dsh allow Edit")
    insert = {"edit_mode": "insert", "new_source": "added"}
    calls = [
        call("Write", file_path="analysis.ipynb", content="{}"),
        call("Edit", file_path="link.json", old_string="saved", new_string="lost"),
        call("NotebookEdit", notebook_path="other.ipynb", **insert),
        call("NotebookEdit", notebook_path="closed.ipynb", **insert),
    ]
    ask(calls, "Done.")
    assert ["open" in each.split(".\n")[0] for each in model.results()[:3]] == [True] * 3
    assert "added" not in (project / "other.ipynb").read_text()
    assert "added" in (project / "closed.ipynb").read_text()


def test_a_cell_runs_through_the_gate_as_python_and_keeps_its_output(ask, kernel, model, page):
    kernel.do("%dsh allow Python")
    run = ask([replace("x = 6 * 7\nprint(x)\n1 / 0"), call("RunCell")], "Done.")
    printed, error = page.outputs["first"]
    assert (printed["text"], error["ename"]) == ("42\n", "ZeroDivisionError")
    assert "42\nline 3" in model.results()[-1]
    assert "NotebookEdit Changed: x = 6 * 7" in run.text
    assert not any(each.get("name") == "stdout" for each in run.outputs)
    kernel.do("%dsh deny Python\ndel x")
    ask(call("RunCell", cell_id="first"), "Denied.")
    assert "denied" in model.results()[-1]
    assert not kernel.value("'x' in globals()")


@pytest.mark.parametrize("recorded", [False, True])
def test_a_turn_whose_edits_were_accepted_runs_once_only(ask, kernel, model, page, recorded):
    kernel.do("%dsh session once" if recorded else "")
    ask(replace("x = 2"), "It was off by one.")
    model.script("Two.")
    kernel.do("%%dsh\nWhat is x?", by="notebook", cell="later")
    marked, requests = PROMPT + page.done, len(model.requests)
    assert "It was off by one." in ask(code=marked).text

    kernel.do("%dsh session once --replay" if recorded else "%dsh reset")
    assert "It was off by one." in ask(code=marked, metadata=page.metadata).text
    kernel.do("%dsh session once --replay" if recorded else "%dsh reset")
    batch = kernel.do(marked, by="nbclient")
    assert "1 cell changed" in batch.text
    if recorded:
        assert "It was off by one." in batch.text
        assert "Two." in kernel.do("%%dsh\nWhat is x?", by="nbclient").text
        kernel.do("%dsh session once")
    assert len(model.requests) == requests
    assert len(page.edits("propose-edits")) == 1

    assert "Asked again." in ask("Asked again.").text
    assert "Reworded." in ask("Reworded.", code=marked.replace("Fix it", "Fix that")).text
    assert "# Done" not in model.sent()


def test_without_the_extension_an_edit_is_shown_as_code_to_insert(kernel, model, page, project):
    kernel.do(f"%dsh allow Edit\n__vsc_ipynb_file__ = {str(project / 'analysis.ipynb')!r}")
    kernel.do("y = 1", by="notebook", cell="first")
    edit = {"cell_id": "first", "new_source": "y = 2"}
    model.script(call("NotebookEdit", notebook_path="analysis.ipynb", **edit), "Done.")
    assert "starts with `y = 1`:\ny = 2" in kernel.do(PROMPT, by="notebook").text
    assert "was not changed" in model.results()[-1]
    [payload] = kernel.do("%dsh insert", by="notebook").reply["payload"]
    assert (payload["text"], payload["replace"]) == ("y = 2", True)
