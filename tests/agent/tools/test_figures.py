"""Interactive figures, in the forms that Plotly 7, Altair 6 and Bokeh 3 display them."""

import json
from array import array
from base64 import b64encode

import pytest

from tests.support.internals.notebook import summarise_figure

FALLING = b64encode(array("d", range(99, -1, -1)).tobytes()).decode()
SUMMARY = (
    "100 values, min 0, max 99, mean 49.5; evenly sampled: 99, 88, 77, 66, 55, 44, 33, 22, 11, 0"
)
TRACES = [{"type": "bar", "y": {"dtype": "f8", "bdata": FALLING}}]
LAYOUT = {"title": {"text": "Sales"}, "template": {"layout": {"unused": 1}}}
CHART = {
    "title": "Sales",
    "encoding": {"y": {"field": "amount"}},
    "datasets": {"a": [{"amount": 99 - n, "unused": 1} for n in range(100)]},
}
COLUMN = {"type": "ndarray", "array": {"type": "bytes", "data": FALLING}, "dtype": "float64"}
DOCUMENT = {
    "roots": [
        {"type": "object", "name": "Title", "attributes": {"text": "Sales"}},
        {
            "type": "object",
            "name": "ColumnDataSource",
            "attributes": {"data": {"entries": [["y", COLUMN]]}},
        },
    ]
}


@pytest.mark.parametrize(
    "data",
    [
        {"application/vnd.plotly.v1+json": {"data": TRACES, "layout": LAYOUT}},
        {"text/html": f'Plotly.newPlot( "a-1", {json.dumps(TRACES)}, {json.dumps(LAYOUT)}, {{}})'},
        {"application/vnd.vegalite.v6+json": CHART},
        {"text/html": f"vegaEmbed(div, spec); }})({json.dumps(CHART)}, {{}});"},
        {"application/javascript": f"const docs_json = {json.dumps(DOCUMENT)};"},
    ],
)
def test_a_figure_is_told_as_its_titles_and_values(data):
    text = summarise_figure(data)
    assert "Sales" in text
    assert SUMMARY in text
    assert "unused" not in text


def test_a_figure_that_cannot_be_read_says_so():
    assert "could not be read" in summarise_figure({"application/vnd.plotly.v1+json": {"data": 3}})
