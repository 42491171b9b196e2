import sys
import textwrap

import pytest

from jupyter_dsh_market import Market, Session
from tests.support.repositories import write_tree


@pytest.fixture
def pip(tmp_path, monkeypatch):
    """Leaves what pip would: a module, and metadata that names its entry points."""
    site = write_tree(tmp_path / "site-packages", {})
    monkeypatch.syspath_prepend(site)
    modules = []

    def pip(module, source, into=site):
        points = f"[jupyter_dsh_market.plugins]\n{module} = {module}:apply"
        files = {
            f"{module}.py": textwrap.dedent(source),
            f"{module}-1.dist-info/METADATA": f"Name: {module}\nVersion: 1\n",
            f"{module}-1.dist-info/entry_points.txt": points,
        }
        write_tree(into, files)
        modules.append(module)

    yield pip
    for module in modules:
        sys.modules.pop(module, None)


def ask(session, model):
    model.script("Done")
    return session.ask("Go")


def test_a_broken_plugin_costs_one_warning_and_adds_nothing(pip, session, model):
    pip("broken", "def apply(ctx):\n    ctx.context(str.upper)\n    ctx.hook('PreTool')")
    pip("sound", "def apply(ctx):\n    ctx.hook('SessionStart')(lambda event: 'MARK')")
    ask(session, model)
    ask(session, model)
    [notice] = session.frontend.notices
    assert "broken did not load" in notice
    assert "Did you mean PreToolUse" in notice
    assert "MARK" in model.sent()
    assert "GO" not in model.sent()


def test_functions_that_raise_or_hang_cost_a_warning_each(pip, session, model):
    source = """
        import threading
        released = threading.Event()

        def apply(ctx):
            ctx.hook("UserPromptSubmit", timeout=0.1)(lambda event: released.wait())
            ctx.context(lambda prompt: 1 / 0)

            @ctx.hook("Stop")
            async def leave(event):
                raise SystemExit(3)
    """
    pip("unruly", source)
    try:
        assert ask(session, model).text == "Done"
    finally:
        sys.modules["unruly"].released.set()
    hung, raised, left = session.frontend.notices
    assert "stopped after 0.1 s" in hung
    assert "ZeroDivisionError" in raised
    assert "SystemExit" in left


def test_a_disabled_plugin_is_not_imported(pip, model, home):
    pip("unwanted", "def apply(ctx): pass")
    settings = {"PythonPluginSettings": {"disabled": ["unwanted"]}}
    write_tree(home, {".jupyter/jupyter_dsh_config.json": settings})
    with Session(market=Market()) as session:
        ask(session, model)
    assert "unwanted" not in sys.modules


@pytest.mark.parametrize("entry", ["", "src"])
def test_a_package_that_only_lies_in_the_project_is_not_loaded(
    pip, session, model, project, monkeypatch, entry
):
    monkeypatch.setattr(sys, "path", [entry, *sys.path])
    pip("cloned", "def apply(ctx): pass", into=project / entry)
    ask(session, model)
    assert "cloned" not in sys.modules


@pytest.mark.parametrize("editable", [True, False])
def test_only_an_editable_install_has_its_module_in_the_project(
    pip, session, model, project, tmp_path, monkeypatch, editable
):
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    pip("twin", "def apply(ctx): pass")
    origin = {"url": project.as_uri(), "dir_info": {"editable": editable}}
    write_tree(tmp_path, {"site-packages/twin-1.dist-info/direct_url.json": origin})
    write_tree(project, {"twin.py": "def apply(ctx): pass"})
    ask(session, model)
    assert ("twin" in sys.modules) == editable
    assert ("hides the module" in str(session.frontend.notices)) != editable
