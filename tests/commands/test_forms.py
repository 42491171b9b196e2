import pytest

from tests.support.internals.agent import Form
from tests.support.internals.commands import Field, Questions, TextRenderer

SIZES = {"examples": ["5", "10", "20"]}


def typed(schema, text):
    """The answer, and the choices as they were listed."""
    shown, lines = [], iter([text])
    questions = Questions(shown.extend, lambda *_: next(lines))
    answers = questions.ask(Form("Set up", "", {"properties": {"x": schema}}))
    return answers["x"], TextRenderer().render(shown[1:]).split()


@pytest.mark.parametrize(
    ("schema", "text", "answer"),
    [
        (SIZES, "3", "3"),
        (SIZES, "C", "20"),
        ({"examples": ["top 5", "top 10"]}, "2", "2"),
        ({"type": "integer", "examples": [5, 10]}, "2", 2),
        ({"type": "integer", "enum": [2, 1]}, "1", 1),
        ({"enum": ["north", "south"]}, "2", "south"),
        ({"enum": ["mb", "Mb", "MB"]}, "Mb", "Mb"),
        ({"type": "array", "items": {"enum": ["net, gross", "tax"]}}, "net, gross", ["net, gross"]),
        ({"type": "array", "items": {"type": "integer"}}, "1, 2", [1, 2]),
    ],
)
def test_what_is_typed_is_never_taken_for_another_choice(schema, text, answer):
    assert typed(schema, text)[0] == answer


def test_choices_are_lettered_where_numbers_would_mislead_unless_letters_would_too():
    assert typed(SIZES, "5")[1] == ["a.", "5", "b.", "10", "c.", "20"]
    assert typed({"enum": ["b", "2"]}, "b") == ("b", ["-", "b", "-", "2"])


@pytest.mark.parametrize(
    ("schema", "bad", "fault", "good"),
    [
        ({"format": "email"}, "ada", "not a valid email", "ada@example.org"),
        ({"format": "date"}, "2024-13-01", "not a valid date", "2024-12-01"),
        ({"minLength": 3}, "ab", "3 or more characters", "abc"),
        ({"maxLength": 2}, "abc", "2 or fewer characters", "ab"),
        ({"pattern": "^[a-z]+$"}, "A1", "has to match", "ab"),
        ({"type": "number", "maximum": 1}, "2", "at most 1", "0.5"),
        ({"type": "number"}, "inf", "must be a number", "1e3"),
        ({"type": "array", "minItems": 2}, "a", "2 or more items", "a, b"),
        ({"type": "array", "items": {"format": "email"}}, "a@b.c, d", "Each of x", "a@b.c"),
    ],
)
def test_an_answer_is_held_to_the_limits_of_its_field(schema, bad, fault, good):
    field = Field("x", schema, required=True)
    with pytest.raises(ValueError, match=fault):
        field.parse(bad)
    assert field.parse(good)


def test_a_limit_that_cannot_be_read_stops_no_answer():
    assert Field("x", {"pattern": r"\p{L}", "minLength": "two"}, required=True).parse("a") == "a"
