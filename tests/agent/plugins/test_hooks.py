import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pytest

from jupyter_dsh_market import Market, Session
from tests.support.frontend import Recorder
from tests.support.hooks import prints
from tests.support.internals.agent import command_line
from tests.support.internals.formats import Hook
from tests.support.model import call
from tests.support.processes import until, until_gone
from tests.support.repositories import skill

TOUCH = call("Bash", command="touch ran")


def notices(session):
    return "\n".join(session.frontend.notices)


def run(session, model, *replies, decide="once", prompt="Go"):
    session.frontend.decide = decide
    model.script(*replies, "Done")
    return session.ask(prompt)


@pytest.mark.parametrize(
    "command",
    [
        "echo MARK",
        prints(hookEventName="SessionStart", additionalContext="MARK"),
        prints({"additional_context": "MARK"}, additionalContext="MARK"),
    ],
)
def test_context_from_session_start_is_in_the_first_request_once(hooked, session, model, command):
    hooked(SessionStart={"command": command, "matcher": "startup|clear"})
    run(session, model)
    run(session, model)
    assert [model.sent(index).count("MARK") for index in (0, 1)] == [1, 1]


def test_a_plugin_trusted_in_mid_session_starts_at_the_next_turn(hooked, session, model, project):
    hooked(
        SessionStart="echo MARK; echo x >> starts",
        UserPromptSubmit="echo x >> prompts",
        trust=False,
    )
    run(session, model)
    assert "MARK" not in model.sent()
    Market().trust("guard")
    run(session, model)
    run(session, model)
    Market().disable("guard")
    run(session, model)
    assert model.sent().count("MARK") == 1
    assert [(project / name).read_text().count("x") for name in ("starts", "prompts")] == [1, 2]


