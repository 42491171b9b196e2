from contextlib import nullcontext

import pytest

from jupyter_dsh_market import DshError, Market, Session
from tests.support.frontend import Recorder
from tests.support.model import call
from tests.support.repositories import commit, skill, write_tree

TOUCH = call("Bash", command="touch ran")


@pytest.fixture
def one(install):
    """Installs the plugin `kit` with the one skill `job`."""

    def one(body, files=(), trust=True, **keys):
        own = {"skills/job/SKILL.md": skill("job", "Does a job", body, **keys), **dict(files)}
        return install("kit", own, trust=trust)

    return one


def ask(session, model, prompt, *replies):
    model.script(*replies, "Done")
    return session.ask(prompt)


def test_the_model_loads_a_skill_and_reads_its_files(one, session, model):
    root = one("Study $ARGUMENTS.", {"skills/job/references/more.md": "MORE"})
    read = call("Read", file_path=str(root / "skills/job/references/more.md"))
    ask(session, model, "Hello", call("Skill", skill="job", args="orders"), read)
    loaded, more = model.results()
    assert "Study orders." in loaded
    assert str(root / "skills/job") in loaded
    assert "MORE" in more


def test_a_slash_invokes_a_skill_or_command_and_completes(one, session, model):
    one("Study $ARGUMENTS.", {"commands/db/check.md": "Check $ARGUMENTS."})
    ask(session, model, "/job {a} $b\nand more")
    ask(session, model, "/kit:db:check tables")
    assert "Study {a} $b\nand more." in model.sent()
    assert "Check tables." in model.sent()
    assert {"/kit:job", "/kit:db:check"} <= set(session.completions())


def test_a_long_skill_reaches_the_model_whole(one, session, model):
    body = "\n".join(f"Step {n}." for n in range(8000))
    one(body)
    ask(session, model, "Hello", call("Skill", skill="job"))
    assert body in model.sent()


def test_bundled_scripts_are_found_from_any_folder(one, session, model, monkeypatch, tmp_path):
    files = {
        "x.py": "import os; print('script in', os.environ['CLAUDE_PLUGIN_ROOT'])",
        "bin/kit-tool": "#!/bin/sh\necho from bin",
        "commands/go.md": "Use ${CLAUDE_PLUGIN_ROOT}/x.py",
    }
    root = one("!`python3 ${CLAUDE_PLUGIN_ROOT}/x.py`", files, allowed_tools="Bash")
    monkeypatch.chdir(tmp_path)
    ask(
        session, model, "/job", call("Bash", command='python3 "$CLAUDE_PLUGIN_ROOT/x.py"; kit-tool')
    )
    ask(session, model, "/go")
    assert f"script in {root}" in model.sent(0)
    assert f"script in {root}\nfrom bin" in model.results()[0]
    assert f"Use {root}/x.py" in model.sent()


def test_frontmatter_says_who_may_invoke(one, session, model):
    one(
        "Mine",
        {"skills/b/SKILL.md": skill("b", "B", user_invocable=False)},
        disable_model_invocation=True,
    )
    ask(session, model, "Hello", call("Skill", skill="job"))
    assert "Only the user" in model.results()[0]
    with pytest.raises(DshError, match="Only the model"):
        session.ask("/b")
    assert "/kit:b" not in session.completions()


@pytest.mark.parametrize(("trust", "status"), [(True, "done"), (False, "denied")])
def test_allowed_tools_need_trust_and_last_one_turn(one, session, model, trust, status):
    one("Go", allowed_tools="Bash(touch:*)", trust=trust)
    assert ask(session, model, "/job", TOUCH).steps[0].status == status
    assert ask(session, model, "Again", TOUCH).steps[0].status == "denied"


