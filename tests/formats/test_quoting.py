import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.internals.formats import (
    join_words,
    quote_after,
    quote_for_powershell,
    split_words,
)

AWKWARD = "a b'c\"d $(echo no) `echo no` \\n $HOME; * # \\"
PLACES = [
    "printf %s §",
    'printf %s "§"',
    "printf %s '§'",
    """: "it's" 'a "' \\" && printf %s §""",
    "# don't\nprintf %s §",
    'printf %s "$(printf %s §)"',
    'printf %s "$(printf %s "§")"',
    'x=`printf %s §`; printf %s "$x"',
    "sh -c 'printf %s §'",
    'bash -ec "printf %s §"',
    'bash -c "printf %s \\"§\\""',
    'eval "printf %s §"',
    "cat <<END\n§\nEND",
    "cat <<'END'\n§\nEND",
    "cat >/dev/null <<END\nit's\nEND\nprintf %s §",
]


def printed(template, value):
    before, after = template.split("§")
    line = before + quote_after(before, value) + after
    return subprocess.run(["bash", "-c", line], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("template", PLACES)
@pytest.mark.parametrize("value", [AWKWARD, r"C:\Users\a b\p"])
def test_a_value_reaches_the_program_whole_wherever_it_stands(template, value):
    assert printed(template, value).removesuffix("\n") == value


@settings(max_examples=40)
@given(st.sampled_from(PLACES), st.text("a '\"\\$`();&|#!*\n", min_size=1))
def test_no_value_becomes_syntax(template, value):
    assert printed(template, value).rstrip("\n") == value.rstrip("\n")


def test_a_value_cannot_end_a_here_document():
    assert "echo out" in printed("cat <<'END'\n§\nEND", "END\necho out")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a  b", ["a", "b"]),
        ("\"a b\" 'c d' ''", ["a b", "c d", ""]),
        ("don't say it's done", ["don't", "say", "it's", "done"]),
        (r'--to="a b" C:\data\x.csv', ["--to=a b", r"C:\data\x.csv"]),
        (r'"say \"hi\""', ['say "hi"']),
    ],
)
def test_arguments_split_as_people_type_them(text, words):
    assert split_words(text) == words
    assert split_words(join_words(words)) == words


def test_powershell_has_its_own_escapes():
    assert quote_for_powershell("& ", r"C:\a b;c") == r"C:\a` b`;c"
    assert quote_for_powershell("& '", "it's $x") == "it''s $x"
