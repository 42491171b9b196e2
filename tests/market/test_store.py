"""The store under other processes, kills, and a file system that fails."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_dsh_market import DshError, Market
from tests.support.remotes import Upstream, guard, notes
from tests.support.repositories import write_tree

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses fork and signals")

FORKING = """
import os, sys, traceback
import filelock, git, yaml
from jupyter_dsh_market import Market
from jupyter_dsh_market.formats.plugins import catalog
from jupyter_dsh_market import search
from jupyter_dsh_market.market.fetch import git
from jupyter_dsh_market.market.installs import changes

def fork(work, *arguments):
    if pid := os.fork():
        return pid
    try:
        work(*arguments)
        os._exit(0)
    finally:
        traceback.print_exc()
        os._exit(1)
"""
RACE = """
start, go = os.pipe()

def work(number):
    os.read(start, 1)
    Market().add_source(sys.argv[1])
    Market().install(f"p{number}")
    Market().install(f"q{number}", project=True)

children = [fork(work, number) for number in range(16)]
os.write(go, bytes(16))
sys.exit(any(os.waitpid(child, 0)[1] for child in children))
"""
KILL = """
def work(point, store, statement):
    os.environ["DSH_HOME"] = store
    steps = iter(range(int(point), -1, -1))

    def die(event, arguments):
        changes = event in ("os.rename", "os.mkdir", "subprocess.Popen", "shutil.rmtree")
        if (changes or event == "open" and arguments[2] & os.O_CREAT) and not next(steps):
            os.kill(os.getpid(), 9)

    sys.addaudithook(die)
    eval(statement)

for line in sys.stdin:
    print(os.waitstatus_to_exitcode(os.waitpid(fork(work, *line.split("|")), 0)[1]), flush=True)
