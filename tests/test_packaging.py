"""The wheel, built from the sdist and installed beside nothing but what it declares."""

import ast
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from jupyter_dsh_market import __version__
from tests.run import SLOW_IMPORT
from tests.support.kernel import start_kernel
from tests.support.model import call
from tests.support.shop import open_shop

ROOT = Path(__file__).parents[1]
PACKAGE = "jupyter_dsh_market"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
LITTER = ("__pycache__", "node_modules", ".*_cache", ".hypothesis", ".venv", ".git")


def build(target, folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", target]
    subprocess.run(command, cwd=folder, check=True, env={"PATH": ""})
    return next((folder / "dist").iterdir())


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """With the front end as it was last built: there is no npm on the build's PATH."""
    copy = tmp_path_factory.mktemp("build") / "checkout"
    shutil.copytree(ROOT, copy, symlinks=True, ignore=shutil.ignore_patterns(*LITTER))
    for built in ("labextension/dist/package.json", f"{PACKAGE}/static/market.js"):
        os.utime(copy / built)
    for stray in (f"{PACKAGE}/__pycache__", "notebooks/.ipynb_checkpoints"):
        (copy / stray).mkdir(exist_ok=True)
        (copy / stray / "stray").touch()
    shutil.unpack_archive(build("sdist", copy), copy.parent / "sdist", filter="data")
    [unpacked] = (copy.parent / "sdist").iterdir()
    os.utime(unpacked / "labextension/package.json")  # not every installer keeps times
    return build("wheel", unpacked)


def needed(requirements):
    """The installed distributions that `requirements` lead to."""

    def applying(texts, extra=""):
        parsed = map(Requirement, texts or ())
        return [
            each for each in parsed if not each.marker or each.marker.evaluate({"extra": extra})
        ]

    seen, pending = set(), applying(requirements)
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen and name != SLOW_IMPORT:
                seen.add((name, extra))
                pending += applying(metadata.requires(name), extra)
    return [metadata.distribution(name) for name in {name for name, _ in seen}]


def install(wheel, prefix, requirements):
    """As pip would, but linking to this environment's libraries in place of downloading them."""
    venv.create(prefix, symlinks=True)
    paths = sysconfig.get_paths("venv", vars={"base": prefix, "platbase": prefix})
    site = Path(paths["purelib"])
    tops = {each.locate_file(file.parts[0]) for each in needed(requirements) for file in each.files}
    for top in tops:
        if top.name not in ("..", "__pycache__"):
            (site / top.name).symlink_to(top)
    shutil.unpack_archive(wheel, site, "zip")
    return shutil.which("python", path=paths["scripts"])


def test_the_version_is_the_same_wherever_it_stands():
    def read(path):
        return (ROOT / path).read_text("utf-8")

    assert json.loads(read("labextension/package.json"))["version"] == __version__
    assert json.loads(read("labextension/package-lock.json"))["version"] == __version__
    assert yaml.safe_load(read("schemas/openapi.yaml"))["info"]["version"] == __version__
    assert f"\n## {__version__}\n" in read("CHANGELOG.md")


def test_the_wheel_has_all_that_runs_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name.partition(".data/data/")[2] or name for name in archive.namelist()}
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", PACKAGE]
    sources = set(subprocess.check_output(listing, cwd=ROOT, text=True).splitlines())
    expected = sources | {
        f"{PACKAGE}/static/market.js",
        f"{PACKAGE}/static/market.css",
        f"{PACKAGE}/static/LICENSE.preact",
        f"{PACKAGE}/notebooks/tour.ipynb",
        f"{PACKAGE}/notebooks/.dsh/sessions/tour.jsonl",
        f"etc/jupyter/jupyter_server_config.d/{PACKAGE}.json",
        "share/jupyter/labextensions/jupyter-dsh-market/package.json",
    }
    assert expected - names == set()
    others = (f"{PACKAGE}/notebooks/", f"{PACKAGE}/static/", f"{PACKAGE}-", "share/jupyter/")
    assert [name for name in names - expected if not name.startswith(others)] == []
    assert [name for name in names if name.endswith(("stray", ".map", "build_log.json"))] == []


def test_the_main_job_works_from_the_wheel(wheel, model, tmp_path):
    python = install(wheel, tmp_path / "venv", [*PROJECT["dependencies"], "pandas"])
    with start_kernel(python=python) as kernel:
        kernel.do(f"import sqlite3, pandas as pd, {PACKAGE}\n%load_ext {PACKAGE}")
        assert Path(kernel.value(f"{PACKAGE}.__file__")).is_relative_to(tmp_path)
        kernel.do("orders = pd.DataFrame({'amount': [2, 3, 5]})")
        kernel.do("orders.to_sql('orders', sqlite3.connect('shop.db'), index=False)")
        kernel.do(f"%dsh source add {open_shop(tmp_path / 'shop')}")
        kernel.do("%dsh install charts sqlite --trust\n%dsh skill plot\n%dsh market")
        kernel.do("%dsh allow Python mcp__sqlite__sqlite")
        model.script(
            call("mcp__sqlite__sqlite__query", database="shop.db", sql="select * from orders"),
            call("Python", code="total = int(orders.amount.sum())"),
            "The total is 10.",
        )
        kernel.do("%%dsh\nExplore @orders")
        assert kernel.value("total") == 10
    assert "Use **twenty** bins." in model.sent(0)
    assert "amount" in model.results(1)[0]


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        match node:
            case ast.Import(names):
                yield from (each.name for each in names)
            case ast.ImportFrom(module, level=0):
                yield module
            case ast.Call(ast.Name("import_module"), [ast.Constant(str(module))]):
                yield module


def test_every_library_that_is_imported_is_declared_and_the_reverse():
    def names(requirements):
        return {canonicalize_name(Requirement(each).name) for each in requirements}

    modules = {
        name.split(".")[0] for path in (ROOT / PACKAGE).rglob("*.py") for name in imported(path)
    }
    owners = metadata.packages_distributions()
    used = names(
        owners[module][0]
        for module in modules - sys.stdlib_module_names - {"", PACKAGE}
        if module in owners
    )
    extras = PROJECT["optional-dependencies"]
    optional = names(each for extra in extras.keys() - {"test"} for each in extras[extra])
    pinned_by_another, of_the_user = {"mcp-types", "pydantic-core"}, {"numpy", "pyarrow"}
    of_a_provider = {"botocore", "httpx"}
    undeclared = used - names(PROJECT["dependencies"]) - optional
    assert undeclared <= pinned_by_another | of_the_user | of_a_provider
    indirect = {"ipykernel", "pystemmer", "python-socks", "symspellpy"}
    assert names(PROJECT["dependencies"]) - used == indirect
