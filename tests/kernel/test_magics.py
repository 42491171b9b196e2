import subprocess
import sys

import pytest

from tests.support.kernel import start_kernel
from tests.support.model import call
from tests.support.page import ScriptedNotebook
from tests.support.repositories import commit, marketplace, skill, write_tree

HEAVY = {"pydantic_ai", "openai", "mcp", "git", "jsonschema", "ipywidgets", "anywidget", "rich"}
MEMORY = "__import__('psutil').Process().memory_info().rss"
MODULES = "list(__import__('sys').modules)"
UNTIL_PREPARED = """import sys, threading, time
def is_preparing():
    return any(thread.name == "dsh-prepare" for thread in threading.enumerate())
while "jsonschema" not in sys.modules or is_preparing():
    time.sleep(0.01)"""


def test_loading_imports_nothing_heavy_and_the_model_library_waits_to_be_wanted(model):
    with start_kernel() as kernel:
        before = kernel.value(MEMORY)
        kernel.do("%load_ext jupyter_dsh_market")
        assert kernel.value(MEMORY) - before < 15_000_000
        assert not HEAVY & set(kernel.value(MODULES))
        kernel.do("%dsh list")
        assert not kernel.value("'pydantic_ai' in __import__('sys').modules")
        kernel.do("%dsh model")
        kernel.do("import sys, time\nwhile 'pydantic_ai' not in sys.modules: time.sleep(0.01)")


def test_typing_a_prompt_leaves_the_first_turn_no_library_to_import_and_sends_nothing(model):
    with start_kernel() as kernel:
        kernel.do("%load_ext jupyter_dsh_market")
        page = ScriptedNotebook(kernel)
        page.add("prompt", "%%dsh\nWhat is here?")
        page.tell(kernel.client, "typing a prompt")
        kernel.do(UNTIL_PREPARED)
        before = set(kernel.value(MODULES))
        assert not model.requests
        model.script(call("Glob", pattern="*"), "Nothing.")
        assert "Nothing." in page.run("prompt").text
        late = {name.partition(".")[0] for name in set(kernel.value(MODULES)) - before}
        assert not late & {*HEAVY, "anyio", "httpx2", "httpcore2", "markdown_it"}


def test_a_report_has_a_rich_and_a_plain_form_and_other_peoples_text_stays_text(kernel, tmp_path):
    manifest = {"name": "odd", "description": "<img src=x onerror=alert(1)> \x1b[2J $5 to $9"}
    write_tree(tmp_path, marketplace("shop", {"odd": {".claude-plugin/plugin.json": manifest}}))
    kernel.do(f"%dsh source add '{tmp_path}'")
    run = kernel.do("%dsh list --source shop")
    assert "&lt;img src=x" in run.html
    assert "<img" not in run.html
    assert "<img src=x" in run.text
    assert "\x1b" not in run.text + run.html
    assert [each["id"] for each in kernel.run("%dsh list --source shop --json").json] == [
        "odd@shop"
    ]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("instal x", "Did you mean install"),
        ("info {1+1}$HOME", "'{1+1}$HOME'"),
        ("info what?", "'what?'"),
        ('search "open', "no closing quotation"),
        ("demo", "only in a terminal"),
    ],
)
def test_a_failure_fails_the_cell_with_its_cause_and_no_traceback(kernel, line, expected):
    run = kernel.run(f"%dsh {line}")
    assert not run.ok
    assert expected in run.error
    assert len(run.error.splitlines()) == 2


def test_a_failed_report_is_shown_before_the_cell_fails(kernel, project):
    write_tree(project, {"broken/.claude-plugin/plugin.json": "{"})
    run = kernel.run("%dsh validate broken")
    assert not run.ok
    assert "plugin.json" in run.text


def test_progress_gives_its_place_to_the_report(kernel, tmp_path):
    commit(tmp_path, marketplace("shop", {"one": {}}))
    run = kernel.do(f"%dsh source add {tmp_path.as_uri()}", by="notebook")
    assert any("<progress" in str(message["content"]) for message in run.messages)
    assert len(run.outputs) == 1
    assert "<progress" not in run.html


def test_a_command_asks_through_the_input_box_and_nobody_there_means_no(kernel, tmp_path):
    def publish(command):
        hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}}
        return commit(tmp_path, marketplace("shop", {"guard": {"hooks/hooks.json": hooks}}))

    def trusted_at():
        plugin = kernel.run("%dsh info guard --json").json
        return plugin["trusted"] and plugin["commit"]

    publish("echo old")
    kernel.do(f"%dsh source add {tmp_path.as_uri()}\n%dsh install guard --trust")
    newer = publish("echo new")
    kernel.run("%dsh update guard")
    assert trusted_at() != newer
    newest = publish("echo newest")
    kernel.do("%dsh trust guard")
    run = kernel.do("%dsh update guard", by="notebook", answers=["y"])
    assert "echo newest" in run.text
    assert trusted_at() == newest


@pytest.mark.parametrize(
    ("code", "matches"),
    [
        ("%dsh unin", ["uninstall"]),
        ("x = 1\n%dsh source re", ["refresh", "remove"]),
        ("%dsh update --dr", ["--dry-run"]),
        ("%dsh import c", ["claude"]),
        ("%dsh nonsense qz", []),
        ("%dsh dem", []),
    ],
)
def test_commands_complete(kernel, code, matches):
    assert kernel.complete(code)["matches"] == matches


def test_a_plugin_installed_by_another_process_is_there_on_the_next_turn(kernel, model, tmp_path):
    model.script("One.", "Two.")
    kernel.do("%%dsh\nHello")
    files = {"skills/tidy/SKILL.md": skill("tidy", "Tidy a table", "Drop the empty rows.")}
    write_tree(tmp_path, marketplace("shop", {"stats": files}))
    script = "from jupyter_dsh_market.cli.main import main\n"
    script += f"main(['source', 'add', {str(tmp_path)!r}]); main(['install', 'stats'])"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert kernel.complete("%dsh uninstall sta")["matches"][0].startswith("stats")
    kernel.do("%%dsh\n/tidy")
    assert "Drop the empty rows." in model.sent()


def test_the_tools_of_an_mcp_server_complete(kernel):
    kernel.do("%dsh install sqlite --trust\n%dsh mcp tools")
    assert kernel.complete('current_session().mcp["sqlite"].qu')["matches"] == ["query"]


def test_loading_twice_changes_nothing(kernel):
    count = "len(get_ipython().input_transformers_cleanup)"
    before = kernel.value(count)
    kernel.do("import jupyter_dsh_market; jupyter_dsh_market.load_ipython_extension(get_ipython())")
    assert kernel.value(count) == before
