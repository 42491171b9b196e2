"""The files of a skill's test cases, as editors save them."""

import json

import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.evaluation import read_suite
from tests.support.repositories import write_tree

CASE = "prompt: Go\ngraders:\n  - type: regex\n    pattern: café\n"
GRADER = "---\ntype: regex\n---\ncafé\n"
EVALS = '[{"prompt": "Go", "assertions": [{"type": "regex", "value": "café"}]}]'


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(project):
    files = {"evals/a/case.yaml": CASE, "evals/evals.json": EVALS}
    files |= {"evals/b/prompt.md": "Go\n", "evals/b/graders/g.md": GRADER}
    saved = {name: text.replace("\n", "\r\n").encode("utf-8-sig") for name, text in files.items()}
    cases = read_suite([write_tree(project, saved)]).cases
    assert [(case.prompt, case.checks[0].test.pattern) for case in cases] == [("Go", "café")] * 3


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("case.yaml", CASE.encode("cp1252"), "not UTF-8"),
        ("graders/g.md", GRADER.encode("cp1252"), "not UTF-8"),
        ("prompt.md", "café".encode("cp1252"), "not UTF-8"),
        ("case.yaml", CASE.replace("  ", "\t"), "case.yaml is not a valid YAML"),
    ],
)
def test_a_case_that_would_be_misread_is_skipped_with_the_cause(project, name, content, cause):
    files = {"prompt.md": "Go", "graders/g.md": GRADER, name: content}
    write_tree(project / "evals/a", files)
    assert cause in read_suite([project]).skipped["a"]


def test_an_evals_file_in_another_encoding_is_refused(project):
    write_tree(project, {"evals/evals.json": EVALS.encode("cp1252")})
    with pytest.raises(DshError, match="not UTF-8"):
        read_suite([project])


def test_inputs_of_the_same_name_keep_their_paths(project):
    inputs = {"old/data/a.csv": "1", "new/data/a.csv": "2", "new/b.csv": "3"}
    added = "context:\n  add_dirs: [../../old/data, ../../new/data]\n"
    evals = [json.loads(EVALS)[0] | {"files": [*inputs, "new/b.csv"]}]
    write_tree(project, inputs | {"evals/evals.json": json.dumps(evals)})
    write_tree(project, {"evals/a/case.yaml": CASE + added})
    listed, in_folder = read_suite([project]).cases
    texts = {name: source.read_text() for name, source in listed.files.items()}
    assert texts == {"old/data/a.csv": "1", "new/data/a.csv": "2", "b.csv": "3"}
    assert in_folder.files == {name: project / name for name in ("old/data", "new/data")}


def test_a_case_with_two_texts_for_one_path_is_skipped(project):
    files = [{"path": "a.csv", "content": content} for content in "12"]
    write_tree(project, {"evals/evals.json": json.dumps([json.loads(EVALS)[0] | {"files": files}])})
    assert read_suite([project]).skipped == {"1": "Two of its files have the path a.csv."}
