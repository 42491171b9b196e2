import subprocess
import sys
from pathlib import Path


def test_the_benchmark_prints_its_figures_and_says_which_peers_are_absent(tmp_path, monkeypatch):
    monkeypatch.setenv("DSH_TEST_PEERS", str(tmp_path))
    command = [sys.executable, "-m", "tests.benchmarks", "market", "--sources", "starter"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert "absent: Claude Code, Codex, skills, Jupyter AI, Notebook Intelligence." in printed
    rows = {cells[1]: cells[3] for line in printed.splitlines()[3:] if (cells := line.split("|"))}
    assert rows[" Add a git source and search it, starter, REST "].endswith(" ms ")
    assert rows[" Install, starter, magic "].endswith(": absent ")
