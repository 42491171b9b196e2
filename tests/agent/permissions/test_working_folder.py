"""Where tools work and where rules start from, after the model or the user changes folder."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.internals.agent import Extension, Result, Tool
from tests.support.model import call
from tests.support.repositories import write_tree
from tests.support.tools import Agent

PAY = {"hr/pay.csv": "SALARY"}


class Mover(Extension):
    """Changes folder on the main thread, as the model's Python does."""

    async def tools(self, scope):
        async def move(call):
            await call.ctx.run_on_main_thread(lambda: os.chdir(call.arguments["to"]))
            return Result("moved")

        return [Tool("Move", "Move", {"type": "object"}, move)]


@pytest.fixture
def repository(project, monkeypatch):
    """The working folder, inside a folder that is no repository."""
    files = {".git/HEAD": "", "r.txt": "top", "out/r.txt": "inner", **PAY}
    write_tree(project, {"beside.txt": "OUTSIDE", **{f"repo/{k}": v for k, v in files.items()}})
    monkeypatch.chdir(project / "repo")
    return project / "repo"


@pytest.fixture
def mover(agent, repository):
    agent.session.extensions.append(Mover())
    agent.rules(allow="Move")
    return agent


def turn(agent, model, *replies):
    model.script(*replies, "done")
    return [step for step in agent.session.ask("go").steps if step.tool != "Move"]


def test_every_tool_follows_the_models_change_of_folder(mover, model, repository):
    mover.rules(allow=["Bash", "Edit"])
    write = call("Write", file_path="r.txt", content="new")
    looks = [call("Read", file_path="r.txt"), call("Bash", command="cat r.txt")]
    steps = turn(mover, model, call("Move", to="out"), write, looks, call("Glob", pattern="*"))
    assert [step.result.text for step in steps[1:]] == ["1\tnew", "new", "r.txt"]
    assert (repository / "r.txt").read_text() == "top"
    assert f"Working folder: {repository / 'out'}" in model.sent(1)


def test_a_subagents_change_of_folder_reaches_its_parent(mover, model):
    calls = call("Agent", prompt="go"), call("Move", to="out"), "ok"
    assert turn(mover, model, *calls, call("Read", file_path="r.txt"))[-1].result.text == "1\tinner"


def test_a_write_after_a_move_in_the_same_reply_is_shown_again(mover, model, repository):
    mover.user.decide = "once"
    turn(mover, model, [call("Move", to="out"), call("Write", file_path="r.txt", content="new")])
    assert [request.diff.split("\n")[-3] for request in mover.user.requests] == ["-top", "-inner"]
    assert [(repository / name).read_text() for name in ("r.txt", "out/r.txt")] == ["top", "new"]


def test_a_write_that_a_rule_allows_in_the_new_folder_runs_there(mover, model, repository):
    mover.user.decide = "once"
    mover.rules(allow="Edit(/out/**)")
    turn(mover, model, [call("Move", to="out"), call("Write", file_path="r.txt", content="new")])
    assert (repository / "out/r.txt").read_text() == "new"


@pytest.mark.parametrize("background", [False, True])
def test_a_command_approved_for_one_folder_runs_in_no_other(mover, model, repository, background):
    answers = iter(["once"])
    mover.user.decide = lambda request: next(answers, "deny")
    remove = call("Bash", command="rm r.txt", run_in_background=background)
    (step,) = turn(mover, model, [call("Move", to="out"), remove])
    assert step.status == "denied"
    assert (repository / "r.txt").exists()
    assert (repository / "out/r.txt").exists()


def test_a_move_while_the_user_is_asked_does_not_move_the_call(mover, model, repository):
    mover.user.decide = lambda request: os.chdir("out") or "once"
    turn(mover, model, call("Write", file_path="r.txt", content="new"))
    assert [(repository / name).read_text() for name in ("r.txt", "out/r.txt")] == ["new", "inner"]


def test_the_models_move_opens_nothing_until_the_user_moves(mover, model, project):
    mover.session.gate.add("allow", ["Read(*.txt)", "Edit(/**)"], save=True)
    calls = [call("Read", file_path="beside.txt"), call("Write", file_path="new", content="")]
    inside = call("Read", file_path="repo/r.txt")
    steps = turn(mover, model, call("Move", to=".."), *calls, inside)
    steps += turn(mover, model, *calls, inside)
    assert [step.status for step in steps] == ["denied", "denied", "done"] * 2
    write_tree(project, {"other/beside.txt": ""})
    os.chdir("other")
    assert [step.status for step in turn(mover, model, *calls)] == ["done", "done"]


def test_the_projects_deny_rules_hold_after_the_model_has_left_it(mover, model, repository):
    write_tree(repository, {".claude/settings.json": {"permissions": {"deny": ["Read(/hr/**)"]}}})
    mover.rules(allow="Read")
    read = call("Read", file_path="repo/hr/pay.csv")
    steps = turn(mover, model, call("Move", to=".."), read) + turn(mover, model, read)
    assert [step.status for step in steps] == ["denied"] * 2


def test_always_after_the_models_move_allows_what_was_asked(mover, model):
    mover.user.decide = "always"
    write = call("Write", file_path="repo/a", content="")
    turn(mover, model, call("Move", to=".."), write, write)
    assert len(mover.user.requests) == 1
    assert mover.behavior("Write", file_path="beside.txt") == "ask"


def test_a_turn_goes_on_when_its_working_folder_is_deleted(mover, model, repository):
    mover.user.decide = lambda request: shutil.rmtree(Path.cwd()) or "deny"
    read = call("Read", file_path=str(repository / "r.txt"))
    steps = turn(mover, model, call("Move", to="out"), call("Bash", command="true"), read, read)
    os.chdir(repository)
    assert steps[-1].result.text == "1\ttop"


@pytest.mark.parametrize("save", [False, True])
@pytest.mark.parametrize("specifier", ["/hr/**", "./hr/**", "hr/**"])
def test_a_deny_rule_keeps_the_folder_that_it_was_typed_for(agent, repository, specifier, save):
    agent.session.gate.add("deny", [f"Read({specifier})"], save=save)
    os.chdir("..")
    later = Agent() if save else agent
    later.rules(allow="Bash")
    assert later.behavior("Read", file_path="repo/hr/pay.csv") == "deny"
    assert later.behavior("Bash", command="cat repo/hr/pay.csv") == "deny"
    assert "SALARY" not in later.call("Grep", pattern="SAL", output_mode="content").text
    later.session.gate.remove("deny", [f"Read({specifier})"])
    assert later.behavior("Read", file_path="repo/hr/pay.csv") == "allow"


def test_a_deny_rule_of_the_settings_keeps_each_folder_that_it_held_in(home, repository):
    settings = {"MarketSettings": {"deny": ["Read(/hr/**)"]}}
    write_tree(home, {".jupyter/jupyter_dsh_config.json": settings})
    agent = Agent()
    assert agent.behavior("Read", file_path="hr/pay.csv") == "deny"
    os.chdir("..")
    assert agent.behavior("Read", file_path="repo/hr/pay.csv") == "deny"


def test_an_allow_rule_of_the_kernel_stays_where_it_was_typed(agent, repository):
    def writes():
        return [agent.behavior("Write", file_path=name) for name in ("repo/a", "a")]

    agent.rules(allow="Edit(/**)")
    os.chdir("..")
    assert writes() == ["allow", "ask"]
    agent.rules(allow="Edit(/**)")
    assert writes() == ["allow", "allow"]
