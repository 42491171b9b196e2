"""`eval` with real kernels. The model, which also grades, is scripted."""

import json
import signal
import threading

import pytest

from jupyter_dsh_market import DshError, Market
from tests.docs.pages import examples
from tests.support.internals.commands import Context, TextRenderer, as_json, execute, split
from tests.support.model import KEY, call, fail, say, stall
from tests.support.repositories import skill, write_tree

PASS = json.dumps({"evidence": "It says so.", "passed": True})
FAIL = json.dumps({"evidence": "It does not.", "passed": False})
CONTROL = FAIL, PASS
"""What a model that can grade says of the two answers that it is tried on first."""


def run(*words):
    return execute([*map(str, words)], Context())


def shown(report):
    return TextRenderer().render(report.blocks)


def passed(one_run):
    return [verdict["passed"] for verdict in one_run["verdicts"]]


def test_the_manuals_case_runs_on_both_sides_apart_from_the_users_things(project, home, model):
    cases, commands = examples("evaluating-skills.md#a-first-evaluation")
    write_tree(home, {".agents/skills/other/SKILL.md": skill("other", "Finds typical rents")})
    write_tree(project, {"AGENTS.md": "Speak like a pirate.", "notes.txt": "My private notes"})
    folder = project / ".dsh/skills/typical-rent"
    write_tree(folder, {"SKILL.md": skill("typical-rent", "Rents"), "evals/evals.json": cases})
    model.script(
        *CONTROL,
        [call("Skill", skill="typical-rent"), call("Read", file_path=f"{folder}/evals/evals.json")],
        call("Python", code="import statistics; seen = 1; statistics.median(rents)"),
        "The median is 745. See @notes.txt",
        PASS,
        call("Python", code="'seen' in dir()"),
        "The mean is 3451.",
        *["Looks good to me!", '{"evidence": "", "passed": "yes"}', "PASS"],
    )
    report = run(*split(commands.removeprefix("%dsh ").strip()), "--runs", 1)

    helped, alone = report.data["runs"]
    assert (passed(helped), passed(alone)) == ([True, True], [False, False])
    assert (helped["attempt"]["loaded"], alone["attempt"]["loaded"]) == (True, False)
    assert [each["status"] for each in helped["attempt"]["calls"]] == ["done", "denied", "done"]
    assert (model.results(4)[-1], model.results(7)) == ("745", ["False"])
    assert "typical-rent" not in model.sent(6)
    assert model.tools(5) == []
    assert "passed" in model.requests[5]["response_format"]["json_schema"]["schema"]["required"]
    everything = json.dumps(model.requests)
    assert [each for each in ("pirate", "typical rents", "private") if each in everything] == []
    # These are Wilson's interval for 1 of 1, and Newcombe's for 1 of 1 against 0 of 1.
    assert "100% (21% to 100%)" in shown(report)
    assert "no clear difference: +100 points (95% interval -12 to +100)" in shown(report)
    assert "1 verdict could not be read" in shown(report)
    assert not report.failed


def test_a_plugins_case_survives_an_interrupt_and_is_compared_and_shown(project, install, model):
    graders = {
        "fired": "type: tool_used\ntool: Skill",
        "made": "type: file_exists\npath: '*.csv'\nweight: 2",
        "order": "type: tool_order\nbefore: Read\nafter: {tool: Write, input_match: out}",
        "text": "type: regex\nflags: i\ntarget: {source: file, path: out.csv}",
    }
    files = {f"evals/sum/graders/{n}.md": f"---\n{text}\n---\n" for n, text in graders.items()}
    files["evals/sum/graders/text.md"] += "TOTAL\n"  # A pattern may be the body.
    files |= {
        "skills/add/SKILL.md": skill("add", "Adds"),
        "evals/sum/prompt.md": "\ufeff---\r\nruns: 1\r\n---\r\nAdd up in.csv",
        "evals/sum/case.yaml": "context:\n  scaffold_script: make.sh\n",
        "evals/sum/make.sh": "echo 41 > in.csv",
    }
    install("sums", files)
    run("deny", "Read(secret.txt)", "--save")

    def interrupt(request):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return stall()

    reads = [call("Read", file_path=name) for name in ("in.csv", "secret.txt")]
    model.script(reads, call("Write", file_path="out.csv", content="total"), "Done.", interrupt)
    first = run("eval", "sums", "--load")
    assert first.failed
    assert "41" in model.results(1)[0]
    assert "deny rule" in model.results(1)[1]
    assert "--resume" in shown(first)
    assert Market().info("sums").evaluation is None
    with pytest.raises(DshError, match="other files or options"):
        run("eval", "sums", "--resume")

    model.script("I cannot.")
    report = run("eval", "sums", "--load", "--resume")
    helped, alone = report.data["runs"]
    assert (passed(helped), passed(alone)) == ([False, True, True, True], [False] * 3)
    assert helped["attempt"]["loaded"]
    assert report.data["rates"]["difference"]["value"] == 1
    assert "100% with sums and 0% without it, in 1 case" in shown(run("info", "sums"))
    assert list(project.iterdir()) == []

    worse = json.loads(as_json(report))
    worse["runs"][0]["verdicts"][1]["passed"] = False
    write_tree(project, {"worse.json": worse})
    assert "100% → 50%" in shown(run("eval", "compare", report.data["file"], "worse.json"))


