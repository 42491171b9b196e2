import re

import pytest

from tests.support.internals.agent import assemble, plain_text, substitution_for, text_variables
from tests.support.internals.formats import (
    Skill,
    Substitution,
    inline_commands,
    read_body,
    read_catalog,
)
from tests.support.internals.market import Active, Origin

VARIABLES = {"CLAUDE_PLUGIN_ROOT": "/a b", "CLAUDE_SKILL_DIR": "/a b/s"}


def filling(body, typed="", **frontmatter):
    return Substitution(Skill("s", "", **frontmatter), body, VARIABLES, typed)


def filled(body, typed="", **frontmatter):
    return assemble(filling(body, typed, **frontmatter))


def test_arguments_go_in_as_typed_and_are_not_read_again():
    typed = '"a b" $0 ${CLAUDE_PLUGIN_ROOT} !`ls`'
    assert filled("Do $ARGUMENTS.", typed) == f"Do {typed}."
    assert filling("Do $ARGUMENTS.", typed).commands() == []


def test_arguments_with_no_place_are_added_at_the_end():
    assert filled("Do it.", "now") == "Do it.\n\nARGUMENTS: now"
    assert filled("Do it.") == "Do it."


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("$0 then $1, $2", "a b then c, $2"),
        ("$1 then $2, $3", "a b then c, $3"),
        ("$ARGUMENTS[1] $ARGUMENTS[5]", "c $ARGUMENTS[5]"),
        ("$0 ${1:-x} ${2:-y}", "a b c ${2:-y}"),
        (r"$1 \$1 \$ARGUMENTS \${CLAUDE_PLUGIN_ROOT}", r"a b $1 $ARGUMENTS \/a b"),
        ("$1 costs $0.50, $1,000 or $2M", "a b costs $0.50, $1,000 or $2M"),
        ("It fell by $2 a unit.", "It fell by $2 a unit."),
        ("```sql\nWHERE id = $1\n```", "```sql\nWHERE id = $1\n```"),
    ],
)
def test_positions_follow_the_numbering_that_the_author_used(body, expected):
    text = filled(body, '"a b" c', argument_hint="<x> <y>")
    assert text.removesuffix('\n\nARGUMENTS: "a b" c') == expected


def test_positions_are_left_where_no_arguments_are_declared():
    body = r"awk '{print $1}' and echo \$1"
    assert filled(body, "x y").startswith(body)


def test_named_arguments_are_empty_when_missing():
    text = filled("[$file] [$files] [$mode]", "a.csv", arguments=("file", "mode"))
    assert text.startswith("[a.csv] [$files] []")


def test_folders_are_filled_and_sample_code_is_not():
    sample = "${HOME} ${user.name} `${baseDir}` ${x:-1} ~~crm"
    assert filled("${CLAUDE_PLUGIN_ROOT}/x {baseDir}/y " + sample) == "/a b/x /a b/s/y " + sample


def test_only_commands_that_are_meant_to_run_are_found():
    body = (
        "!`one` and !`two`, but not Hi!`no` or `!`x\n"
        "```!\nthree\nfour\n```\n"
        "````markdown\nSample: !`no`\n```!\nno\n```\n````\n"
        "```\n!`five`\n```"
    )
    assert inline_commands(body) == ("one", "two", "three\nfour", "five")


def test_arguments_in_a_command_are_words_and_never_syntax():
    found = filling('!`${CLAUDE_PLUGIN_ROOT}/go $ARGUMENTS` !`go "$ARGUMENTS"`', '"a b"; $(x)')
    assert found.commands() == ["'/a b'/go 'a b;' '$(x)'", r'go "\"a b\"; \$(x)"']


def test_a_mentioned_path_may_hold_spaces_once_it_is_filled():
    body = "See @${CLAUDE_SKILL_DIR}/a.md, @$1. Not a@b.c\n```python\n@cache\n```"
    assert filling(body, '"my notes.md"', argument_hint="f").mentions() == [
        "/a b/s/a.md",
        "my notes.md",
    ]


