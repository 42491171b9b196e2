"""`freeze`, on notebooks that a real kernel has run."""

import shutil
from pathlib import Path

import nbformat
import pytest
from markdown_it import MarkdownIt

from tests.support.mcp_stdio import Sample, declare
from tests.support.model import call


def run_and_save(kernel, *sources, outputs=True):
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    for cell in cells:
        run = kernel.do(cell.source, by="notebook")
        for output in run.outputs if outputs else ():
            kind = "stream" if "text" in output else "display_data"
            cell.outputs.append(nbformat.v4.new_output(kind, **output))
    nbformat.write(nbformat.v4.new_notebook(cells=cells), "a.ipynb")


def frozen_cells(kind, path="b.ipynb"):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    return [cell for cell in notebook.cells if cell.cell_type == kind]


@pytest.mark.parametrize("source", ["outputs", "recording"])
def test_a_frozen_notebook_does_the_work_on_new_data(kernel, model, project, tmp_path, source):
    plugin = tmp_path / "kit"
    (plugin / ".claude-plugin").mkdir(parents=True)
    (plugin / ".claude-plugin/plugin.json").write_text('{"name": "kit"}')
    (plugin / "skills/job/scripts").mkdir(parents=True)
    (plugin / "skills/job/SKILL.md").write_text("---\ndescription: Doubles.\n---\nUse scripts.")
    (plugin / "skills/job/scripts/doubling.py").write_text("def double(x):\n    return 2 * x\n")
    kernel.do(f"%dsh install {plugin}")
    Path("n.txt").write_text("3")
    Path("log.txt").write_bytes(b"one\r\ntwo\r\n")
    model.script(
        call("Skill", skill="kit:job"),
        call("Python", code=f"\nn = int(open('{project}/n.txt').read())\n%pwd\nn.no\nlost = 1"),
        call("Python", code="seen = []\nfor k in (n, 0):\n    seen.append(12 // k)\nlost = 2"),
        call("Python", code="lost = 3\nreturn"),
        call("Python", code="from doubling import double\ntwice = double(n)\nprint(twice)"),
        call("Write", file_path="out/it's.txt", content='"""\n%dsh {n} \\n'),
        call("Read", file_path="log.txt"),
        call("Edit", file_path="log.txt", old_string="one\ntwo", new_string="one\ntwo\nthree"),
        call("Bash", command=f"cd {project} && cp {project}/n.txt copy.txt; exit 3"),
        "It is **six**.",
    )
    setup = "%dsh session s\n%dsh allow Python Bash Write Edit\nscale = 1"
    run_and_save(kernel, setup, "%%dsh\nDouble it.", outputs=source == "outputs")
    new = tmp_path / "new folder"
    new.mkdir()
    assert not kernel.do(f"%dsh freeze a.ipynb -o '{new}/b.ipynb' --json").json["warnings"]

    shutil.rmtree(plugin)
    (new / "n.txt").write_text("4")
    (new / "log.txt").write_bytes(b"one\r\ntwo\r\n")
    cells = frozen_cells("code", new / "b.ipynb")
    kernel.do(f"%reset -f\n__import__('os').chdir({str(new)!r})")
    kernel.do("import sys; path = sys.path[:]")
    for cell in cells * 2:
        kernel.do(cell.source)
    kernel.do("sys.path[:] = path; del sys.modules['doubling']")
    assert kernel.value("[scale, n, seen, twice, 'lost' in dir()]") == [1, 4, [3], 8, False]
    assert (new / "out/it's.txt").read_text() == '"""\n%dsh {n} \\n'
    assert (new / "log.txt").read_bytes() == b"one\r\ntwo\r\nthree\r\n"
    assert (new / "copy.txt").read_text() == "4"
    assert cells[0].source == "scale = 1"
    prompt, answer = (cell.source for cell in frozen_cells("markdown", new / "b.ipynb"))
    assert ("Double it." in prompt, answer) == (True, "It is **six**.")
    printed = "".join(output.text for cell in cells for output in cell.outputs)
    assert printed == ("6\n" if source == "outputs" else "")


def test_text_stays_text_and_a_mask_does_not_run(kernel, model):
    answer = (
        "<script>alert(1)</script>\n\n![x](http://localhost/x.png) `<b>` $a<b$\n\n```\n<i>\n```"
    )
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    model.script(call("Python", code=f"key = '{token}'"), answer, "[x](javascript:alert(1))")
    run_and_save(kernel, "%dsh allow Python", "%%dsh\n<img src=x>\nGo.", "%%dsh\nMore.")
    assert "secret was masked" in kernel.do("%dsh freeze a.ipynb -o b.ipynb").text

    assert token not in Path("b.ipynb").read_text()
    parser = MarkdownIt()
    parser.validateLink = lambda url: True
    html = "".join(parser.render(cell.source) for cell in frozen_cells("markdown"))
    assert not [tag for tag in ("<script", "<img", 'href="javascript') if tag in html]
    assert "<code>&lt;b&gt;</code>" in html
    assert "<pre><code>&lt;i&gt;" in html
    [cell] = frozen_cells("code")
    kernel.do("globals().pop('key', None);")
    assert "A secret was masked" in kernel.run(cell.source).error
    assert not kernel.value("'key' in dir()")


def test_no_notebook_is_overwritten_and_an_edited_prompt_is_refused(kernel, model):
    model.script("Yes.")
    run_and_save(kernel, "%%dsh\nIs it so?")
    before = Path("a.ipynb").read_text()
    Path("link.ipynb").symlink_to("a.ipynb")
    Path("mine.ipynb").write_text("mine")
    assert "onto itself" in kernel.run("%dsh freeze a.ipynb -o link.ipynb --force").error
    assert "exists already" in kernel.run("%dsh freeze a.ipynb -o mine.ipynb").error
    assert (Path("a.ipynb").read_text(), Path("mine.ipynb").read_text()) == (before, "mine")

    Path("a.ipynb").write_text(before.replace("Is it so?", "Is it not?"))
    assert "cell 1 has no saved" in kernel.run("%dsh freeze a.ipynb -o b.ipynb").error
    assert not Path("b.ipynb").exists()


def test_each_cell_that_still_needs_a_model_or_this_package_is_named(kernel, model):
    model.script("One.", "Two.")
    run_and_save(
        kernel,
        "class Study:\n    ask = int\ntrial = Study.ask()",
        "from jupyter_dsh_market import current_session\ns = current_session()",
        "turn = s.ask('Count.')",
        "rows = s.ask_many(['Count on.'])",
        "spent = %dsh cost",
    )
    warnings = kernel.do("%dsh freeze a.ipynb -o b.ipynb --json").json["warnings"]
    assert [each.partition(",")[0] for each in warnings] == [
        "Cell 2: Its code uses jupyter_dsh_market",
        "Cell 3: It calls `ask`",
        "Cell 4: It calls `ask_many`",
        "Cell 5: Its code uses jupyter_dsh_market",
    ]


def test_an_mcp_step_becomes_a_note_with_a_call_that_works(kernel, model, tmp_path):
    declare(sample=Sample(tmp_path / "journal")())
    model.script(call("mcp__sample__echo", words="it's ``` here"), "Done.")
    run_and_save(kernel, "%dsh allow mcp__sample__echo", "%%dsh\nEcho.")
    assert "called an MCP tool" in kernel.do("%dsh freeze a.ipynb -o b.ipynb").text

    assert not frozen_cells("code")
    note = MarkdownIt().parse(frozen_cells("markdown")[1].source)
    assert "it's ``` here" in kernel.do(note[-1].content).text
