"""Random lines are run in real bash, where every program is a stub that logs its arguments."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.internals.agent import covers, is_plain, parse_script, possible_commands

BASH = shutil.which("bash")
STUBS = r"""PATH=nowhere; exec 9>&1 >/dev/null
command_not_found_handle() { local IFS=$'\4'; printf '%s\2' "${*//$'\n'/$'\3'}" >&9; }
eval -- "$0"
"""
NOISE = [
    *" \t\n;&|()<>'\"\\`$#{}=!*[]-1x", "ok", "evil", " ok ", " evil ", "&&", "||", "$(", "<(",
    "\\\n", " \\\n", "\r", "$x", "${x}", "${x:-", "$((", "$'", ">f", "2>&1", "<<<", "<<E\n",
    "<<'E'\n", "\nE\n", "\nE", "x=", "time ", "if ", "then ", "fi", "\xa0", "é",
]  # fmt: skip
WORDS = [
    "x", "-n", "evil", "'a b'", '"a; evil"', r"a\ b", r"\;", '"$x"', "$x", "'$(evil)'", "{}",
    r'"\$(evil)"', "a#b", "''", "{a,b}", "x=1",
]  # fmt: skip
SHAPES = [
    "{0}; {1}", "{0} && {1}", "{0} || {1}", "{0} | {1}", "{0} |& {1}", "{0} & {1}", "{0}\n{1}",
    "( {0} )", "{{ {0}; }}", "! {0}", "ok $({0})", 'ok "a$({0})"', "ok `{0}`", "ok <({0})",
    "{0} >f", "{0} >> 'f g'", "{0} 2>&1", "{0} &>/dev/null", "{0} # {1}", "x=$({0}) {1}",
    "if {0}; then {1}; fi", "for x in a $({0}); do {1}; done", "{0} <<'E'\n{1}\nE\n{1}",
    "{0} <<E\n$({1})\nE", "{0} <<< $({1})", "time {0}", "command {0}", "eval '{0}'",
]  # fmt: skip


def spoil(line, changes):
    for place, noise in changes:
        index = place % (len(line) + 1)
        line = line[:index] + noise + line[index:]
    return line


programs = st.sampled_from(["ok", "ok", "evil", "e'v'il", r"\evil", '"ok"'])
commands = st.builds(
    lambda program, words: " ".join([program, *words]),
    programs,
    st.lists(st.sampled_from(WORDS), max_size=3),
)
scripts = st.recursive(
    commands, lambda each: st.builds(str.format, st.sampled_from(SHAPES), each, each), max_leaves=4
)
changes = st.lists(st.tuples(st.integers(0, 200), st.sampled_from(NOISE)), max_size=3)
lines = st.builds(spoil, scripts, changes) | st.lists(st.sampled_from(NOISE)).map("ok ".join)


def run(line):
    """The commands that bash ran, and the files that it made."""
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "env": {}, "stdin": subprocess.DEVNULL, "timeout": 20}
        log = subprocess.run([BASH, "--norc", "-c", STUBS, line], capture_output=True, **options)
        entries = log.stdout.decode(errors="replace").replace("\3", "\n").split("\2")[:-1]
        return [entry.split("\4") for entry in entries], {f.name for f in Path(folder).iterdir()}


def check(line):
    script = parse_script(line)
    found = possible_commands(line)
    if not is_plain(script):
        assert found.may_have("evil *")
        return
    ran, made = run(line)
    names = {argv[0] for argv in ran}
    if all(covers(["ok *"], command, script) for command in script.commands):
        assert names <= {"ok"}
    if all(covers(["ok x"], command, script) for command in script.commands):
        assert all(argv == ["ok", "x"] for argv in ran)
    for rule, start in [("evil *", ["evil"]), ("ok evil *", ["ok", "evil"])]:
        if any(argv[: len(start)] == start for argv in ran):
            assert found.has(rule) or found.may_have(rule)
    if not any(word.text == "eval" or word.known for each in script.commands for word in each):
        assert made <= set(script.writes)


@settings(max_examples=500)
@given(lines)
def test_bash_runs_and_writes_nothing_that_the_rules_did_not_see(line):
    check(line)


def test_the_stubs_see_what_bash_does():
    assert run("ok 'a b' $(evil) >f") == ([["evil"], ["ok", "a b"]], {"f"})
