import ast
import re
import tomllib
from urllib.parse import urlsplit

import pytest

from tests.docs.pages import NOT_RUN, PAGES, ROOT, examples, inline, sections
from tests.support.internals.commands import PROGRAMS, Context, grammar, split, table

TEXT = "\n".join(path.read_text("utf-8") for path in PAGES.values())
SURFACES = {PROGRAMS[surface]: surface for surface in ("kernel", "terminal")}


def taken_by_tests():
    """Each section that a test unpacks, and into how many names."""
    sources = (path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    for source in (each for each in sources if "tests.docs.pages" in each):
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Assign(
                    [ast.Tuple(names) | ast.List(names)],
                    ast.Call(ast.Name("examples"), [ast.Constant(section)]),
                ):
                    yield section, len(names)


def test_every_example_is_run_by_a_test():
    every = [f"{page}#{anchor}" for page in PAGES for anchor in sections(page)]
    shown = {section: len(fences) for section in every if (fences := examples(section))}
    assert shown == dict(taken_by_tests())


def test_what_is_not_run_is_still_shown_and_installs_extras_that_exist():
    assert [start for start in NOT_RUN if f"\n{start}" not in TEXT] == []
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = re.findall(r'pip install "(?:\.|jupyter-dsh-market)\[(\w+)\]"', TEXT)
    assert set() < set(extras) <= project["optional-dependencies"].keys()


@pytest.mark.parametrize("page", PAGES)
def test_every_command_in_the_text_parses(page):
    for code in (each.content for each in inline(page) if each.type == "code_inline"):
        program, line = re.fullmatch(r"(?:(%dsh|jupyter dsh) )?(.*)", code).groups()
        if not program and line.partition(" ")[0] not in table.first_words():
            continue
        if page == "commands.md" and not program:  # written from the grammar
            continue
        words = split(re.sub(r"[][…]", "", line))
        command = table.find_command(words)
        if command is None:
            continue
        context = Context()
        context.surface = SURFACES.get(program) or command.only or "kernel"
        only_named = words == command.name.split()
        grammar.parse(words + ["NAME"] * needed(command) if only_named else words, context)


def needed(command):
    return sum(each.count in ("one", "many") for each in command.positionals)


@pytest.mark.parametrize("page", PAGES)
def test_every_relative_link_and_anchor_resolves(page):
    links = (each.attrs.get("href") or each.attrs.get("src") for each in inline(page))
    for link in map(urlsplit, filter(None, links)):
        if not link.scheme:
            target = PAGES[page].parent / (link.path or page)
            assert target.exists()
            assert not link.fragment or link.fragment in sections(target.name)
