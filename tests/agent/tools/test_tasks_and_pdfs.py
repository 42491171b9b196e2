import matplotlib.backends.backend_pdf as backend
from matplotlib.figure import Figure

from tests.support.model import call


def test_tasks_last_from_turn_to_turn_and_follow_undo_and_compaction(agent, model):
    def ask(*calls):
        model.script(*calls, "Done")
        return [step.result for step in agent.session.ask("Go on").steps]

    ask(
        call("TaskCreate", subject="Load", description="From the CSV"),
        call("TaskCreate", subject="Plot"),
        call("TaskUpdate", taskId="1", addBlocks=["2"], owner="me"),
    )
    _, listed, missing = ask(
        call("TaskUpdate", taskId="1", status="completed"),
        call("TaskList"),
        call("TaskGet", taskId="3"),
    )
    assert listed.text == "#1 [x] Load (me)\n#2 [ ] Plot"
    assert missing.is_error
    agent.session.undo()
    listed, first = ask(call("TaskList"), call("TaskGet", taskId="1"))
    assert listed.text == "#1 [ ] Load (me)\n#2 [ ] Plot, blocked by #1"
    assert first.text.endswith("From the CSV")
    for _ in range(2):
        model.script("A summary.")
        agent.session.compact()
        ask()
    assert ask(call("TaskList"))[0].text == listed.text


def test_read_gives_the_text_of_a_pdfs_pages(agent, project):
    with backend.PdfPages(project / "Report.PDF") as pdf:
        for text in ("Revenue", "", "Costs"):
            figure = Figure()
            figure.text(0.5, 0.5, text)
            pdf.savefig(figure)
    whole = agent.call("Read", file_path="Report.PDF").text
    assert all(part in whole for part in ("[page 1 of 3]", "Revenue", "has no text", "Costs"))
    assert (
        agent.call("Read", file_path="Report.PDF", pages="3").text == "1\t[page 3 of 3]\n2\tCosts"
    )
    assert "Its pages are 1-3" in agent.call("Read", file_path="Report.PDF", pages="4-9").text
    (project / "broken.pdf").write_text("not a PDF")
    assert "cannot be read as a PDF" in agent.call("Read", file_path="broken.pdf").text
