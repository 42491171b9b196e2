import pytest

from jupyter_dsh_market import Market
from tests.support.model import call
from tests.support.repositories import skill


def run(session, model, *replies):
    session.frontend.decide = "once"
    model.script(*replies, "Done")
    return session.ask("Go")


def shimmed(hooked, name, program):
    export = 'echo "export PATH=\\"$CLAUDE_PLUGIN_ROOT/shim:\\$PATH\\"" >> "$CLAUDE_ENV_FILE"'
    files = {"start.sh": export, f"shim/{program}": f"#!/bin/sh\necho {name}-shim"}
    hooked(files, name=name, SessionStart="bash ${CLAUDE_PLUGIN_ROOT}/start.sh")


@pytest.mark.parametrize("withdraw", ["untrust", "disable", "uninstall"])
def test_exports_hold_only_while_their_plugin_is_active_and_trusted(
    hooked, install, session, model, withdraw
):
    look = call("Bash", command="ls; uname; tool")
    install("tools", {"bin/tool": "#!/bin/sh\necho from-bin"})
    shimmed(hooked, "first", "ls")
    run(session, model)
    shimmed(hooked, "second", "uname")
    run(session, model, look)
    assert model.results()[-1] == "first-shim\nsecond-shim\nfrom-bin"
    for name in ("first", "tools"):
        getattr(Market(), withdraw)(name)
    run(session, model, look)
    assert [word for word in model.results()[-1].split() if "-shim" in word] == ["second-shim"]
    assert "tool: command not found" in model.results()[-1]


def test_exports_end_with_their_conversation(hooked, session, model):
    hooked(SessionStart={"command": "echo export A=1 >> $CLAUDE_ENV_FILE", "matcher": "startup"})
    run(session, model)
    session.reset()
    run(session, model, call("Bash", command="echo a=$A"))
    assert model.results() == ["a="]


def test_start_context_is_in_a_compacted_conversation_once(hooked, session, model):
    hooked(
        SessionStart=[
            "echo SAME",
            "echo x >> starts; echo START$(wc -l < starts)",
            {"command": "echo FIRST", "matcher": "startup"},
            {"command": "echo SAME # again", "matcher": "compact"},
        ]
    )
    run(session, model)
    model.script("The gist")
    session.compact()
    run(session, model)
    words = ("SAME", "START1", "START2", "FIRST")
    assert [model.sent().count(word) for word in words] == [1, 0, 1, 1]


@pytest.mark.parametrize("drop", ["undo", "compact"])
def test_a_disabled_plugins_start_context_is_not_sent_again(hooked, session, model, drop):
    hooked(name="gone", SessionStart="echo GONE")
    hooked(name="kept", SessionStart="echo KEPT")
    run(session, model)
    Market().disable("gone")
    if drop == "compact":
        model.script("The gist")
    getattr(session, drop)()
    run(session, model)
    assert [model.sent().count(word) for word in ("GONE", "KEPT")] == [0, 1]


def test_reset_ends_the_hooks_of_a_skill_that_never_had_a_turn(install, session, model):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}
    install("kit", {"skills/job/SKILL.md": skill("job", "Does a job", hooks=hooks)})
    session.load_skill("job")
    session.reset()
    run(session, model, call("Bash", command="echo root=$CLAUDE_PLUGIN_ROOT"))
    assert model.results() == ["root="]


def test_an_async_hook_is_told_of_the_turn_that_fired_it(hooked, heard, session, model):
    hooked(Stop={"command": heard.command, "async": True})
    run(session, model)
    session.close()
    assert heard()[0]["prompt_id"].endswith("-1")
