import json
import shlex

import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.commands import Context, execute
from tests.support.repositories import write_tree


class Kernel(Context):
    surface = "kernel"


def run(context, line):
    return execute(shlex.split(line), context)


def listed(context):
    return [tuple(row.values()) for row in run(context, "allow").data]


def test_a_kernel_keeps_its_rules_to_itself_unless_they_are_saved():
    kernel = Kernel()
    run(kernel, "allow Python Python Bash(git status *)")
    run(kernel, "deny 'Read(*.db)' --save")
    assert listed(Kernel()) == [("deny", "Read(*.db)", "saved")]
    assert listed(kernel)[1:] == [
        ("allow", "Python", "kernel"),
        ("allow", "Bash(git status *)", "kernel"),
    ]


def test_the_terminal_always_saves():
    run(Context(), "ask WebFetch")
    assert listed(Kernel()) == [("ask", "WebFetch", "saved")]


def test_a_rule_is_removed_from_the_kernel_and_from_those_saved():
    kernel = Kernel()
    for line in ("deny Bash", "deny Bash(*) Python --save", "deny Bash --remove"):
        run(kernel, line)
    assert listed(kernel) == [("deny", "Python", "saved")]


@pytest.mark.parametrize(
    ("written", "typed"),
    [("Bash(*)", "Bash"), ("Bash( ls )", "Bash(ls)"), ("bash(rm *)", "Bash(rm *)")],
)
def test_a_rule_is_removed_as_it_is_listed_however_it_was_written(home, written, typed):
    saved = {"version": 1, "permissions": {"deny": [written, "Python"]}}
    write_tree(home, {".dsh/market/preferences.json": json.dumps(saved)})
    assert ("deny", typed, "saved") in listed(Context())
    run(Context(), f"deny --remove '{typed}'")
    assert listed(Context()) == [("deny", "Python", "saved")]


def test_removing_a_rule_that_the_project_also_has_says_that_it_still_holds(project):
    write_tree(project, {".dsh/settings.json": json.dumps({"permissions": {"deny": ["Bash"]}})})
    run(Context(), "deny Bash")
    assert "Bash (project) still holds" in run(Context(), "deny Bash --remove").blocks[1].text


def test_allowing_what_is_denied_says_that_the_denial_stands():
    kernel = Kernel()
    run(kernel, "deny Bash")
    assert (
        "deny rule Bash (kernel) still comes first" in run(kernel, "allow Bash(ls)").blocks[1].text
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("deny Python Bash(rm", "not a permission rule"),
        ("deny Bash()", "not a permission rule"),
        ("deny 'Read(data\\)'", "not a gitignore pattern"),
        ("deny bash", "Write Bash"),
        ("deny Python(os.*)", "takes no specifier"),
        ("deny WebFetch(https://example.org)", "does not name a domain"),
        ("deny WebFetch(domain:example.org:8080)", "does not name a domain"),
        ("allow Bash(run_in_background:true)", "Only deny and ask rules"),
        ("allow 'Read(hr\\**)'", r"Write Read\(hr/\*\*\)"),
        ("allow mcp__*", "cannot be as wide"),
        ("allow Python --remove", "no allow rule Python"),
        ("allow --remove", "needs a rule"),
    ],
)
def test_a_rule_that_could_not_work_is_refused_and_nothing_is_saved(line, message):
    with pytest.raises(DshError, match=message):
        run(Context(), line)
    assert listed(Context()) == []


def test_the_list_says_where_a_rule_was_typed_if_that_was_elsewhere(home, monkeypatch):
    kernel = Kernel()
    (home / "work").mkdir()
    monkeypatch.chdir(home / "work")
    run(kernel, "allow Python Edit(/**)")
    monkeypatch.chdir(home)
    rows = run(kernel, "allow").blocks[0].rows
    assert [row[2] for row in rows] == ["kernel", "kernel, typed in ~/work"]
