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
SLOW_IMPORT = "rfc3987-syntax"
"""Jupyter installs this optional check of IRIs beside jsonschema, whose import it slows by seconds.

No test needs it, and the tests start hundreds of processes that would pay for it.
"""
WORKERS = min((os.cpu_count() or 1) + 1, 4)
"""There is one more than there are cores, since tests often wait for a kernel or a browser."""
LOWEST = VENV / "lowest"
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


def run(program, *arguments, folder="."):
    print(f"\n$ {program} {' '.join(arguments)}", flush=True)
    started = time.monotonic()
    status = subprocess.call([shutil.which(program) or program, *arguments], cwd=ROOT / folder)
    print(f"({time.monotonic() - started:.0f} s)", flush=True)
    return status == 0


def install_browser():
    if shutil.which("chromium"):
        return True
    if shutil.which("apt-get") and os.geteuid() == 0 and "Debian" in Path("/etc/issue").read_text():
        return run("apt-get", "update", "-qq") and run("apt-get", "install", "-qqy", "chromium")
    return run("playwright", "install", "--with-deps", "chromium")


def install_ssh():
    """Install OpenSSH's client, which the tests of private repositories need."""
    if shutil.which("ssh"):
        return True
    if shutil.which("apt-get") and os.geteuid() == 0:
        return run("apt-get", "update", "-qq") and run(
            "apt-get", "install", "-qqy", "openssh-client"
        )
    print("The tests need `ssh`. Install OpenSSH's client, then run this again.")
    return False


def install():
    if not SCRIPTS.exists():
        venv.create(VENV, with_pip=True)
    os.environ["PATH"] = f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the tests start hundreds of interpreters
    return (
        run("python", "-m", "pip", "install", "--quiet", "--editable", ".[test]")
        and run("python", "-m", "pip", "uninstall", "--quiet", "--yes", SLOW_IMPORT)
        and (
            (ROOT / "labextension/node_modules").exists() or run("npm", "ci", folder="labextension")
        )
        and run("npm", "ci", "--ignore-scripts", folder="tests/node")
        and install_browser()
        and install_ssh()
    )


def pytest_arguments():
    arguments = [argument for argument in sys.argv[1:] if argument != "--quick"]
    if "--quick" in sys.argv:
        arguments += [f"--ignore={path}" for path in SLOW_TESTS]
    return arguments


def check_lowest_versions():
    """Test in an environment with the lowest declared versions, which include Colab's pins."""
    python = str(LOWEST / SCRIPTS.name / "python")
    install = ("uv", "pip", "install", "--quiet", "--python", python)
    requirements = ("-r", "pyproject.toml", "-r", "tests/hosts/lowest.txt")
    return (
        run("uv", "venv", "--quiet", "--clear", "--python", sys.executable, str(LOWEST))
        and run(*install, "--resolution=lowest-direct", *requirements)
        and run(*install, "--no-deps", "--no-build-isolation", "--editable", ".")
        and run("uv", "pip", "uninstall", "--quiet", "--python", python, SLOW_IMPORT)
        and run(python, "-m", "pytest", "--quiet", "--numprocesses=2", *TESTS_AT_LOWEST)
    )


def check():
    passed = [
        run("ruff", "format", "--check", "."),
        run("ruff", "check", "."),
        run("mypy"),
        run("lint-imports"),
        run("python", "-m", "sphinx", "-q", "-E", "-W", "-c", "docs", ".", "build/manual"),
        run("npm", "run", "--silent", "check", folder="labextension"),
        run("pytest", "--quiet", f"-n{WORKERS}", "--dist=worksteal", *pytest_arguments()),
    ]
    if not sys.argv[1:]:
        passed.append(check_lowest_versions())
    return all(passed)


if __name__ == "__main__":
    sys.exit(0 if install() and check() else 1)
