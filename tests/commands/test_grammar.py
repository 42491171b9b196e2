import shlex
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_dsh_market import DshError
from tests.support.internals.commands import (
    Bar,
    Code,
    Context,
    Table,
    Text,
    TextRenderer,
    as_json,
    complete,
    grammar,
    split,
    table,
)

COMMANDS = table.all_commands()
VOCABULARY = sorted({name for each in COMMANDS for name in each.options})
ODD_WORDS = ["--", "-", "-h", "--json", "--ref=", "", " ", "-1", "x@y", "a:b", "\0", "é" * 300]
odd_words = st.lists(st.sampled_from(VOCABULARY + ODD_WORDS) | st.text(max_size=6), max_size=4)


def bound(line):
    return grammar.parse(split(line), Context()).call.keywords


def test_every_command_is_reachable_and_has_help():
    for command in COMMANDS:
        assert table.find_command(command.name.split()) is command
        assert command.description
        assert all(argument.help for argument in command.arguments)
        report = grammar.execute([*command.name.split(), "--help"], Context())
        assert report.data[0]["name"] == command.name


def test_options_are_found_anywhere_before_a_double_dash():
    assert bound("source add --ref=v1 a/b") == bound("source add a/b --ref v1")
    assert ["a", "--project"] in bound("install --trust a -- --project").values()
    assert grammar.parse(["--json", "list"], Context()).as_json
    assert not grammar.parse(["search", "--", "--json"], Context()).as_json


def test_unknown_options_are_passed_on_only_by_commands_that_pass_words_on():
    assert bound("demo --port 9000 --no-browser")["arguments"] == ["--port", "9000", "--no-browser"]
    with pytest.raises(DshError, match="Did you mean --installed"):
        bound("list --instaled")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("serch x", "Did you mean search"),
        ("source ad x", "Did you mean source add"),
        ("source add", "needs SRC.\nUsage: jupyter dsh source add SRC"),
        ("source add x --ref", "--ref needs a value"),
        ("list --installed=no", "takes no value"),
        ("info a b", "did not expect 'b'"),
        ("bridge of", "Did you mean off"),
        ("code", "only in a notebook"),
        ("add source a/b", "Did you mean source add"),
        ("Which customers left?", "To ask the agent"),
    ],
)
def test_a_mistake_names_its_remedy(line, expected):
    with pytest.raises(DshError, match=expected):
        bound(line)


def test_a_group_alone_lists_its_commands():
    assert "source add" in [each["name"] for each in grammar.execute(["source"], Context()).data]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("""a 'b c' "d e" f\\ g ''""", ["a", "b c", "d e", "f g", ""]),
        ("$HOME {x} ~ * `id`", ["$HOME", "{x}", "~", "*", "`id`"]),
        ("lock   # what a colleague's sync restores", ["lock"]),
        ("add a/b#v1 '#1'", ["add", "a/b#v1", "#1"]),
        ("route why don't they buy", ["route", "why", "don't", "they", "buy"]),
    ],
)
def test_a_line_splits_as_in_a_shell_and_nothing_expands(line, words):
    assert split(line) == words


@given(st.lists(st.text()))
def test_quoted_words_come_back_unchanged(words):
    assert split(shlex.join(words)) == words


@settings(max_examples=400)
@given(st.sampled_from(COMMANDS), odd_words, st.text(max_size=12))
def test_any_line_parses_or_is_refused_cleanly(command, words, text):
    words = [*command.name.split(), *words]
    with suppress(DshError):
        assert callable(grammar.parse(words + split(text), Context()).call)
    assert all(word.startswith(text[:1]) for word in complete(words, text[:1], Context()))


LOCAL = "list search info install uninstall enable disable untrust rollback skill route help"


@settings(max_examples=200)
@given(st.sampled_from(LOCAL.split()), odd_words.filter(lambda words: "/" not in "".join(words)))
def test_commands_given_odd_words_report_or_fail_cleanly(name, words):
    with suppress(DshError):
        report = grammar.execute([name, *(word.replace(":", "") for word in words)], Context())
        assert "\x1b" not in TextRenderer().render(report.blocks) + as_json(report)


def test_a_plain_table_lines_up_wide_letters_and_wraps_its_last_column():
    wide = Table(["Name", "About"], [["数据", "one two three four five six seven"], ["ab", "x"]])
    assert TextRenderer(width=32).render([wide]).splitlines() == [
        "Name  About",
        "数据  one two three four five",
        "      six seven",
        "ab    x",
    ]


def test_a_narrow_table_loses_no_text_and_reads_no_markup():
    row = ["a-long-plugin-name", "[bold]:smile:", "one two three four five six"]
    lines = TextRenderer(width=28).render([Table([], [row])]).splitlines()
    assert max(map(len, lines)) <= 28
    assert sorted("".join(lines).replace(" ", "")) == sorted("".join(row).replace(" ", ""))


def test_other_peoples_text_carries_no_escapes_and_no_secrets(monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "a-secret-value")
    text = "\x1b]0;title\x07 \x9b2J \r \u202e a-secret-value"
    blocks = [Text(text), Code(text), Table([text], [[text]]), Bar([(text, 1)], text)]
    shown = TextRenderer().render(blocks)
    assert shown.replace("\n", "").isprintable()
    assert "a-secret-value" not in shown
    assert "\\u202e" in shown


def test_code_cannot_hide_behind_what_looks_like_a_password():
    code = "echo x://a:$(reboot)@b"
    assert TextRenderer().render([Code(code)]) == code
    assert (
        TextRenderer().render([Code("https://ada:hunter2@host")]) == "https://ada:[redacted]@host"
    )
