import json

import pytest

from tests.support.internals.commands import compact_json


@pytest.mark.parametrize("value", ["plain", "é—表格 😀", "\x9b31m\u202e", "\ud800", 10**30, None])
def test_compact_json_is_what_the_standard_library_writes(value):
    data = [{"key": value, "list": [1.5, True]}]
    assert compact_json(data) == json.dumps(data, separators=(",", ":"))
