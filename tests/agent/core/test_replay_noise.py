"""What code prints otherwise in each Python process, with the same data."""

import shlex
import sys

import pytest

from tests.support.internals.agent import LOGGED, without_noise
from tests.support.model import call

LIBRARY = "/my env/lib/python3.{}/site-packages/pandas/core.py"
WARNING = f"{LIBRARY}:{{}}: RuntimeWarning: invalid value\n  result = ufunc(x)\n"
TRACEBACK = (
    'Traceback (most recent call last):\n  File "a.py", line {}, in f\n    g()\n{}'
    f'  File "{LIBRARY}", line {{}}, in g\n    raise KeyError(key)\nKeyError: 1'
)


@pytest.mark.parametrize(
    ("then", "now"),
    [
        (WARNING.format(11, 399) + "0.5", "0.5"),
        (WARNING.format(11, 399) + "0.5", WARNING.format(12, 402) + "0.5"),
        (WARNING.format(11, 399).rstrip(), "(no output)"),
        ("Mean: " + WARNING.format(11, 399) + "0.5", "Mean: 0.5"),
        ("/a.py:1: UserWarning: \nSlow.\n\nSee docs.\n  warnings.warn(\n3", "3"),
        ("<string>:1: UserWarning: Careful\nrows\n  3", "rows\n  3"),
        ("a.py:1: UserWarning: Careful\n  warn()\n3", "3"),
        (TRACEBACK.format(1, "", 11, 20), TRACEBACK.format(1, "    ~^^\n", 13, 25)),
        ("""n: {'Zoë', "O'Neil", 'a, b', nan}""", """n: {nan, 'a, b', "O'Neil", 'Zoë'}"""),
        tuple(
            f"CPU times: user {n} ms, sys: 0 ns, total: {n} ms\nWall time: {n}" + " s"
            for n in (1, 2)
        ),
        ("Wall time: 1min 3s", "Wall time: 58.1 s"),
        tuple(f"3/3 [00:0{n}<00:00, {n}.5it/s, loss=0.3]" for n in (1, 2)),
        tuple(
            f"Date:     Sat, 0{n} Jan 2027   AIC: 3\nTime:     10:00:0{n}   BIC: 4" for n in (1, 2)
        ),
        ("/tmp/tmpab_cd123.csv", "/var/folders/zz/abc_0000gn/T/tmp9876wxyz.csv"),
        ("{'k': {('a', 1), ('b', 2)}}", "{'k': {('b', 2), ('a', 1)}}"),
        ("{np.str_('a'), np.str_('b')}", "{np.str_('b'),\n np.str_('a')}"),
    ],
)
def test_these_are_no_difference(then, now):
    assert without_noise(then) == without_noise(now)


@pytest.mark.parametrize(
    ("then", "now"),
    [
        (WARNING.format(11, 399) + "  0.5", WARNING.format(11, 399) + "  0.6"),
        tuple(f"<agent 0a1b2c3d>:3: UserWarning: x\ntotal {n}\n  done" for n in (11, 99)),
        tuple(f"/a.py:3: UserWarning: x\ntotal {n}\n  done" for n in (11, 99)),
        tuple(f"/a.py:3: UserWarning: x\n{n}\n/a.py:4: UserWarning: y\n  warn(" for n in (1, 2)),
        tuple(f"Wall time: 3 s, AUC 0.{n}" for n in (91, 52)),
        tuple(f"3/3 [00:01<00:00, 1.5it/s, loss=0.{n}]" for n in (3, 9)),
        tuple(f"Date: Sat, 0{n} Jan 2027 was the best day" for n in (1, 2)),
        ("/tmp/best_0.91.csv", "/tmp/best_0.52.csv"),
        ("Warning: 17 rows dropped", "Warning: 18 rows dropped"),
        (TRACEBACK.format(1, "", 11, 20), TRACEBACK.format(2, "", 11, 20)),
        tuple(f"3{LOGGED}INFO:root:accuracy {n}" for n in (0.91, 0.52)),
        ("{'a', 'b'}", "{'a', 'c'}"),
        ("{'a, b', 'c'}", "{'a', 'b, c'}"),
        ("['a', 'b']", "['b', 'a']"),
        ("{'a': 1, 'b': 2}", "{'b': 2, 'a': 1}"),
        ("{('a', 'b'), 'c'}", "{('b', 'a'), 'c'}"),
        ('{"a", "b"} {1, 2}', '{"b", "a"} {1, 2}'),
    ],
)
def test_these_are_differences(then, now):
    assert without_noise(then) != without_noise(now)


def test_a_printed_set_replays_in_a_process_that_hashes_otherwise(model, restart, monkeypatch):
    command = shlex.join([sys.executable, "-c", "print(set('abcdefgh'))"])
    model.script(call("Bash", command=command), "Eight.")
    printed = set()
    for seed, mode in [("1", "auto"), ("2", "replay")]:
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        printed.add(restart(mode, "once").ask("List them").steps[0].result.data["stdout"])
    assert len(printed) == 2
