import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_dsh_market import DshError
from tests.support.internals.formats import parse_frontmatter, read_body, read_document

PIECES = [
    *"ab1 :#'\"\\\t\n-[]{},&*!|>%@`?~é\x85\x00",
    ": ",
    " #",
    "\nname: ",
    "\n  ",
    "---",
    "null",
]
TRICKY = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)


@pytest.mark.parametrize(
    ("source", "fields"),
    [
        (
            "name: x\ndescription: Profile data. Use when: a frame is new",
            {"name": "x", "description": "Profile data. Use when: a frame is new"},
        ),
        (
            "description: Use it.\n\nContext: a day\nuser: hi\nassistant: a: b\nmodel: opus",
            {
                "description": "Use it.\n\nContext: a day\nuser: hi\nassistant: a: b",
                "model": "opus",
            },
        ),
        (
            "argument-hint: [a] [b]\nshortcut: x\ndescription: >\n  one\n  two\ntools:\n\t- Read",
            {"argument-hint": "[a] [b]", "description": "one two\n", "tools": ["Read"]},
        ),
        (
            "globs: *.py, *.ipynb\nalwaysApply: false",
            {"globs": "*.py, *.ipynb", "alwaysApply": "false"},
        ),
        *(
            (
                f"description: Fit curves. Use when: data bends\n{rest}",
                {"description": "Fit curves. Use when: data bends"},
            )
            for rest in ("tool_type: python", "\nOwner: me\nx: y", "needs:\n  - scipy")
        ),
        ("description: >\n  Fit.\nowner: a: b", {"description": "Fit."}),
        ('description: "Say "hi" first"', {"description": 'Say "hi" first'}),
        ("description: !important note", {"description": "!important note"}),
        ("name:x\ndescription:{{summary}}", {"name": "x", "description": "{{summary}}"}),
    ],
)
def test_frontmatter_that_yaml_rejects_is_rescued_in_full(source, fields):
    assert parse_frontmatter(source) == (fields, False)


def test_scalars_and_bracketed_hints_stay_as_written():
    source = "name: no\nversion: 1.10\nday: 2026-13-45\nargument-hint: [file,  --n: 3]\nagent: ~"
    assert parse_frontmatter(source)[0] == {
        "name": "no",
        "version": "1.10",
        "day": "2026-13-45",
        "argument-hint": "[file,  --n: 3]",
        "agent": None,
    }


def test_aliases_and_merges_expand():
    fields, _ = parse_frontmatter("a: &a {x: [1]}\nb:\n  <<: *a\n  y: 2")
    assert fields["b"] == {"x": ["1"], "y": "2"}


@settings(max_examples=600)
@given(st.sampled_from(["a{}", '"{}"', "'{}'", "{}"]), TRICKY)
def test_any_text_parses_and_valid_yaml_means_what_yaml_says(form, text):
    source = f"license: {form.format(text)}"
    fields, is_yaml = parse_frontmatter(source)
    try:
        expected = yaml.load(source, yaml.CSafeLoader)["license"]
    except yaml.YAMLError:
        assert "license" in fields
        return
    if is_yaml and isinstance(expected, str | None):
        assert (fields["license"] or None) == (expected or None)


def bomb():
    lines = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 30)]
    return "\n".join(["k0: &k0 []", *lines])


@pytest.mark.parametrize(
    "source",
    [bomb(), "a: " + "[" * 500 + "]" * 500, "a:\n" + "- " * 30_000, "description: " + "é" * 33_000],
    ids=["alias bomb", "deep flow", "deep block", "long"],
)
def test_frontmatter_past_a_limit_is_refused_by_name(tmp_path, source):
    (tmp_path / "a.md").write_text(f"---\n{source}\n---\nBody", encoding="utf-8")
    with pytest.raises(DshError, match=r"a\.md: .* limit of 64 kB"):
        read_document(tmp_path / "a.md")


@pytest.mark.parametrize(
    ("text", "fields", "body"),
    [
        ("\ufeff---\r\nName: a\r\n---\r\n\r\nBody\r\n", {"Name": "a", "name": "a"}, "Body\n"),
        ("\n--- \nname: a\n---  \nOne\n---\nTwo", {"name": "a"}, "One\n---\nTwo"),
        ("---\n---\nBody", {}, "Body"),
        ("---\nname: a\n---", {"name": "a"}, ""),
        ("# Title\n---\nname: a\n---\n", {}, "# Title\n---\nname: a\n---\n"),
    ],
)
def test_a_file_splits_into_frontmatter_and_body(tmp_path, text, fields, body):
    (tmp_path / "a.md").write_bytes(text.encode())
    assert read_document(tmp_path / "a.md") == (fields, body)
    assert read_body(tmp_path / "a.md", limit=3) == body[:3]