"""


def cli(*words):
    return [
        sys.executable,
        "-c",
        "import sys, jupyter_dsh_market.cli.main as c; sys.exit(c.main())",
        *words,
    ]


def test_sixteen_processes_adding_and_installing_at_once_lose_nothing(market, tmp_path):
    names = [f"{letter}{number}" for letter in "pq" for number in range(16)]
    upstream = Upstream(tmp_path / "many", "many", {name: notes() for name in names})
    subprocess.run([sys.executable, "-c", FORKING + RACE, upstream.url], check=True)
    assert [source.id for source in market.sources()] == ["starter", "many"]
    assert {origin.id for origin in market.origins()} == {f"{name}@many" for name in names}


@pytest.mark.parametrize("operation", ["add", "install", "update"])
def test_a_kill_at_every_write_leaves_a_store_that_works(
    market, upstream, home, tmp_path, monkeypatch, operation
):
    statement = {
        "add": f"Market().add_source({upstream.url!r})",
        "install": "Market().install('guard', trust=True)",
        "update": "Market().update(trust=True)",
    }[operation]
    market.install("dataframes")
    if operation != "add":
        market.add_source(upstream.url)
    if operation == "update":
        market.install("guard", trust=True)
        upstream.change("guard", guard("./new.sh"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", FORKING + KILL], **pipes) as victim:
        for point in range(200):
            copy = shutil.copytree(home / ".dsh", tmp_path / f"store{point}")
            print(point, copy, statement, sep="|", file=victim.stdin, flush=True)
            if (status := int(victim.stdout.readline())) == 0:
                break
            assert status == -signal.SIGKILL
            monkeypatch.setenv("DSH_HOME", str(copy))
            origins, faults = market.survey()
            assert (origins[0].id, faults) == ("dataframes@starter", [])
            assert all(origin.trusted for origin in origins[1:])
            assert len(origins) == 2 or operation != "update"
            eval(statement, {"Market": Market})
            [plugin] = market.install("guard")
            assert plugin.commit == upstream.head
    assert 3 < point < 199


def test_gc_clears_what_a_kill_left_but_not_a_fetch_in_progress(market, store):
    write_tree(store / "staging", {"old/pack": "x", "running/pack": "x"})
    os.utime(store / "staging/old", (0, 0))
    market.gc()
    assert [path.name for path in (store / "staging").iterdir()] == ["running"]


@pytest.mark.parametrize(
    "text", ["", '{"version": 1, "sour', "[]", '{"version": 2}', '{"version": 1, "installs": [1]}']
)
def test_a_state_that_does_not_parse_is_named_and_never_overwritten(market, tools, store, text):
    state = store / "state.json"
    good = state.read_text()
    state.write_text(text)
    for operation in (market.plugins, market.origins, market.gc, lambda: market.install("notes")):
        with pytest.raises(DshError, match=r"state\.json"):
            operation()
    assert state.read_text() == text
    state.write_text(good)
    assert market.install("notes")[0].commit == tools.head


def test_no_value_in_the_state_or_the_lock_gives_a_traceback(market, tools, store, project):
    market.install("notes", "guard", trust=True)
    market.disable("notes:write")
    market.lock()
    files = {path: path.read_text() for path in (store / "state.json", project / "dsh.lock")}
    values = [None, True, 7, "", "x", "\0", "\ud800", "x" * 300, [], [[]], {}, {"a": []}]

    @given(st.sampled_from(list(files)), st.sampled_from(values), st.randoms())
    def check(path, value, random):
        inner = data = json.loads(files[path])
        while isinstance(inner[key := random.choice(list(inner))], dict) and inner[key]:
            if random.random() < 0.15:
                break
            inner = inner[key]
        inner[key] = value
        path.write_text(json.dumps(data))
        for operation in (market.plugins, market.sources, market.origins, market.lock):
            with contextlib.suppress(DshError):
                operation()
        for each, text in files.items():
            each.write_text(text)

    check()


def test_keys_from_a_later_release_survive_a_save(market, tools, store):
    state = store / "state.json"
    state.write_text(json.dumps(json.loads(state.read_text()) | {"later": 1}))
    market.install("notes")
    assert json.loads(state.read_text())["later"] == 1


def test_a_damaged_index_is_rebuilt(market, tools, store):
    market.install("notes")
    expected = [plugin.to_json() for plugin in market.plugins()]
    for path in (store / "index").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes().replace(b"write", b"wrong"))
    assert json.loads(subprocess.check_output(cli("list", "--json"))) == expected


def test_a_deleted_checkout_is_named_and_fetched_again_at_its_pin(market, tools, store, written):
    market.install("notes")
    assert written() == "Take notes."
    tools.change("notes", notes("Later."))
    shutil.rmtree(store / "checkouts")
    origins, [fault] = market.survey()
    assert (origins, fault.remedy) == ([], "`%dsh install notes@tools` fetches them at its pin.")
    assert market.plugins(installed=True)[0].diagnostics[0]["severity"] == "error"
    market.install("notes")
    assert written() == "Take notes."


def test_a_read_only_store_can_be_browsed_and_says_why_it_cannot_change(market, tools, store):
    market.install("notes")
    shutil.rmtree(store / "index")
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    subprocess.run(["chmod", "-R", "a-w", store], check=True)
    listed = subprocess.run([*as_user, *cli("search", "notes", "--json")], capture_output=True)
    refused = subprocess.run([*as_user, *cli("install", "guard")], capture_output=True, text=True)
    subprocess.run(["chmod", "-R", "u+w", store], check=True)
    assert json.loads(listed.stdout)[0]["installed"]
    assert refused.returncode == 1
    assert refused.stderr.startswith("Could not write")
    assert "Permission denied" in refused.stderr
    assert market.install("guard")[0].installed


def test_a_full_disk_is_named_loses_nothing_and_the_next_command_works(upstream, tmp_path):
    disk = write_tree(tmp_path / "disk", {})
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size=1m none {shlex.quote(str(disk))}"
    if not shutil.which("unshare") or subprocess.run([*private, mount]).returncode:
        pytest.skip("a small file system cannot be mounted here")
    script = f"""
import contextlib, os, pathlib
from jupyter_dsh_market import DshError, Market
market, filler = Market(), pathlib.Path(os.environ["DSH_HOME"], "filler")
market.install("dataframes")
work = (lambda: market.add_source({upstream.url!r}), lambda: market.disable("dataframes"))
with contextlib.suppress(OSError):
    filler.write_bytes(bytes(2**21))
for operation in work:
    try:
        operation()
    except DshError as error:
        print("No space left" in error.cause, len(market.origins()))
filler.unlink()
print([len(market.sources()) for operation in work if operation()])
"""
    line = f"{mount} && {shlex.join([sys.executable, '-c', script])}"
    said = subprocess.check_output([*private, line], env=os.environ | {"DSH_HOME": str(disk)})
    assert said.decode().splitlines() == ["True 1", "True 1", "[2, 2]"]


def test_listing_imports_nothing_heavy(market, tools):
    market.install("guard")
    market.plugins()
    script = "import sys, jupyter_dsh_market.cli.main as c; c.main(['list']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy = {"git", "yaml", "filelock", "jsonschema", "asyncio", "traitlets"}
    assert heavy & set(loaded) == set()
