import re
import sys
import venv
from pathlib import Path
from threading import Event

import pytest
from playwright.sync_api import expect

from tests.support.mcp_remote import Remote
from tests.support.model import call
from tests.support.repositories import write_tree

LOAD = "%load_ext jupyter_dsh_market"
WAIT = """import os, threading, time
print("waiting")
while not os.path.exists("go"): time.sleep(0.05)
threading.Thread(target=print, args=["from a thread"]).start()
%dsh undo"""
BACKGROUND = """import os, subprocess, threading, time
def print_after(file):
    while not os.path.exists(file): time.sleep(0.05)
    print("the thread saw", file)
threads = [threading.Thread(target=print_after, args=[file]) for file in ("during", "after")]
for thread in threads: thread.start()
print("waiting")
threads[0].join()
subprocess.run(["echo", "from a subprocess"]);"""


@pytest.fixture(autouse=True)
def kernels_end(desk):
    yield
    desk.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")


def test_a_plugin_installed_in_the_sidebar_is_in_a_running_kernel_next_turn(
    desk, shop, shared_model
):
    sidebar = desk.open_sidebar("dsh:notebook")
    expect(sidebar.root).to_contain_text("Open a notebook")
    desk.open_notebook("%%dsh\nHello.", "%%dsh\nDraw a histogram.", WAIT, name="first.ipynb")
    expect(sidebar.root).to_contain_text("This kernel has not loaded the extension.")
    sidebar.click("Insert this cell")
    expect(desk.cell(1)).to_contain_text(LOAD)
    expect(desk.cell(1)).to_be_focused()
    desk.page.keyboard.press("Shift+Enter")
    expect(desk.cell(1)).to_contain_text("[1]")
    shared_model.script("Hello to you.", call("Skill", skill="charts:plot"), "Drawn.")
    expect(desk.run(0)).to_contain_text("Hello to you.")
    assert "charts:plot" not in shared_model.sent()

    sidebar.tab("Plugins").click()
    sidebar.install("charts")
    expect(desk.run(2)).to_contain_text("Drawn.")
    assert "Use **twenty** bins." in shared_model.sent()

    sidebar.click("charts", "Use in notebook: export")
    expect(desk.cell(3)).to_contain_text("%dsh skill charts:export")
    expect(desk.run(3)).to_contain_text("charts:export")

    expect(desk.run(4)).to_contain_text("waiting")
    sidebar.tab("Notebook").click()
    for words in ("first.ipynb", "Modelscripted", "Turns2", "charts@shop1 skill · 1 command"):
        expect(sidebar.root).to_contain_text(words)
    sidebar.check_access()
    (desk.server.folder / "go").touch()
    expect(desk.cell(4).locator(".jp-OutputArea")).to_contain_text("from a thread")
    expect(sidebar.root).to_contain_text("Turns1")

    desk.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(sidebar.root).to_contain_text("This kernel has not loaded the extension.")


def test_a_notebook_without_the_extension_loses_no_output_when_the_page_opens(desk):
    sidebar = desk.open_sidebar("dsh:updates")
    desk.open_notebook(BACKGROUND, name="plain.ipynb")
    output = desk.run(0)
    expect(output).to_contain_text("waiting")
    with desk.page.expect_console_message(lambda message: message.text == "answered"):
        desk.page.evaluate(
            """() => jupyterapp.shell.currentWidget.sessionContext.session.kernel.iopubMessage
                .connect((_, { parent_header: asked, content }) => asked.msg_type.startsWith('comm')
                    && content.execution_state === 'idle' && console.log('answered'))"""
        )
        sidebar.tab("Notebook").click()
    (desk.server.folder / "during").touch()
    expect(output).to_contain_text("the thread saw during")
    expect(output).to_contain_text("from a subprocess")

    expect(sidebar.root).to_contain_text("This kernel has not loaded the extension.")
    sidebar.tab("Plugins").click()
    (desk.server.folder / "after").touch()
    expect(output).to_contain_text("the thread saw after")


