"""Input far past each limit, given to a process that has little memory and little time."""

import io
import json
import os
import subprocess
import sys
import zipfile

import pytest

from jupyter_dsh_market import Market
from tests.support.model import call
from tests.support.remotes import Server, catalog, notes
from tests.support.repositories import write_tree

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")

CAPS = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (400 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
"""
TERMINAL = "from jupyter_dsh_market.cli.main import main; sys.exit(main())"
MANIFEST, SKILL = ".claude-plugin/plugin.json", "skills/write/SKILL.md"
LAUGHS = "a0: &a0 ha\n" + "".join(
    f"a{n}: &a{n} [{f'*a{n - 1},' * 9}*a{n - 1}]\n" for n in range(1, 12)
)


def capped(*words, code=TERMINAL):
    """All that the command said, on one line."""
    command = [sys.executable, "-c", CAPS + code, *map(str, words)]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ran.returncode in (0, 1)
    assert "Traceback" not in ran.stderr, ran.stderr
    return " ".join((ran.stdout + ran.stderr).split())


def enormous(path):
    """Eight gigabytes that take no room."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.truncate(path, 8 * 2**30)


def test_every_limit_on_a_plugins_files_is_named(tmp_path):
    deep = f"skills/{'down/' * 200}SKILL.md"
    files = {MANIFEST: {"name": "big"}, "commands/a.md": f"---\n{LAUGHS}---\n", deep: ""}
    root = write_tree(tmp_path / "big", files)
    for name in (".mcp.json", "hooks/hooks.json", SKILL):
        enormous(root / name)
    said = capped("validate", root)
    assert said.count("limit of 10 MB") == 2
    assert all(f"limit of {limit}" in said for limit in ("2 MB", "64 kB", "8 levels"))


def test_a_source_with_a_million_plugins_is_refused(tmp_path):
    entries = json.dumps({"name": "many", "plugins": [{}] * 1_000_000})
    write_tree(tmp_path, {".claude-plugin/marketplace.json": entries})
    assert "limit of 20,000 plugins" in capped("source", "add", tmp_path)


def test_an_archive_that_unpacks_to_too_much_is_refused(tmp_path):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(SKILL, notes()[SKILL])
        with archive.open("zeros", "w") as member:
            member.writelines([bytes(2**20)] * 450)
    with Server(tmp_path) as server:
        server.files["/big.zip"] = data.getvalue()
        entry = {"name": "big", "source": {"source": "archive", "url": f"{server.url}/big.zip"}}
        Market().add_source(str(write_tree(tmp_path, catalog("tools", entry))))
        assert "limit of 256 MiB" in capped("install", "big")


@pytest.mark.parametrize("make", [enormous, os.mkfifo, lambda path: path.symlink_to("/dev/zero")])
def test_a_projects_files_are_not_read_without_end(project, make):
    names = ["dsh.lock", ".mcp.json", ".dsh/settings.json", ".dsh/sessions/work.jsonl"]
    (project / ".dsh/sessions").mkdir(parents=True)
    for name in names:
        make(project / name)
    code = """
from jupyter_dsh_market import DshError, Market
from jupyter_dsh_market.agent.replay.recording import Recording
print(*(fault.message for fault in Market().loadout().diagnostics))
try:
    Recording(Market().project, "work")
except DshError as error:
    print(error)
"""
    said = capped(code=code)
    assert all(name in said for name in names)


def test_a_flood_from_a_tool_reaches_the_model_as_a_few_pages(model):
    model.script(call("Bash", command="yes $(seq 30) | head -c 500000000"), "Done.")
    code = """
from jupyter_dsh_market import Session
with Session() as session:
    session.gate.add("allow", ["Bash"])
    print(session.ask("Flood.").status)
"""
    assert "done" in capped(code=code)
    [result] = model.results()
    assert len(result) <= 30_000
    assert "Read all of it in" in result
