"""What skills need, what is missing here, and installing it into a scratch environment."""

import json
import os
import site
import subprocess
import sys
import venv
import zipfile

import jupyter_dsh_market
from jupyter_dsh_market import Market, Session
from tests.support.frontend import Recorder
from tests.support.internals.commands import Context, execute
from tests.support.model import call
from tests.support.repositories import skill, write_tree

BODY = """
```sh
uv pip install zz-line "zz-extra[a]>=2"  # a comment
pip install --index-url https://example.invalid zz-elsewhere
pip install -r other.txt
pip install ./zz-path zz.whl git+https://example.invalid/zz <package>
```
Then pip install whatever you like.

```python
from sksurv.util import Surv
import zz_example
```
"""
SCRIPT = """# /// script
# dependencies = ["zz-block==1.0", "zz-old; python_version < '3'", "--pre"]
# ///
import json, subprocess, pytest, helper, zz_line, zz_unknown
try:
    import zz_extra
except ImportError:
    zz_extra = None
try:
    import skbio
except ImportError:
    raise SystemExit("Install it")
command = ["zz-office", "--headless"]
subprocess.run(command + ["a"])
"""


def test_needs_come_from_every_kind_of_declaration_and_only_packages_can_be_installed(install):
    files = {
        "SKILL.md": skill("job", "Does a job", BODY, dependencies="zz-front>=1, pytest>=1,<99"),
        "scripts/run.py": "\ufeff" + SCRIPT.replace("\n", "\r\n"),
        "scripts/helper.py": "this is not Python",
        "requirements.txt": "-e .\nzz-file>=1 # why\nzz-url @ https://example.invalid/a\nzz===../a",
        "scripts/requirements.txt": "-i https://example.invalid\r\nzz-private".encode("utf-16"),
        "tests/check.py": "import zz_test",
    }
    install("kit", {f"skills/job/{name}": text for name, text in files.items()})
    missing = execute(["needs", "kit", "--optional"], Context()).data["missing"]["kit:job"]
    assert {one["name"]: (one["requirement"], one["optional"]) for one in missing} == {
        "zz-front": ("zz-front>=1", False),
        "zz-file": ("zz-file>=1", False),
        "zz-block": ("zz-block==1.0", False),
        "zz-line": ("zz-line", False),
        "scikit-bio": ("scikit-bio", False),
        "zz-extra": ("zz-extra[a]>=2", True),
        "scikit-survival": ("scikit-survival", True),
        **dict.fromkeys(("zz_unknown", "zz-office", "zz-url", "zz-private", "zz"), ("", False)),
    }
    assert "the program zz-office" in Market().info("kit").previews[0].missing
    for command in (["info", "kit"], ["install", "kit"]):
        shown = str(execute(command, Context()).blocks)
        assert "the module zz_unknown" in shown
        assert "needs kit:job --install" in shown
    checks = {each["check"]: each for each in execute(["doctor"], Context()).data}
    assert "job lacks zz-front>=1" in checks["skills"]["detail"]


def test_a_loaded_skill_says_what_is_missing_and_replays_where_it_is_not(
    install, model, tmp_path, monkeypatch
):
    install("kit", {"skills/job/SKILL.md": skill("job", "Does a job", "`pip install zz-late`")})
    for number, (prompt, replies) in enumerate(
        [("Go", [call("Skill", skill="job")]), ("/job", [])]
    ):
        model.script(*replies, "Done")
        with Session(frontend=Recorder()) as session:
            session.record(f"take{number}")
            session.ask(prompt)
        assert "not installed here: zz-late." in model.sent()
    write_tree(tmp_path, {"zz_late-1.dist-info/METADATA": "Name: zz-late\nVersion: 1\n"})
    monkeypatch.syspath_prepend(tmp_path)
    assert execute(["needs"], Context()).data == {"missing": {}}
    for number, prompt in enumerate(["Go", "/job"]):
        with Session(frontend=Recorder()) as session:
            session.record(f"take{number}", "replay")
            assert session.ask(prompt).text == "Done"


def write_wheel(folder, name, version, *requires):
    info = f"{name}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", "")
        wheel.writestr(
            f"{info}/METADATA", "\n".join([*lines, *map("Requires-Dist: {}".format, requires)])
        )
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"
        )
        wheel.writestr(f"{info}/RECORD", "")


def test_packages_are_installed_only_once_the_upgrades_are_shown_and_approved(install, tmp_path):
    install("kit", {"skills/job/SKILL.md": skill("job", "Does a job", "`pip install zz_new`")})
    write_wheel(tmp_path, "zz_new", "1.0", "zz_base>=2")
    write_wheel(tmp_path, "zz_base", "2.0")
    venv.create(tmp_path / "env", symlinks=True)
    packages = next(tmp_path.glob("env/lib/*/site-packages"))
    ours = os.path.dirname(jupyter_dsh_market.__path__[0])  # noqa: PTH120
    installed = {
        "shared.pth": "\n".join([ours, *filter(None, sys.path), *site.getsitepackages()]),
        "zz_base-1.0.dist-info/METADATA": "Name: zz_base\nVersion: 1.0\n",
        "zz_base-1.0.dist-info/RECORD": "zz_base-1.0.dist-info/METADATA,,",
        "zz_user-1.0.dist-info/METADATA": "Name: zz_user\nVersion: 1.0\nRequires-Dist: zz_base<2\n",
    }
    write_tree(packages, installed)
    local = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path), "PIP_CONFIG_FILE": os.devnull}

    def needs(*words):
        main = "from jupyter_dsh_market.cli.main import main; main()"
        command = [tmp_path / "env/bin/python", "-c", main, "needs", "job", *words]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(command, env=os.environ | local, check=True, **options)

    unasked = needs("--install")
    assert "Nothing was installed" in unasked.stdout
    assert "may break zz_user" in unasked.stderr
    assert not (packages / "zz_new.py").exists()
    assert json.loads(needs("--install", "--yes", "--json").stdout)["installed"] == [
        {"name": "zz-base", "before": "1.0", "after": "2.0"},
        {"name": "zz-new", "before": "", "after": "1.0"},
    ]
    assert (packages / "zz_new.py").exists()