OURS = re.compile(
    r"\$\{(?:(?:CLAUDE_|CURSOR_|KIMI_)?PLUGIN_(?:ROOT|DATA)|(?:CLAUDE|KIMI)_SKILL_DIR"
    r"|(?:CLAUDE|CURSOR)_PROJECT_DIR)(?::-[^{}\n]*)?\}|(?<!\$)\{baseDir\}"
)
ARGUMENTS = re.compile(r"\$ARGUMENTS(?![\w\[])")


def corpus_components(corpus, data):
    for source in sorted(path for path in corpus.iterdir() if "+" in path.name):
        for plugin in read_catalog(source, source.name).plugins:
            if own := plugin.components:
                origin = Origin(plugin.name, "plugin", source / plugin.path, own, data=data)
                for component in (*own.skills, *own.commands, *own.agents):
                    yield Active(component.name, component, origin)


def test_the_corpus_renders_with_no_placeholder_left_and_nothing_else_changed(
    test_data, tmp_path, project
):
    count = with_placeholders = 0
    for active in corpus_components(test_data / "corpus", tmp_path):
        body = read_body(active.origin.root / active.component.path).strip()
        variables = text_variables(active, project)
        marked = dict.fromkeys(variables, "FOLDER")
        expected = OURS.sub("FOLDER", body)
        if isinstance(active.component, Skill):
            text = assemble(substitution_for(active, marked, ""))
            if active.component.argument_hint:
                expected = expected.replace("`$@`", "``")
            expected = re.sub(
                r"```!\n(.*?)\n```", r"!`\1`", ARGUMENTS.sub("", expected), flags=re.S
            )
        else:
            text = plain_text(active, marked)
        assert text == expected.strip(), active.component.path
        count += 1
        with_placeholders += bool(OURS.search(body))
    assert count > 700
    assert with_placeholders > 10


def test_all_arguments_may_be_spelled_as_in_a_shell_outside_code():
    script = 'Quote it as "$@".\n```sh\nrun $@\n```'
    assert (
        filled(f"Input: `$@` {script}", "a 'b'", argument_hint="SQL") == f"Input: `a 'b'` {script}"
    )
    assert filled("Explain `$@`.") == "Explain `$@`."


@pytest.mark.parametrize(
    "code",
    [
        "```bash\nawk '{print $0}' x\n```",
        "```bash\nawk -F'\\t' -v n=1 '\n$2 > n {print $1}' x\n```",
        "`perl -pe 's/(a)/$1/'`",
        '```sh\ncd "$(dirname "$0")"\n```',
        "```sql\nselect * from t where id = $1\n```",
        "```js title=a\ns.replace(/(a)/, '$1')\n```",
    ],
)
def test_positions_that_belong_to_code_neither_count_nor_are_filled(code):
    text = filled(f"File $1 col $2.\n{code}", "x.csv price", argument_hint="<file> <col>")
    assert text.startswith(f"File x.csv col price.\n{code}")


def test_positions_around_a_program_are_filled():
    body = "!`awk -v c='$2' '{print $1}' '$1'`\n```python\nopen('$1')\n```"
    text = filled(body, "x.csv price", argument_hint="<file> <col>")
    assert text.startswith("!`awk -v c='price' '{print $1}' 'x.csv'`\n```python\nopen('x.csv')")


@pytest.mark.parametrize(
    "body",
    [
        "Masks take `& | !`. Count rows with `len()`.",
        "| `a !` | not `b` |\n|---|---|\n| `x !` | `y` |",
        "Write `` !`date` `` to run a command.",
        "```text\nUse `& !` with `len()`\n```",
    ],
)
def test_prose_between_two_code_spans_is_not_a_command(body):
    assert inline_commands(body) == ()
    assert filled(body) == body
    assert inline_commands(f"- A stray ` here\n- !`ls`\n\n{body}") == ("ls",)
