from tests.support.kernel import start_kernel
from tests.support.model import call
from tests.support.repositories import skill, write_tree

TOOL = (
    "import helper\ndef who():\n    from scripts.helper import NAME\n    return helper.NAME + NAME"
)
CODE = """
from scripts.tool import who as second
from scripts.own import NAME
from scripts import only_a
import helper
print(first(), second(), NAME, only_a.NAME, helper.NAME)
"""


def test_two_skills_and_the_project_each_keep_their_own_scripts(install, model, project):
    files = {"skills/a/scripts/only_a.py": "NAME = 'only'"}
    for name in "ab":
        files |= {
            f"skills/{name}/SKILL.md": skill(name, "Does a job"),
            f"skills/{name}/scripts/tool.py": TOOL,
            f"skills/{name}/scripts/helper.py": f"NAME = '{name}'",
            f"skills/{name}/scripts/own.py": "NAME = 'skill'",
        }
    root = install("kit", files)
    write_tree(project, {"scripts/own.py": "NAME = 'project'"})
    model.script(
        call("Skill", skill="a"),
        call("Python", code="import scripts.tool\nfirst = scripts.tool.who"),
        call("Skill", skill="b"),
        call("Python", code=CODE),
        "Done",
    )
    with start_kernel() as kernel:
        kernel.do("%load_ext jupyter_dsh_market\n%dsh allow Python")
        kernel.do("%%dsh\nGo")
        assert model.results()[-1].strip() == "aa bb project only b"
        assert "ModuleNotFoundError" in kernel.run("import scripts.tool").error
    assert not list(root.rglob("__pycache__"))
