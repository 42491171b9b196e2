import pytest

from tests.support.model import call
from tests.support.repositories import skill, write_tree


def bash(line):
    return call("Bash", command=line)


def write(name):
    return call("Write", file_path=name, content="x")


@pytest.fixture
def run(agent, model, install):
    """`run(calls, **frontmatter)` has a subagent make the calls, which all rules allow."""
    agent.rules(allow=["Bash", "Edit"])

    def run(calls, **keys):
        install("crew", {"agents/one.md": skill("one", "Is one.", **keys)})
        model.script(*calls, "answered", "relayed")
        return agent.session.ask("/agent-one go").steps[1:]

    return run


def statuses(steps):
    return [step.status for step in steps]


def test_a_subagent_runs_only_the_commands_that_its_list_names(run, project):
    lines = ["git --version", "touch made", "git --version; touch made", "git --version > made"]
    steps = run(map(bash, lines), tools="Read, Bash(git *), Bash(echo:*)")
    assert statuses(steps) == ["done", "denied", "denied", "denied"]
    assert "Bash(git *), Bash(echo:*)" in steps[1].result.text
    assert not (project / "made").exists()


def test_a_subagent_touches_only_the_paths_that_its_list_names(run, project):
    write_tree(project, {"b": ""})
    calls = [write("out/a"), bash("echo > out/b"), write("a"), write("out/../a")]
    calls += [call("Read", file_path=name) for name in ("out/a", "b")]
    steps = run(calls, tools="Read(out/**), Write(out/**), Bash(echo *)")
    assert statuses(steps) == ["done", "done", "denied", "denied", "done", "denied"]


def test_a_list_may_name_a_script_of_its_plugin(run):
    def own_script(request):
        return bash(f"ls '{request['messages'][0]['content'].strip()}/agents'")

    body = {"body": "${CLAUDE_PLUGIN_ROOT}", "tools": ["Bash(ls ${CLAUDE_PLUGIN_ROOT}/*)"]}
    assert statuses(run([own_script, bash("ls /")], **body)) == ["done", "denied"]


def test_a_subagent_starts_only_the_subagents_that_its_list_names(run):
    calls = [call("Agent", prompt="a"), call("Agent", prompt="b", subagent_type="Explore"), "found"]
    assert statuses(run(calls, tools="Agent(crew:other, Explore)")) == ["denied", "done"]


def test_a_list_allows_nothing_by_itself(run, agent):
    agent.session.gate.remove("allow", ["Bash"])
    assert statuses(run([bash("git --version")], tools="Bash(git *)")) == ["denied"]


def test_a_disallowed_command_or_path_leaves_the_rest_of_its_tool(run, project):
    write_tree(project, {"hr/pay": "hit", "a": "hit"})
    calls = [bash("ls"), bash("ls && /bin/rm a"), call("Grep", pattern="hit")]
    steps = run(calls, disallowedTools="Bash(rm *), Read(hr/**)")
    assert statuses(steps) == ["done", "denied", "done"]
    assert steps[2].result.text.startswith("a\n[1 files left out")


@pytest.mark.parametrize("entry", ["Bash(rm *", "Bash()", "Bash(*)"])
def test_a_disallowed_entry_that_singles_out_no_call_takes_the_whole_tool(run, model, entry):
    run([], disallowedTools=[entry])
    assert "Bash" not in model.tools(0)


def test_a_nested_subagent_has_no_more_than_its_parent(run, model, project):
    calls = [call("Agent", prompt="write"), write("made"), bash("touch made"), bash("ls"), "no"]
    steps = run(calls, tools="Read, Write, Task, Bash(ls *)", disallowedTools="Write")
    assert sorted(model.tools(1)) == ["Bash", "Read"]
    assert statuses(steps) == ["done", "failed", "denied", "done"]
    assert not (project / "made").exists()


def test_a_skill_withholds_the_commands_that_it_names_and_with_edit_every_writer(
    agent, model, install
):
    agent.rules(allow=["Bash", "Edit"])
    text = skill("job", "Does it.", **{"disallowed-tools": "Bash(rm *) Edit"})
    install("kit", {"skills/job/SKILL.md": text})
    model.script(write("a"), bash("ls"), bash("rm a"), "done")
    assert statuses(agent.session.ask("/job").steps) == ["denied", "done", "denied"]


@pytest.mark.parametrize("entry", ["Edit", "Write", "Edit(*)", "Write(a"])
def test_a_subagent_that_may_not_write_cannot_redirect_to_a_file(run, project, entry):
    steps = run(map(bash, ["echo > made", "ls 2>&1 >/dev/null"]), disallowedTools=[entry])
    assert statuses(steps) == ["denied", "done"]
    assert not (project / "made").exists()


def test_nor_can_a_skill_that_may_not(agent, model, install):
    agent.rules(allow=["Bash", "Edit"])
    install(
        "kit", {"skills/job/SKILL.md": skill("job", "Does it.", **{"disallowed-tools": "Edit"})}
    )
    model.script(bash("echo >> made"), "done")
    assert statuses(agent.session.ask("/job").steps) == ["denied"]


@pytest.mark.parametrize("rule", ["Edit", "Write"])
def test_a_bare_deny_rule_stops_a_redirection_too(agent, rule):
    agent.rules(allow="Bash", deny=rule)
    assert agent.behavior("Bash", command="echo > made") == "deny"
