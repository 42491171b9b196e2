"""`session.mcp["server"].tool(**arguments)`."""

import inspect

import pandas as pd
import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.agent import python_value
from tests.support.mcp_stdio import declare


@pytest.fixture
def server(session, sample):
    declare(sample=sample())
    return session.mcp["sample"]


def test_a_table_goes_straight_into_pandas(server):
    frame = pd.DataFrame(server.rows())

    assert frame.shape == (21, 2)
    assert frame.sales.isna().sum() == 1


def test_text_stays_text_unless_it_is_a_json_object_or_array(server):
    assert server.echo(words="007") == "007"
    assert server.echo(words="[draft] 销售") == "[draft] 销售"
    assert server["echo"](words='{"a": [1]}') == {"a": [1]}


def test_arguments_may_be_keywords_or_come_from_a_frame(server):
    given = server.arguments(from_=pd.Timestamp("2027-01-02"), row_ids=pd.Series([3, 4]))

    assert given == {"from": "2027-01-02T00:00:00", "row-ids": [3, 4]}
    rows = [pd.Series([3, None], dtype="Int64"), pd.NaT, {pd.Timestamp("2027"): 1}]
    assert server.arguments(row_ids=rows) == {
        "row-ids": [[3, None], None, {"2027-01-01T00:00:00": 1}]
    }


def test_tools_complete_and_describe_themselves(session, server):
    assert [name for name in dir(server) if name.startswith("ec")] == ["echo"]
    assert "Say it back." in server.echo.__doc__
    assert "words: What to say." in server.echo.__doc__
    assert list(inspect.signature(server.arguments).parameters) == ["from_", "row_ids"]
    assert session.mcp._ipython_key_completions_() == ["sample"]


def test_mistakes_are_named_and_reach_no_server(session, server, sample):
    with pytest.raises(DshError, match="Did you mean sample"):
        session.mcp["sampel"]
    with pytest.raises(AttributeError, match="Did you mean echo"):
        server.ecko()
    with pytest.raises(DshError, match="words: 3 is not of type"):
        server.echo(words=3)
    with pytest.raises(DshError, match="A DataFrame cannot be sent"):
        server.arguments(row_ids=pd.DataFrame())
    assert not any(event.startswith("tools/call") for event in sample.events)


def test_a_tool_that_fails_raises(server):
    with pytest.raises(DshError, match="refuse failed: No such table"):
        server.refuse()


def test_an_image_is_bytes_that_a_notebook_shows():
    blocks = [{"type": "text", "text": "A plot"}, {"data": "iVBORw==", "mimeType": "image/png"}]
    caption, image = python_value({"content": blocks})

    assert (caption, image) == ("A plot", b"\x89PNG")
    assert image._repr_mimebundle_() == {"image/png": "iVBORw=="}
