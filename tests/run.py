"""Install what the tests need into `.venv`, then run every check. Needs only Python and git.

With `--quick`, the slowest groups of tests are left out. Any other arguments go to pytest.
With no arguments, some tests run again at the lowest versions that pyproject.toml declares.
"""

import os
import shutil
import subprocess
import sys
import time
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
SLOW_TESTS = [
    "tests/agent/engine",
    "tests/agent/mcp",
    "tests/benchmarks",
    "tests/browser",
    "tests/docs",
    "tests/faults",
    "tests/notebooks",
    "tests/server/test_openapi.py",
    "tests/test_packaging.py",
    "tests/test_reproducibility.py",
]
CHROMIUM_PROGRAMS = ["chromium-headless-shell", "chromium"]
SLOW_IMPORT = "rfc3987-syntax"
"""Jupyter installs this optional check of IRIs beside jsonschema, whose import it slows by seconds.

No test needs it, and the tests start hundreds of processes that would pay for it.
"""
WORKERS = min((os.cpu_count() or 1) + 1, 4)
"""There is one more than there are cores, since tests often wait for a kernel or a browser."""
LOWEST = VENV / "lowest"
LOWEST_PYTHON = str(LOWEST / SCRIPTS.name / "python")
TESTS_AT_LOWEST = [
    "tests/hosts/test_colab.py",
    "tests/kernel/test_approvals.py",
    "tests/kernel/test_interrupts.py",
    "tests/kernel/test_magics.py",
    "tests/kernel/test_notebook_context.py",
    "tests/kernel/test_output.py",
    "tests/kernel/test_python.py::test_the_model_knows_the_last_traceback",
]
"""The main job, and the tests that depend most on the versions of IPython and ipykernel."""


def run(program, *arguments, folder=".", live=False):
    """Run a command and say whether it passed. Unless it is `live`, it is printed when it ends."""
    heading, started = f"\n$ {program} {' '.join(arguments)}\n", time.monotonic()
    if live:
        print(heading, end="", flush=True)
    ended = subprocess.run(
        [shutil.which(program) or program, *arguments],
        cwd=ROOT / folder,
        stdout=None if live else subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    printed = "" if live else heading + ended.stdout
    print(f"{printed}({time.monotonic() - started:.0f} s)", flush=True)
    return ended.returncode == 0


def together(*jobs):
    """Do these jobs at the same time, and say whether all of them passed."""
    with ThreadPoolExecutor() as pool:
        return all(list(pool.map(lambda job: job(), jobs)))


def has_chromium():
    return any(map(shutil.which, CHROMIUM_PROGRAMS))


def install_system_packages():
    """Install Chromium, and OpenSSH's client for the tests of private repositories, with apt."""
    if not shutil.which("apt-get") or os.geteuid() != 0:
        return True
    missing = [] if shutil.which("ssh") else ["openssh-client"]
    if not has_chromium() and "Debian" in Path("/etc/issue").read_text():
        missing.append("chromium-headless-shell")
    return not missing or (
        run("apt-get", "update", "-qq")
        and run("apt-get", "install", "-qqy", "--no-install-recommends", *missing)
    )


def install_python_packages():
    if not SCRIPTS.exists():
        venv.create(VENV, with_pip=True)
    python = str(SCRIPTS / "python")
    return (
        run(python, "-m", "pip", "install", "--quiet", "uv")
        and run("uv", "pip", "install", "--quiet", "--python", python, "--editable", ".[test]")
        and run("uv", "pip", "uninstall", "--quiet", "--python", python, SLOW_IMPORT)
    )


def install():
    print("Installing what the tests need. The first time, this takes a few minutes.", flush=True)
    os.environ["PATH"] = f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the tests start hundreds of interpreters
    if not together(install_python_packages, install_system_packages):
        return False
    if not shutil.which("ssh"):
        print("The tests need `ssh`. Install OpenSSH's client, then run this again.")
        return False
    return has_chromium() or run("playwright", "install", "--with-deps", "chromium")


def install_lowest_versions():
    """Make an environment with the lowest declared versions, which include Colab's pins."""
    install = ("uv", "pip", "install", "--quiet", "--python", LOWEST_PYTHON)
    requirements = ("-r", "pyproject.toml", "-r", "tests/hosts/lowest.txt")
    return (
        run("uv", "venv", "--quiet", "--clear", "--python", sys.executable, str(LOWEST))
        and run(*install, "--resolution=lowest-direct", *requirements)
        and run(*install, "--no-deps", "--no-build-isolation", "--editable", ".")
        and run("uv", "pip", "uninstall", "--quiet", "--python", LOWEST_PYTHON, SLOW_IMPORT)
    )


def check_lowest_versions():
    return install_lowest_versions() and run(
        LOWEST_PYTHON, "-m", "pytest", "--quiet", "--numprocesses=2", *TESTS_AT_LOWEST
    )


def check_front_end():
    is_installed = (ROOT / "labextension/node_modules").exists()
    return (is_installed or run("npm", "ci", folder="labextension")) and run(
        "npm", "run", "--silent", "check", folder="labextension"
    )


def pytest_arguments():
    arguments = [argument for argument in sys.argv[1:] if argument != "--quick"]
    if "--quick" in sys.argv:
        arguments += [f"--ignore={path}" for path in SLOW_TESTS]
    return ["--quiet", f"-n{WORKERS}", "--dist=worksteal", *arguments]


def check():
    first_checks_passed = together(
        lambda: run("ruff", "format", "--check", "."),
        lambda: run("ruff", "check", "."),
        lambda: run("mypy"),
        lambda: run("lint-imports"),
        lambda: run("python", "-m", "sphinx", "-q", "-E", "-W", "-c", "docs", ".", "build/manual"),
        check_front_end,
        lambda: run("npm", "ci", "--ignore-scripts", "--no-audit", folder="tests/node"),
        lambda: bool(sys.argv[1:]) or check_lowest_versions(),
    )
    return run("pytest", *pytest_arguments(), live=True) and first_checks_passed


if __name__ == "__main__":
    sys.exit(0 if install() and check() else 1)
