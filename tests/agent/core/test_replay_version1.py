"""Recordings that release 0.1.0 made with a scripted model. They are in `recordings/`."""

import base64
import io
import json
import shutil
from pathlib import Path

import jsonschema
import nbformat
import pytest
from nbformat import v4
from PIL import Image

from jupyter_dsh_market import DshError, Session
from tests.agent.core.test_replay import SCHEMA
from tests.support.frontend import Recorder
from tests.support.internals.agent import Recording
from tests.support.repositories import write_tree


@pytest.fixture(autouse=True)
def _recordings(project):
    shutil.copytree(Path(__file__).with_name("recordings"), project / ".dsh/sessions")
    Path("data.csv").write_text("n\n1\n2\n")


def replay(*prompts, name="version1"):
    with Session(frontend=Recorder("once")) as session:
        session.record(name, "replay")
        return [session.ask(prompt).text for prompt in prompts], session.frontend.notices


@pytest.mark.parametrize("name", ["version1", "analysis", "excerpts"])
def test_they_open_whole_and_fit_the_schema(project, name):
    recording = Recording(project, name)
    lines = [json.loads(line) for line in recording.path.read_text("utf-8").splitlines()]
    takes = [line for line in lines if "threads" in line]

    chain = []
    for take in takes:
        chain += recording.following([each.id for each in chain], take["prompt"])[:1]
    assert [json.loads(line) for line in recording.lines(chain)] == takes
    for line in lines:
        jsonschema.validate(line, SCHEMA)


def test_they_replay_again_and_again_and_say_what_they_cannot_check():
    for _ in range(2):
        answers, notices = replay("Count @data.csv", "Write it up")
        assert answers == ["There are 2 rows.", "Written."]
        assert Path("report.md").read_text() == "Final\n"
        assert "a recording of version 1 does not hold" in notices[-1]


def test_a_run_that_went_on_from_earlier_turns_needs_no_continue():
    assert replay("Thanks")[0] == ["You are welcome."]


def test_changed_data_is_still_noticed():
    Path("data.csv").write_text("n\n1\n3\n")
    with pytest.raises(DshError, match=r"@data\.csv has changed"):
        replay("Count @data.csv")


def test_notes_on_what_a_listing_or_page_leaves_out_are_no_change():
    write_tree(Path.cwd(), {f"parts/{number:03}": "" for number in range(201)})
    Image.new("RGB", (1, 1)).save(png := io.BytesIO(), "PNG")
    plot = v4.new_output("display_data", {"image/png": base64.b64encode(png.getvalue()).decode()})
    cell = v4.new_code_cell("a = 1\nb = 2", id="plots", outputs=[plot] * 9)
    nbformat.write(v4.new_notebook(cells=[cell]), "plots.ipynb")
    assert replay("Look at @parts and the plots", name="excerpts")[0] == ["Nine plots."]