def test_a_skill_loaded_beforehand_brings_its_frontmatter_to_its_turn(one, session, model):
    one("Go", allowed_tools="Bash(touch:*)", disallowed_tools="Glob", model="opus")
    session.settings.model_aliases = {"opus": "large"}
    session.load_skill("job")
    assert model.requests == []
    turn = ask(session, model, "Hello", TOUCH, call("Glob", pattern="*"))
    assert [step.status for step in turn.steps] == ["done", "denied"]
    ask(session, model, "Again")
    assert [model.requests[index]["model"] for index in (0, -1)] == ["large", "scripted"]


@pytest.mark.parametrize("by_model", [False, True])
def test_a_forked_skill_is_done_by_its_subagent(one, session, model, by_model):
    agent = skill("helper", "Helps", "You work in ${CLAUDE_PLUGIN_ROOT}.", tools="Read")
    root = one("TASK $ARGUMENTS", {"agents/helper.md": agent}, context="fork", agent="helper")
    if by_model:
        ask(session, model, "Hello", call("Skill", skill="job", args="x"), "FOUND")
    else:
        ask(session, model, "/job x", "FOUND")
    assert f"You work in {root}." in model.sent(-2)
    assert "TASK x" in model.sent(-2)
    assert model.tools(-2) == ["Read"]
    assert "FOUND" in model.sent()
    assert "TASK" not in model.sent()


def test_a_skills_hooks_run_from_its_invocation_until_it_is_untrusted(one, session, model, project):
    handlers = [
        {"type": "command", "command": "echo each >> log"},
        {"type": "command", "command": "echo once >> log", "once": True},
    ]
    one("Go", hooks={"Stop": [{"hooks": handlers}]})
    for prompt in ("Hello", "/job", "Hello"):
        ask(session, model, prompt)
    Market().untrust("kit")
    ask(session, model, "Hello")
    assert sorted((project / "log").read_text().split()) == ["each", "each", "once"]


def test_a_hook_can_refuse_a_command(hooked, session, model):
    hooked({"commands/go.md": "Go"}, UserPromptExpansion={"matcher": "go", "command": "exit 2"})
    assert session.ask("/go").status == "stopped"
    assert model.requests == []


def test_mentioned_files_are_attached_only_through_the_gate(one, session, model, project, home):
    write_tree(project, {"my notes.md": "NOTES", ".env": "HIDDEN"})
    write_tree(home, {"diary": "HIDDEN"})
    body = "Read @$1, @${CLAUDE_SKILL_DIR}/role.md, @.env and @~/diary. Ask @nobody."
    one(body, {"skills/job/role.md": "ROLE"}, argument_hint="<file>")
    ask(session, model, '/job "my notes.md"')
    assert [word in model.sent() for word in ("NOTES", "ROLE", "HIDDEN")] == [True, True, False]


def test_commands_that_only_look_run_with_no_rule(one, session, model, project):
    commit(project, {"a.txt": "!`touch ran` $ARGUMENTS"})
    one("On !`git branch --show-current`: !`cat a.txt` [ !`grep x /dev/null` ]")
    ask(session, model, "/job")
    assert "On main: !`touch ran` $ARGUMENTS [  ]" in model.sent()
    assert not (project / "ran").exists()


def test_commands_wait_for_trust_and_the_rest_of_the_skill_does_not(one, session, model, project):
    one("Start !`touch ran` end", allowed_tools="Bash", trust=False)
    ask(session, model, "/job")
    assert not (project / "ran").exists()
    assert "Start [not run" in model.sent()
    assert "jupyter dsh trust kit" in session.frontend.notices[0]


@pytest.mark.parametrize(
    ("body", "rules", "message"),
    [
        ("!`touch ran` !`mkdir x`", [], r"gate.add\('allow', \['Bash\(mkdir x\)'"),
        ("!`touch ran` !`cat $ARGUMENTS`", [], "`cat typed`, which is not allowed"),
        ("!`touch ran`", ["Bash(touch *)"], "deny rule"),
        ("!`ls nowhere` !`touch ran`", [], "exited with status"),
    ],
)
def test_a_command_that_is_refused_or_fails_aborts_the_skill(
    one, session, project, body, rules, message
):
    one(body, allowed_tools="Bash(touch:*)")
    session.gate.add("deny", rules)
    session.frontend.decide = "once"
    with pytest.raises(DshError, match=message):
        session.ask("/job typed")
    assert not (project / "ran").exists()
    assert session.frontend.requests == []