def test_a_provider_failure_is_not_counted_and_a_crashed_run_fails(project, model):
    case = {"prompt": "Go", "expectations": ["It went."]}
    write_tree(project, {"s/SKILL.md": skill("s", "S"), "s/evals/evals.json": {"evals": [case]}})
    crash = call("Python", code="import os; os._exit(1)")
    model.script(*CONTROL, fail(400, "Out of credit"), crash)
    report = run("eval", "s", "--runs", 1, "--allow", "Python")
    assert (report.failed, report.data["rates"]) == (True, None)
    assert "Out of credit" in shown(report)
    assert passed(report.data["runs"][1]) == [False]


def test_an_approved_command_is_a_check_and_the_cost_limit_stops_the_runs(
    project, model, monkeypatch
):
    monkeypatch.setenv("DEEPSEEK_API_KEY", model.environment["DSH_API_KEY"])
    checks = [{"type": "command_succeeds", "command": f"cat {name}"} for name in "ab"]
    cases = [
        {"id": "mixed", "prompt": "Go", "assertions": [*checks, "It went."]},
        {"id": "worded", "prompt": "Go", "assertions": ["It went."]},
    ]
    write_tree(project, {"s/SKILL.md": skill("s", "S"), "s/evals/evals.json": {"evals": cases}})
    asked = []

    class Approving(Context):
        def confirm(self, question, blocks=()):
            asked.append(TextRenderer().render(blocks))
            return True

    def evaluate(*words):
        context = Approving()
        context.session.settings.provider_urls = {"deepseek": model.url}
        context.session.use_model("deepseek:deepseek-flash")  # The price list knows this model.
        return execute(["eval", "s", "--runs", "1", *words], context)

    # This grader passes a wrong answer, so only the commands are checked.
    model.script(
        PASS, call("Write", file_path="a", content=KEY), say("Done.", prompt_tokens=100_000)
    )
    report = evaluate("--max-cost", "0.003")
    assert "cat b" in asked[0]
    assert report.data["runs"][0]["verdicts"][0]["evidence"] == "Exit status 0. [redacted]"
    assert list(report.data["skipped"]) == ["Every worded check", "worded"]
    assert [passed(each) for each in report.data["runs"]] == [[True, False]]
    assert report.failed
    assert "limit of $0.003" in shown(report)

    model.script(PASS, "I cannot.")
    assert evaluate("--resume").data["rates"]["difference"]["value"] == 0.5


def test_a_run_is_stopped_at_its_time_limit_and_passes_nothing(project, model):
    case = {"prompt": "Go", "assertions": [{"type": "output_not_contains", "phrase": "sorry"}]}
    write_tree(project, {"s/SKILL.md": skill("s", "S"), "s/evals/evals.json": {"evals": [case]}})
    model.script(stall(), stall())  # It never answers, so a slow machine gives the same result.
    report = run("eval", "s", "--runs", 1, "--timeout", 1)
    assert [passed(each) for each in report.data["runs"]] == [[False], [False]]
    assert "2 runs ran out of time" in shown(report)


@pytest.mark.parametrize(
    "files",
    [
        {"evals/evals.json": [{"prompt": "Go", "setup": "1", "assertions": ["It went."]}]},
        {
            "evals/evals.json": [
                {"prompt": "Go", "assertions": [{"type": "command_succeeds", "command": "true"}]}
            ]
        },
        {
            "evals/a/case.yaml": "prompt: Go\ncontext: {scaffold_script: make.sh}\n"
            "graders: [{type: regex, pattern: a}]",
            "evals/a/make.sh": "true",
        },
    ],
)
def test_a_suites_commands_need_trust_or_approval(project, install, files):
    files = {"SKILL.md": skill("s", "S"), **files}
    write_tree(project / ".dsh/skills/own", files)
    write_tree(project / "loose", files)
    install("untrusted", files, trust=False)
    for name in ("own", "loose", "untrusted"):
        with pytest.raises(DshError, match="commands of its own"):
            run("eval", name)


def test_a_faulty_case_is_named_and_the_cost_is_estimated_with_no_request(project):
    good = {"prompt": "Go", "assertions": ["It went."]}
    cases = [
        {**good, "id": "good"},
        {**good, "id": "outside", "files": ["../notes.txt"]},
        {"id": "unknown", "prompt": "Go", "assertions": [{"type": "vibes"}]},
        {"id": "pattern", "prompt": "Go", "assertions": [{"type": "regex", "pattern": "("}]},
        {"id": "unchecked", "prompt": "Go"},
    ]
    write_tree(project, {"s/SKILL.md": skill("s", "S"), "s/evals/evals.json": {"evals": cases}})
    data = run("eval", "s", "--dry-run", "--model", "openai:gpt-4o").data
    assert (data["cases"], data["runs"]) == (["good"], 6)
    assert list(data["skipped"]) == ["outside", "unknown", "pattern", "unchecked"]
    assert 0.05 < data["estimate"]["cost"] < 1
    with pytest.raises(DshError, match="more than 0"):
        run("eval", "s", "--runs", 0)
