import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.internals.formats import expand, names

PIECES = ["$", "{", "}", "${", ":-", "A", "B", "${A}", "${B:-", "\\", " ", "\n"]
TEXT = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@pytest.mark.parametrize(
    ("text", "filled", "missing"),
    [
        ("${A}/x ${user_config.key}", "C:\\1/x k", ()),
        ("${B} ${B} $A ${1} ${A:0:2}", "${B} ${B} $A ${1} ${A:0:2}", ("B",)),
        ("${B:-a b} ${B:-} ${EMPTY:-d} ${EMPTY}", "a b  d ", ()),
        ("${B:-${A}/y} ${B:-${C}}", "C:\\1/y ${C}", ("C",)),
    ],
)
def test_placeholders_fill_as_in_a_shell(text, filled, missing):
    values = {"A": "C:\\1", "EMPTY": "", "user_config.key": "k"}
    assert expand(text, values, defaults=True) == (filled, missing)


def test_defaults_apply_only_when_asked_for():
    assert expand("${B:-x}", {}) == ("${B:-x}", ("B",))


@settings(max_examples=300)
@given(TEXT, TEXT)
def test_a_value_is_never_read_as_a_placeholder(value, other):
    assert expand("<${A}>", {"A": value, "B": other}, defaults=True) == (f"<{value}>", ())


@settings(max_examples=300)
@given(TEXT)
def test_names_lists_every_value_that_can_reach_the_text(text):
    unnamed = {name: "LEAK" for name in ("A", "B", "AB", "BA") if name not in names(text)}
    assert "LEAK" not in expand(text, unnamed, defaults=True)[0]
    assert expand(text, {})[0] == text
    assert expand(text, dict.fromkeys(names(text), "x"), defaults=True)[1] == ()


def test_a_megabyte_of_unclosed_placeholders_is_left_as_it_is():
    text = "${A:-" * 200_000
    assert expand(text, {"A": "x"}, defaults=True) == (text, ())
