"""Progress bars, long logs and displays that change."""

import random
import subprocess
import sys

import pytest

from jupyter_dsh_market import Market
from tests.support.internals.agent import PathMarks, version1
from tests.support.internals.kernel import Transcript, last_drawn

BARS = [
    "sys.stderr.write(f'\\r{n:>80}')",
    "print(f'{n:>80}', end='\\r')",
    "print('\\r', f'{n:>80}', end='')",
]


@pytest.mark.parametrize("redraw", BARS)
def test_a_bar_uses_up_no_limit(python, redraw):
    run, (result,) = python(
        f"import sys\nfor n in range(25_000):\n    {redraw}\n"
        "    if n == 12_000: print('\\nloss is NaN')\n"
        "print('\\naccuracy 0.93')"
    )
    assert result.split() == ["12000", "loss", "is", "NaN", "24999", "accuracy", "0.93"]
    for text in ("loss is NaN", "24999", "accuracy 0.93"):
        assert text in run.text
    assert "not shown" not in run.text
    assert len(run.text) < 200_000


def test_a_long_log_keeps_its_start_and_its_end(python):
    _, (result,) = python("for n in range(60_000): print(f'line {n} of a long training log')")
    assert result.startswith("line 0 of")
    assert "line 59999 of" in result


def test_a_bar_draws_over_nothing_of_the_other_stream(python):
    code = (
        "import sys\nfor n in range(3):\n"
        "    sys.stderr.write(f'\\r{n}/3'); print(f'fold {n}', end=' ')\n"
        "sys.stderr.write('\\r   \\r'); print('done')"
    )
    assert python(code)[1] == ["fold 0 fold 1 fold 2 done"]


def test_the_text_does_not_depend_on_how_it_was_split_into_writes():
    chance = random.Random(0)
    for _ in range(2000):
        pieces = ["".join(chance.choices("ab\r\n", k=chance.randrange(5))) for _ in range(12)]
        transcript = Transcript(start=4, end=3)
        for piece in pieces:
            transcript.write("stdout", piece)
            if chance.random() < 0.7:
                transcript.parts()
        whole = last_drawn("".join(pieces))
        at_once = Transcript(start=4, end=3)
        at_once.write("stdout", whole)
        start, cut, end = transcript.parts()
        assert (start, cut, end) == at_once.parts()
        assert (start, end) == (whole[: len(start)], whole[len(start) + cut :])
        assert bool(cut) == (len(whole) > 7)


def test_a_long_text_is_cut_between_lines():
    transcript = Transcript(start=10, end=10)
    transcript.write("stdout", "one\ntwo\nthree\nfour\nfive\nsix\n")
    assert transcript.parts() == ("one\ntwo", 12, "five\nsix\n")


@pytest.mark.parametrize(
    ("code", "recorded", "told"),
    [
        (
            "h = display('starting', display_id=True); h.update('half'); h.update('accuracy 0.93')",
            "'starting'",
            "now shows:]\n'accuracy 0.93'",
        ),
        ("import ipywidgets; ipywidgets.IntProgress()", "IntProgress(value=0)", "out of date"),
        (
            "display({'application/geo+json': {}}, raw=True)",
            "[display]",
            "application/geo+json, which you cannot see",
        ),
        (
            "display({'application/vnd.plotly.v1+json': {'data': [{'y': [8, 15]}]}}, raw=True)",
            "[display]",
            "y: 8, 15",
        ),
    ],
)
def test_the_model_is_told_what_became_of_a_display_and_version_1_recordings_match(
    python, code, recorded, told
):
    _, (result,) = python(code)
    assert told in result
    assert version1.comparable(result, PathMarks(Market().loadout(), "")) == recorded


def test_a_thread_may_still_be_printing_when_a_capture_ends():
    """With its debug allocator, Python crashes at once if `print` uses a stream that was freed."""
    script = """
import threading
from jupyter_dsh_market.kernel.execution.streams import redirected

printing, ended = threading.Event(), threading.Event()

class Sink:
    def write(self, stream, text):
        printing.set()
        ended.wait()

thread = threading.Thread(target=print, args=["one", "two"])
with redirected(Sink()):
    thread.start()
    printing.wait()
ended.set()
thread.join()
"""
    command = [sys.executable, "-X", "dev", "-c", script]
    assert subprocess.run(command, capture_output=True).returncode == 0
