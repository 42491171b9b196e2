from pathlib import Path

from jupyter_dsh_market import Market
from tests.docs.pages import PAGES, examples, filled
from tests.support.model import call
from tests.support.repositories import git, write_tree


def save(path, example):
    """Where the page says to."""
    assert f"`{path}`:" in PAGES["writing-plugins.md"].read_text("utf-8")
    write_tree(Path.cwd(), {Path(path).expanduser(): example})


def test_a_cell_makes_a_tool(kernel, model):
    [cell] = examples("writing-plugins.md#a-tool-in-one-cell")
    kernel.do(cell)
    model.script(call("greet", name="Ada"), "Done.")
    kernel.do("%%dsh\nGreet Ada")
    kernel.do(
        "from jupyter_dsh_market.agent.tools.python_functions import registry\n"
        "registry._registered.clear()"
    )
    assert model.results() == ["Hello, Ada!"]


def test_a_package_adds_a_tool_a_hook_and_context(kernel, model, sh, tmp_path):
    metadata, module, settings = examples("writing-plugins.md#the-same-tool-as-a-package")
    save("dsh-greet/pyproject.toml", metadata)
    save("dsh-greet/dsh_greet/__init__.py", module)
    save("~/.jupyter/jupyter_dsh_config.py", settings)
    site = str(write_tree(tmp_path / "site-packages", {}))
    kernel.do(f"import sys; sys.path.append({site!r})")
    model.script("Before.", [call("greet", name="Ada"), call("greet", name=" ")], "Done.", "After.")
    kernel.do("%%dsh\nGo")
    assert "greet" not in model.tools()

    sh(f"python -m pip install --no-index --no-build-isolation --target '{site}' ./dsh-greet")
    kernel.do("%%dsh\nGreet them")
    kernel.do("%%dsh\nGo on")
    kernel.do(f"sys.path.remove({site!r})")
    greeting, refusal = model.results()
    assert greeting == "Welcome, Ada!"
    assert "Ask for a name first." in refusal
    assert model.sent().count("Greet newcomers") == 1


def test_a_plugin_is_checked_installed_and_published(kernel, model, sh, project, hosts):
    new, skill, script, install = examples("writing-plugins.md#a-marketplace-plugin")
    [publish] = examples("writing-plugins.md#publishing")
    [validate] = examples("compatibility.md#checking-a-plugin")
    sh(new)
    save("greeter/skills/greeter/SKILL.md", skill)
    save("greeter/skills/greeter/greet.py", script)
    sh(filled(validate, {"PATH": "greeter"}) + install + publish)
    model.script("Done.", "Done.")
    kernel.do("%%dsh\n/greeter Ada")
    assert "Pass on this greeting: Hello, Ada!" in model.sent()

    Market().remove_source("greeter")
    git(project, "clone", "--bare", "greeter", str(hosts / "github.com/OWNER/REPO.git"))
    kernel.do("%dsh source add OWNER/REPO\n%dsh install greeter --trust")
    kernel.do("%%dsh\n/greeter Grace")
    assert "Hello, Grace!" in model.sent()