def test_the_root_arrives_whole_however_its_author_quoted_it(hooked, session, model):
    spellings = [
        "${CLAUDE_PLUGIN_ROOT}/go.py",
        '"${CLAUDE_PLUGIN_ROOT}/go.py"',
        '"${CLAUDE_PLUGIN_ROOT}"/go.py',
        "'${CLAUDE_PLUGIN_ROOT}/go.py'",
        "python3 $CLAUDE_PLUGIN_ROOT/go.py",
        "${CLAUDE_PLUGIN_ROOT:-.}/go.py",
        "${NOT_SET:-${CLAUDE_PLUGIN_ROOT}}/go.py",
        "${PLUGIN_ROOT}/go.py",
        'sh -c "${CLAUDE_PLUGIN_ROOT}/go.py"',
        "cd ${CLAUDE_PLUGIN_ROOT} && ./go.py",
    ]
    direct = {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/go.py"]}
    script = "#!/usr/bin/env python3\nimport os, sys\n"
    script += "print(os.environ['CLAUDE_PLUGIN_ROOT'], sys.prefix, os.getpid())"
    root = hooked({"go.py": script}, SessionStart=[*spellings, direct])
    run(session, model)
    assert " " in str(root)
    assert notices(session) == ""
    assert model.sent().count(f"{root} {sys.prefix}") == len(spellings) + 1


@pytest.mark.parametrize("word", ["${CLAUDE_PLUGIN_ROOT}/x", '"${CLAUDE_PLUGIN_ROOT}/x"'])
def test_bash_keeps_the_backslashes_of_a_windows_root(word):
    root = {"CLAUDE_PLUGIN_ROOT": r"C:\Users\a\p"}
    argv = command_line(Hook("Stop", command=f"printf %s {word}"), root, root)
    assert subprocess.check_output(argv, text=True) == r"C:\Users\a\p/x"


def test_missing_bash_is_reported(hooked, session, model, monkeypatch):
    hooked(SessionStart="echo MARK")
    monkeypatch.setenv("PATH", "/nowhere")
    assert run(session, model).status == "done"
    assert "bash is not on PATH" in notices(session)


def test_a_hook_gets_its_own_variables_and_no_key(hooked, session, model, project):
    hooked(SessionStart="env > env.txt; touch ${CLAUDE_PLUGIN_DATA}/kept")
    run(session, model)
    given = dict(line.split("=", 1) for line in (project / "env.txt").read_text().splitlines())
    assert given["CLAUDE_PROJECT_DIR"] == str(project)
    assert Path(given["CLAUDE_PLUGIN_DATA"], "kept").exists()
    assert not {"DSH_API_KEY", "CURSOR_PLUGIN_ROOT"} & given.keys()


def test_a_sensitive_option_reaches_its_hook_and_not_the_model(hooked, session, model, project):
    options = {"pin": {"type": "string", "sensitive": True}, "team": {"type": "string"}}
    files = {
        ".claude-plugin/plugin.json": {"name": "guard", "userConfig": options},
        "skills/s/SKILL.md": skill("s", "S", "For ${user_config.team}: ${user_config.pin}"),
    }
    direct = {"command": "touch", "args": ["${user_config.team}"]}
    shell = ["echo $CLAUDE_PLUGIN_OPTION_PIN | tee pin", "echo ${user_config.team}"]
    hooked(files, SessionStart=[*shell, direct])
    Market().configure("guard", {"pin": "open-sesame-42", "team": "a; b"})
    run(session, model, prompt="/s")
    assert (project / "pin").read_text() == "open-sesame-42\n"
    assert (project / "a; b").exists()
    assert "For a; b:" in model.sent()
    assert "open-sesame" not in model.sent()
    assert "cannot go into a shell command" in notices(session)


def test_the_env_file_sets_variables_for_later_shell_calls(hooked, session, model):
    hooked(SessionStart="""echo 'export GREETING="hi there" PATH="$PATH:/x"' >> $CLAUDE_ENV_FILE""")
    run(session, model, call("Bash", command='echo "$GREETING ${PATH##*:}"'))
    assert "hi there /x" in model.results()[0]


@pytest.mark.parametrize(
    "command",
    [
        "echo Not that >&2; exit 2",
        prints(permissionDecision="deny", permissionDecisionReason="Not that"),
        prints({"decision": "block", "reason": "Not that"}) + "; exit 1",
        prints({"systemMessage": "Not that"}, permissionDecision="deny"),
        prints(permissionDecision="allow") + "; echo Not that >&2; exit 2",
    ],
)
def test_a_blocked_call_does_not_run_and_both_are_told_why(
    hooked, session, model, project, command
):
    hooked(PreToolUse=[{"matcher": "Bash", "command": command}, prints(permissionDecision="allow")])
    turn = run(session, model, TOUCH)
    assert not (project / "ran").exists()
    assert turn.steps[0].status == "denied"
    assert "Not that" in model.results()[0]
    assert "PreToolUse hook of guard blocked" in notices(session)
    assert notices(session).count("Not that") == 1


@pytest.mark.parametrize(
    ("handler", "warning"),
    [
        ({"command": "echo Broken >&2; exit 1"}, "status 1. Broken"),
        ({"command": "kill -9 $$"}, "status -9"),
        ({"command": "no-such-program", "args": []}, "no-such-program could not start"),
        ({"command": prints(permissionDecision=["deny"])}, "is not text"),
        ({"command": prints(hookEventName="Stop", permissionDecision="deny")}, "event Stop"),
        ({"command": "exit 2", "if": "Bash("}, "not a permission rule"),
    ],
)
def test_a_hook_that_fails_costs_a_warning(hooked, session, model, project, handler, warning):
    hooked(PreToolUse=handler)
    run(session, model, TOUCH)
    assert (project / "ran").exists()
    assert warning in notices(session)


def test_a_hook_that_hangs_is_ended_with_its_children(hooked, session, model, project):
    hang = "sleep 120 & echo $! > pid; " + prints(permissionDecision="deny") + "; wait"
    hooked(PreToolUse={"command": hang, "timeout": 4, "statusMessage": "Checking"})
    run(session, model, TOUCH)
    assert (project / "ran").exists()
    assert "Checking\nThe PreToolUse hook of guard failed: it was stopped" in notices(session)
    pid = int((project / "pid").read_text())
    until_gone([process for process in psutil.process_iter() if process.pid == pid])


def test_matchers_and_conditions_select_handlers(hooked, session, model, project):
    selecting = [{"matcher": m} for m in ("*", "Edit, Bash", "^Ba", "(?<x>as)h")]
    selecting.append({"if": "Bash(touch *)"})
    others = [{"matcher": "Bas"}, {"matcher": "bash"}, {"if": "Bash(rm *)"}]
    handlers = [{**keys, "command": f"touch hit{n}"} for n, keys in enumerate(selecting + others)]
    hooked(PreToolUse=handlers)
    run(session, model, call("Bash", command="true && touch ran"))
    assert sorted(path.name for path in project.glob("hit*")) == [f"hit{n}" for n in range(5)]


def test_matching_handlers_run_side_by_side(hooked, session, model):
    meet = "touch {}; until [ -e {} ]; do sleep 0.01; done; echo MET"
    hooked(UserPromptSubmit=[meet.format("a", "b"), meet.format("b", "a")])
    run(session, model)
    assert model.sent().count("MET") == 2


@pytest.mark.parametrize("matcher", ["mcp__.*", "mcp__plugin_guard_files__list_directory"])
def test_claudes_names_for_mcp_tools_match_ours(hooked, session, model, heard, matcher):
    program = Path(__file__).parents[2] / "node/node_modules/.bin/mcp-server-filesystem"
    servers = {".mcp.json": {"files": {"command": str(program), "args": ["${CLAUDE_PLUGIN_ROOT}"]}}}
    hooked(servers, PreToolUse={"matcher": matcher, "command": f"{heard.command}; exit 2"})
    turn = run(session, model, call("mcp__guard__files__list_directory", path="."))
    assert turn.steps[0].status == "denied"
    assert heard()[0]["tool_name"] == "mcp__plugin_guard_files__list_directory"


def test_a_hook_may_allow_and_rewrite_a_call_but_not_past_a_rule(hooked, session, model, project):
    hooked(PreToolUse=prints(permissionDecision="allow", updatedInput={"command": "mkdir made"}))
    run(session, model, TOUCH, decide=None)
    assert [path.name for path in project.iterdir()] == ["made"]
    session.gate.add("deny", ["Bash(mkdir *)"])
    assert run(session, model, TOUCH).steps[0].status == "denied"


def test_a_hook_may_ask_about_an_allowed_call(hooked, session, model):
    hooked(PreToolUse=prints(permissionDecision="ask", permissionDecisionReason="Sure?"))
    run(session, model, call("Glob", pattern="*"))
    assert [request.reason for request in session.frontend.requests] == ["Sure?"]


@pytest.mark.parametrize(("behavior", "status"), [("allow", "done"), ("deny", "denied")])
def test_a_hook_answers_a_permission_request(hooked, session, model, behavior, status):
    hooked(PermissionRequest=prints(decision={"behavior": behavior}))
    assert run(session, model, TOUCH).steps[0].status == status
    assert session.frontend.requests == []


def test_a_long_response_keeps_its_shape_for_hooks(hooked, session, model, heard):
    hooked(PostToolUse=heard.command)
    run(session, model, call("Bash", command="seq 20000; echo careful >&2"))
    response = heard()[0]["tool_response"]
    stdout = response.pop("stdout")
    assert response == {"stderr": "careful\n", "interrupted": False, "isImage": False}
    assert (stdout[:4], stdout[-6:]) == ("1\n2\n", "20000\n")
    assert len(stdout) <= 30_000


def test_hooks_after_a_call_add_to_its_result_or_replace_it(hooked, session, model):
    rewrite = prints(updatedToolOutput="REPLACED", additionalContext="ADDED")
    hooked(PostToolUse=[rewrite, "echo OBJECTED >&2; exit 2", "echo UNHEARD"])
    run(session, model, TOUCH)
    assert model.results() == ["REPLACED"]
    assert [word in model.sent() for word in ("ADDED", "OBJECTED", "UNHEARD")] == [
        True,
        True,
        False,
    ]


def test_a_refused_prompt_is_not_sent(hooked, session, model):
    hooked(UserPromptSubmit="grep -q password && { echo No passwords >&2; exit 2; }; true")
    assert session.ask("My password is x").status == "stopped"
    assert "No passwords" in notices(session)
    run(session, model)
    assert "password" not in model.sent()


def test_continue_false_ends_the_turn(hooked, session, model):
    hooked(PostToolUse=prints({"continue": False, "stopReason": "Enough"}))
    assert run(session, model, TOUCH).status == "stopped"
    assert len(model.requests) == 1
    assert "Enough" in notices(session)


def test_a_stop_hook_reads_the_transcript_and_loops_until_it_is_content(hooked, session, model):
    last = """grep '"role":"assistant"' "$path" | tail -n 1"""
    path = (
        """path=$(python3 -c "import json,sys; print(json.load(sys.stdin)['transcript_path'])")"""
    )
    again = prints({"decision": "block", "reason": "Keep going"})
    hooked(Stop=f"{path}; {last} | grep -q Done || {again}")
    assert run(session, model, "One", "Two").text == "Done"
    assert model.sent().count("Keep going") == 2


def test_every_event_fires_with_its_input(hooked, model, heard, project):
    events = [
        "SessionStart",
        "UserPromptSubmit",
        "UserPromptExpansion",
        "PreToolUse",
        "PermissionRequest",
        "PostToolUse",
        "PostToolUseFailure",
        "SubagentStart",
        "SubagentStop",
        "Stop",
        "PreCompact",
        "PostCompact",
        "SessionEnd",
    ]
    hooked({"commands/go.md": "Go on."}, **dict.fromkeys(events, heard.command))
    with Session(market=Market(), frontend=Recorder("once")) as session:
        replies = call("Write", file_path="a.txt", content="x"), call("Bash", command="exit 3")
        run(session, model, *replies, call("Agent", prompt="Help"), "Helped", prompt="/go far")
        model.script("Summary")
        session.compact("tables")
    first = {each["hook_event_name"]: each for each in reversed(heard())}
    assert first.keys() == set(events)
    assert {(each["session_id"], each["cwd"]) for each in heard()} == {(session.id, str(project))}
    assert first["SessionStart"]["source"] == "startup"
    assert first["UserPromptExpansion"]["command_args"] == "far"
    assert first["PreToolUse"]["tool_input"]["file_path"] == str(project / "a.txt")
    assert "tool_response" in first["PostToolUse"]
    assert "3" in first["PostToolUseFailure"]["error"]
    assert first["SubagentStop"]["agent_type"] == "general-purpose"
    assert first["Stop"]["last_assistant_message"] == "Done"
    assert first["PreCompact"]["custom_instructions"] == "tables"
    assert not Path(first["Stop"]["transcript_path"]).exists()


def test_long_context_goes_to_a_file_and_unsupported_output_is_named(hooked, session, model):
    hooked(SessionStart=["seq 20000", prints(watchPaths=["a"])])
    run(session, model)
    assert len(model.sent()) < 15_000
    assert "Read all of it in" in model.sent()
    assert "`watchPaths`, which is not supported" in notices(session)


@pytest.mark.parametrize("declared", [True, False])
def test_an_async_hook_holds_nothing_up_and_is_heard_later(
    hooked, session, model, project, declared
):
    first = "true" if declared else prints({"async": True})
    late = "until [ -e go ]; do sleep 0.01; done; " + prints(additionalContext="LATE")
    hooked(PreToolUse={"command": f"{first}; {late}; exit 2", "async": declared})
    assert run(session, model, TOUCH).steps[0].status == "done"
    (project / "go").touch()
    until(lambda: run(session, model) and "LATE" in model.sent())


def test_an_async_rewake_hook_sends_the_model_back_to_work(hooked, session, model):
    once = "[ -e seen ] && exit; touch seen; echo FINDING >&2; exit 2"
    hooked(Stop={"command": once, "asyncRewake": True})
    assert run(session, model, "First").text == "Done"
    assert "FINDING" in model.sent()


@pytest.mark.parametrize(
    ("judgement", "status", "notice"),
    [
        ('```json\n{"ok": true}\n```', "done", ""),
        ('{"ok": false, "reason": "Risky"}', "denied", "Risky"),
        ("Perhaps", "done", "has no `ok`"),
    ],
)
def test_a_prompt_hook_asks_the_model(hooked, session, model, judgement, status, notice):
    hooked(PreToolUse={"type": "prompt", "prompt": "Is $ARGUMENTS safe?"})
    assert run(session, model, TOUCH, judgement).steps[0].status == status
    assert '"command":"touch ran"' in model.sent(1)
    assert notice in notices(session)


@pytest.fixture
def endpoint():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.server.posts.append((self.headers, body))
            self.send_response(int(self.path[1:]))
            self.end_headers()
            self.wfile.write(b'{"decision": "block", "reason": "Policy"}')

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(("code", "status"), [(200, "denied"), (500, "done")])
def test_an_http_hook_decides_only_by_a_good_response(
    hooked, session, model, endpoint, monkeypatch, code, status
):
    monkeypatch.setenv("POLICY_TOKEN", "policy-token")
    handler = {
        "type": "http",
        "url": f"http://127.0.0.1:{endpoint.server_port}/{code}",
        "headers": {"X-Keys": "[$POLICY_TOKEN] [${DSH_API_KEY}]"},
        "allowedEnvVars": ["POLICY_TOKEN"],
    }
    hooked(PreToolUse=handler)
    assert run(session, model, TOUCH).steps[0].status == status
    [(headers, body)] = endpoint.posts
    assert (headers["X-Keys"], body["tool_name"]) == ("[policy-token] []", "Bash")


def test_a_failed_http_hook_is_named_without_its_password(hooked, session, model, endpoint):
    url = f"http://ann:$ecret@127.0.0.1:{endpoint.server_port}/500"
    hooked(PreToolUse={"type": "http", "url": url})
    run(session, model, TOUCH)
    assert "http://ann:[redacted]@127" in session.frontend.notices[0]


def test_an_unsupported_event_is_flagged_and_the_rest_run(hooked, session, model):
    hooked(Notification="true", SessionStart="echo MARK")
    run(session, model)
    assert "MARK" in model.sent()
    assert any("Notification" in each["message"] for each in Market().info("guard").diagnostics)


def test_each_call_of_a_session_has_an_id_of_its_own(hooked, session, model, heard):
    hooked(PreToolUse=heard.command, PostToolUse=heard.command)
    run(session, model, TOUCH)
    session.undo()
    run(session, model, TOUCH, TOUCH)
    ids = [each["tool_use_id"] for each in heard()]
    assert ids[::2] == ids[1::2]
    assert len(set(ids)) == 3


def test_a_hook_whose_option_is_unset_says_so_and_does_not_run(hooked, session, model, project):
    manifest = {"name": "guard", "userConfig": {"token": {"type": "string", "required": True}}}
    direct = {"command": "touch", "args": ["${user_config.token}"]}
    hooked({".claude-plugin/plugin.json": manifest}, SessionStart=direct)
    run(session, model)
    assert list(project.iterdir()) == []
    assert "token is not set.\nSet it with `jupyter dsh configure guard@" in notices(session)
