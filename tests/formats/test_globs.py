import random
import subprocess

import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.formats import (
    check_pattern,
    compile_glob,
    expand_braces,
    ignores_in,
    is_ignored,
    matcher,
    matcher_finds,
)


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("*?" * 16 + "x", "a" * 250),
        ("*a" * 100 + "x", "a" * 250),
        ("**/a/" * 30 + "x", "a/" * 200 + "b"),
        ("**/*a*a*a*/" * 30 + "x", "aaaaaaaaaaaa/" * 200 + "b"),
    ],
    ids=["stars and marks", "stars", "folders", "both"],
)
def test_patterns_that_would_backtrack_for_years_are_answered(tmp_path, pattern, path):
    (tmp_path / ".gitignore").write_text(pattern)
    for name, expected in ((path, False), (path[:-1] + "x", True)):
        assert matcher(pattern)(name) is expected
        assert bool(compile_glob(pattern).fullmatch(name)) is expected
        assert is_ignored(tmp_path / name, False, ignores_in(tmp_path)) is expected


def test_patterns_past_a_limit_are_refused():
    with pytest.raises(DshError, match="limit of 4,096"):
        check_pattern("[" * 5000)
    with pytest.raises(DshError, match="more than 256"):
        expand_braces("{a,b}" * 100)
    with pytest.raises(DshError, match="could not be applied"):
        matcher_finds("(a|aa)+$", "a" * 100 + "b")
    assert matcher_finds("^(?<name>mcp__).*", "mcp__a__b")


def test_ignore_files_are_read_as_git_reads_them(tmp_path):
    names = ["a", "b", "ab", "a.b"]
    files = ["ba", *(f"{x}/bb" for x in names), *(f"{x}/{y}/{x}" for x in names for y in names)]
    tokens = ["a", "b", "a", ".", "*", "*", "?", "/", "/", "/**/", "[ab]", "[!a]", "[a-b]", "\\a"]
    choose = random.Random(0)
    found = set()
    for number in range(150):
        root = tmp_path / str(number)
        for name in files:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).touch()
        lines = [
            choose.choice(["", "", "!"]) + "".join(choose.choices(tokens, k=choose.randint(1, 4)))
            for _ in range(4)
        ]
        (root / ".gitignore").write_text("\n".join(lines).replace("**a", "*a").replace("a**", "a*"))
        ignores = ignores_in(root)
        for name in files:
            parts = name.split("/")
            steps = [root.joinpath(*parts[: end + 1]) for end in range(len(parts))]
            if not any(is_ignored(step, step.is_dir(), ignores) for step in steps):
                found.add(f"{number}/{name}")
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    listed = subprocess.check_output(
        ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"],
        cwd=tmp_path,
        text=True,
    )
    assert found == {name for name in listed.split() if not name.endswith(".gitignore")}
    assert 0 < len(found) < 150 * len(files)