def test_mcp_servers_show_their_state_and_logs_and_can_be_logged_in_to(desk):
    home = Path(desk.server.environment["HOME"])
    with Remote(oauth=True) as remote:
        servers = {
            "broken": {"command": sys.executable, "args": ["-c", "import missing_package"]},
            "warehouse": {"type": "http", "url": f"{remote.url}/mcp"},
        }
        write_tree(home, {".dsh/mcp.json": {"mcpServers": servers}})
        desk.open_notebook(LOAD, name="servers.ipynb")
        desk.run(0)
        sidebar = desk.open_sidebar("dsh:notebook")
        broken, warehouse = (sidebar.root.get_by_role("listitem", name=name) for name in servers)

        broken.get_by_role("button", name="Start").click()
        expect(broken).to_contain_text("failed")
        broken.get_by_role("button", name="Logs").click()
        expect(sidebar.dialog).to_contain_text("No module named 'missing_package'")
        sidebar.answer("Close")

        warehouse.get_by_role("button", name="Start").click()
        sidebar.click("Log in")
        with desk.page.expect_popup() as opened:
            sidebar.dialog.get_by_role("link").click()
        expect(opened.value.locator("body")).to_contain_text("You can close this tab.")
        assert opened.value.url.startswith(f"{desk.server.url}dsh/oauth/")
        opened.value.close()
        expect(sidebar.root).to_contain_text("Logged in to warehouse.")
        expect(sidebar.dialog).to_have_count(0)
        expect(warehouse).to_contain_text("connected · http · 4 tools")
        sidebar.check_access()
    (home / ".dsh/mcp.json").unlink()


def test_a_kernel_that_lacks_the_package_is_told_what_to_install_where(desk, tmp_path):
    venv.create(tmp_path, symlinks=True)
    python = tmp_path / "bin/python"
    libraries = Path(pytest.__file__).parents[1]
    # It borrows our libraries, to get ipykernel, but cannot import this package.
    start = (
        f"import sys; sys.path.append({str(libraries)!r}); from ipykernel.kernelapp import *;"
        "sys.modules['jupyter_dsh_market'] = None; launch_new_instance()"
    )
    spec = {"argv": [str(python), "-c", start, "-f", "{connection_file}"], "display_name": "Bare"}
    kernels = Path(desk.server.environment["HOME"], ".ipython/kernels")
    write_tree(kernels, {"bare/kernel.json": spec | {"language": "python"}})
    desk.open_notebook("", name="bare.ipynb")
    desk.page.evaluate(
        "jupyterapp.shell.currentWidget.sessionContext.changeKernel({name: 'bare'}).then(() => 0)"
    )
    sidebar = desk.open_sidebar("dsh:notebook")
    expect(sidebar.root).to_contain_text(f"Install it for '{python}'")
    expect(sidebar.root).to_contain_text("%pip install ")


def test_a_turn_that_needs_approval_out_of_sight_says_so(desk, shared_model):
    def when_hidden(_):
        desk_is_covered.wait(60)
        return call("Python", code="1 + 1")

    desk_is_covered = Event()
    shared_model.script(when_hidden, "Two.")
    desk.open_notebook(LOAD, "%%dsh\nAdd.", name="hidden.ipynb")
    desk.command("notebook:run-all-cells")
    expect(desk.open_market().search).to_be_visible()
    desk.page.evaluate(
        "Object.defineProperty(document, 'hidden', {value: true, configurable: true})"
    )
    desk_is_covered.set()
    expect(desk.page).to_have_title(re.compile("^●"))
    desk.page.evaluate(
        "delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))"
    )
    expect(desk.page).not_to_have_title(re.compile("^●"))
    toast = desk.page.get_by_role("alert").filter(has_text="needs your approval")
    toast.get_by_role("button", name="Show").click()
    expect(desk.cell(1)).to_contain_text("1 + 1")
    desk.cell(1).get_by_role("button", name="Allow once").click()
    expect(desk.cell(1)).to_contain_text("tokens in")