def test_arguments_reach_a_script_as_words(one, session, model, project):
    body = '```!\n"${CLAUDE_PLUGIN_ROOT}/say.sh" $ARGUMENTS\n```'
    script = {"say.sh": "#!/bin/sh\nprintf '<%s>' \"$@\""}
    one(body, script, allowed_tools=["Bash(${CLAUDE_PLUGIN_ROOT}/say.sh:*)"])
    ask(session, model, '/job "two words" don\'t; $(touch ran) >ran')
    assert "<two words><don't;><$(touch><ran)><>ran>" in model.sent()
    assert not (project / "ran").exists()


def test_installing_and_disabling_take_effect_at_the_next_turn(one, session, model):
    ask(session, model, "Hello")
    one("BODY")
    ask(session, model, "/job")
    assert "BODY" in model.sent()
    Market().disable("kit")
    with pytest.raises(DshError, match="no skill or command"):
        session.ask("/job")


def test_a_turn_with_a_skill_and_hooks_replays_until_the_skill_changes(hooked, model):
    def notebook():
        with Session(market=Market(), frontend=Recorder()) as session:
            session.record("study")
            return [session.ask(prompt).replayed for prompt in ("/job x", "Hello")]

    body = "Study $ARGUMENTS in ${CLAUDE_SESSION_ID}: !`echo same`"
    files = {"skills/job/SKILL.md": skill("job", "Does a job", body)}
    root = hooked(files, SessionStart="echo $$", Stop={"type": "prompt", "prompt": "Finished?"})
    replies = "One", '{"ok": true}', call("Skill", skill="job", args="y"), "Two", '{"ok": true}'
    model.script(*replies)
    assert notebook() == [False, False]
    assert notebook() == [True, True]
    write_tree(root, {"skills/job/SKILL.md": skill("job", "Does a job", f"{body} again")})
    model.script(*replies)
    assert notebook() == [False, False]


@pytest.mark.parametrize(
    ("line", "loads"),
    [
        ('grep -E "zzz|yyy" data.csv', True),
        ("cd . && grep zzz data.csv", True),
        ("cat data.csv | LC_ALL=C grep zzz 2>/dev/null", True),
        ("[ -f nothing ] && cat nothing", True),
        ("git --no-pager diff --no-index data.csv /dev/null", True),
        ("grep a data.csv; false", False),
        ("grep a data.csv | false", False),
        ("false '| grep'", False),
    ],
)
def test_a_search_that_finds_nothing_is_no_failure(one, session, project, line, loads):
    write_tree(project, {"data.csv": "a"})
    one(f"!`{line}`", allowed_tools="Bash")
    with nullcontext() if loads else pytest.raises(DshError, match="exited with status 1"):
        session.load_skill("job")


def test_codexs_policy_keeps_a_skill_from_the_model_wherever_it_lies(one, project, home):
    policy = "policy:\n  allow_implicit_invocation: false\n"
    one("Go", {"skills/job/agents/openai.yaml": policy})
    own = {"ours": project / ".agents/skills/ours", "mine": home / ".agents/skills/mine"}
    for name, folder in own.items():
        write_tree(folder, {"SKILL.md": skill(name, "Does it")})

    def invocable():
        skills = Market().loadout().skills
        return {name for name, each in skills.items() if each.component.model_invocable}

    assert invocable() == {"ours", "mine"}
    for folder in own.values():
        write_tree(folder, {"agents/openai.yaml": policy})
    assert invocable() == set()
