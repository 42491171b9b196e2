import asyncio
import re
import sys
from pathlib import Path

import pytest

from tests.support.model import call
from tests.support.processes import STUBBORN_FAMILY, family, until, until_gone
from tests.support.repositories import skill


@pytest.fixture(autouse=True)
def allowed(agent):
    agent.rules(allow="Bash")


def test_a_command_gives_both_streams_and_a_failure_its_status(agent):
    result = agent.call("Bash", command=r"printf '\033[1mout\033[0m\n'; cat; echo err >&2; exit 3")
    assert (result.text, result.is_error) == ("out\nerr\nExit status 3", True)
    assert result.data == {
        "stdout": "out\n",
        "stderr": "err\n",
        "interrupted": False,
        "isImage": False,
    }


def test_a_command_finds_the_kernels_python_trusted_programs_and_hooks_variables(agent, install):
    for name, trust in [("friend", True), ("stranger", False)]:
        files = {f"bin/{name}": f"#!/bin/sh\necho {name}", "skills/a/SKILL.md": skill("a", "A")}
        root = install(name, files, trust=trust)
        (root / "bin" / name).chmod(0o755)
    agent.session.market.trust("friend")
    agent.session.environment["FROM_HOOK"] = "yes"
    text = agent.call("Bash", command="command -v python; echo $FROM_HOOK; friend; stranger").text
    assert text.split("\n")[:3] == [str(Path(sys.executable).with_name("python")), "yes", "friend"]
    assert "stranger: command not found" in text


def test_the_timeout_is_in_milliseconds(agent):
    result = agent.call("Bash", command="sleep 100", timeout=200)
    assert "Stopped after 0.2 s" in result.text
    assert result.data["interrupted"]


def test_interrupting_a_turn_kills_its_command_and_the_next_turn_works(agent, model, project):
    async def interrupt():
        turn = asyncio.create_task(agent.session.ask_async("go"))
        members = await asyncio.to_thread(family, project)
        turn.cancel()
        await asyncio.wait([turn])
        return members

    model.script(call("Bash", command=STUBBORN_FAMILY), "still here")
    until_gone(asyncio.run(interrupt()))
    assert agent.session.ask("again").text == "still here"


def test_a_background_job_can_be_read_while_it_runs_and_its_end_is_told(agent, model, project):
    line = "echo begun; until [ -e go ]; do sleep 0.02; done; exit 4"
    started = agent.call("Bash", command=line, run_in_background=True).text
    path = re.search(r"output in (.*)", started)[1]
    until(lambda: "begun" in agent.call("Read", file_path=path).text)
    job = started.rpartition("$")[2]
    assert agent.call("TaskOutput", task_id=job, block=False).text == "begun\n[still running]"
    (project / "go").touch()
    until(lambda: "[exit status 4]" in Path(path).read_text())
    model.script("noted")
    agent.session.ask("and?")
    assert "ended with status 4" in model.sent()
    assert agent.call("TaskOutput", task_id=job).text.endswith("[exit status 4]")
    assert agent.call("TaskOutput", task_id="../other").is_error


def test_starting_a_job_again_gives_the_same_result_so_that_it_replays(agent):
    first = agent.call("Bash", command="true", run_in_background=True).text
    until(lambda: agent.call("Bash", command="env").text.count("JOB_") == 0)
    assert agent.call("Bash", command="true", run_in_background=True).text == first


@pytest.mark.parametrize("ending", ["kill", "TaskStop", "close"])
def test_a_background_job_ends_when_told_to_or_with_its_session(agent, project, ending):
    line = (
        STUBBORN_FAMILY
        if ending == "close"
        else "for n in 1 2 3 4; do sleep 99 & echo $! >> pids; done; wait"
    )
    started = agent.call("Bash", command=line, run_in_background=True).text
    members = family(project)
    if ending == "kill":
        agent.call("Bash", command=started.rpartition("with: ")[2])
    elif ending == "TaskStop":
        assert "Stopped" in agent.call("TaskStop", task_id=started.rpartition("$")[2]).text
    else:
        agent.session.close()
    until_gone(members)


def test_a_cd_that_ends_a_command_is_said_not_to_last(agent, project):
    (project / "scripts").mkdir()
    for line in ("cd scripts", "mkdir -p a && cd a\n"):
        assert "cd does not outlast" in agent.call("Bash", command=line).text
    for line in ("cd scripts && ls", "echo cd a", "(true; cd a)"):
        assert "outlast" not in agent.call("Bash", command=line).text
