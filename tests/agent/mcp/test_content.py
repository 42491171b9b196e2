import json

import pytest

from tests.support.internals.agent import tool_result

ROWS = {"rows": [{"id": 1, "name": "Ada"}, {"id": 2, "name": "Bo"}]}


def told(texts, data):
    blocks = [{"type": "text", "text": text} for text in texts]
    return tool_result({"content": blocks, "structuredContent": data}).text


@pytest.mark.parametrize(
    ("texts", "data"),
    [
        (["Found 2 rows."], ROWS),
        (["A long account of the search. " * 50], {"id": 7}),
        (['{"status": "ok"}'], ROWS),
        (["n\n1\n(1 of 3 rows)"], {"n": [1, 2, 1]}),
        (["Found 3 rows."], {"id": 3}),
        ([], {"result": []}),
    ],
)
def test_the_model_gets_structured_content_that_the_text_does_not_hold(texts, data):
    assert told(texts, data) == "\n".join([*texts, json.dumps(data)])


@pytest.mark.parametrize(
    ("texts", "data"),
    [
        (["Found 2 rows.", json.dumps(ROWS, indent=2)], ROWS),
        (["id,name\n1,Ada\n2,Bo"], {"id": [1, 2], "name": ["Ada", "Bo"]}),
        (["5"], {"result": 5}),
        (["5"], {"result": "5"}),
        (["A file's text"], {"content": "A file's text"}),
        (list(map(json.dumps, ROWS["rows"])), {"result": ROWS["rows"]}),
    ],
)
def test_it_does_not_get_it_twice(texts, data):
    assert told(texts, data) == "\n".join(texts)
