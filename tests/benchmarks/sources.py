"""The sources that are measured. The large one is generated, the same on every run."""

import json
import random
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from pydoc_data.topics import topics

from tests.support.internals.market import STARTER_ROOT
from tests.support.repositories import commit, git

from .harness import DATA

NAMES = ("starter", "real", "large")
CATALOG = ".claude-plugin/marketplace.json"
SKILLS_EACH = 5

VERBS = """
    audit build clean compare debug deploy document export forecast migrate monitor plot
    profile review schedule secure summarise test tune validate
""".split()  # noqa: SIM905
THINGS = """
    alerts backups budgets clusters cohorts contracts dashboards datasets experiments
    features images invoices logs metrics models notebooks pipelines queries releases
    reports schemas secrets services surveys tables tickets
""".split()  # noqa: SIM905
SYLLABLES = [start + end for start in "bdfgklmnprstvz" for end in ("a", "e", "i", "o", "ar", "ex")]
PROSE = " ".join(topics.values()).split()
WORDS = [word for word in PROSE if re.fullmatch("[a-z]+", word)]
"""Real English at its real frequencies, which every Python has."""


@dataclass(frozen=True)
class Source:
    name: str
    repository: Path
    id: str
    plugins: list
    """The names of those that lie in the repository."""

    def beside(self, suffix):
        return self.repository.with_name(f"{self.name}-{suffix}")

    def clone(self, suffix):
        folder = self.beside(suffix)
        git(folder.parent, "clone", "--quiet", "--depth=1", self.repository.as_uri(), folder.name)
        return str(folder)


def chosen(bench):
    for name in bench.sources:
        if name != "real" or bench.has(DATA, "Without DSH_TEST_DATA, `real` was left out."):
            yield source(bench.scratch, name)


@cache
def source(scratch, name):
    repository = scratch / name
    if name == "large":
        _import(repository, _generated(name, 2_000))
    else:
        folder = STARTER_ROOT if name == "starter" else DATA / "corpus/wshobson+agents"
        commit(shutil.copytree(folder, repository))
    git(repository, "repack", "-adq")
    catalog = json.loads(git(repository, "show", f"HEAD:{CATALOG}"))
    local = [entry["name"] for entry in catalog["plugins"] if isinstance(entry["source"], str)]
    return Source(name, repository, catalog["name"], local)


def _generated(name, count):
    """Each file of `count` plugins, with its text."""
    pick, entries = random.Random(name), []
    for number in range(count):
        product = "".join(pick.choices(SYLLABLES, k=3))
        plugin = f"{product}-{pick.choice(THINGS)}-{number}"
        about = {"name": plugin, "description": _sentence(pick, product, 12), "version": "1.0.0"}
        entries.append(about | {"source": f"./plugins/{plugin}", "category": pick.choice(THINGS)})
        yield f"plugins/{plugin}/.claude-plugin/plugin.json", json.dumps(about, indent=2)
        for verb in pick.sample(VERBS, SKILLS_EACH):
            skill = f"{verb}-{product}-{pick.choice(THINGS)}"
            yield f"plugins/{plugin}/skills/{skill}/SKILL.md", _skill(pick, skill, product)
    catalog = {"name": name, "owner": {"name": "test"}, "plugins": entries}
    yield CATALOG, json.dumps(catalog, indent=2)


def _sentence(pick, product, length):
    start = pick.randrange(len(WORDS) - length)
    lead = f"{pick.choice(VERBS).title()} {pick.choice(THINGS)} in {product.title()}."
    return f"{lead} Use when {' '.join(WORDS[start : start + length])}."


def _skill(pick, name, product):
    """One in ten has frontmatter that takes a YAML parser."""
    description = _sentence(pick, product, pick.randrange(10, 45))
    if pick.random() < 0.1:
        description = f">\n  {description}\nmetadata:\n  tags: [{product}, {pick.choice(THINGS)}]"
    starts = pick.sample(range(len(PROSE)), pick.randrange(2, 7))
    body = (
        f"## {pick.choice(VERBS).title()}\n\n{' '.join(PROSE[at : at + 70])}\n" for at in starts
    )
    return "\n".join(chain(["---", f"name: {name}", f"description: {description}", "---"], body))


def _import(repository, files):
    """Commit files without writing them out, which would take longer than the measuring."""
    repository.mkdir()
    git(repository, "init", "--quiet", "--bare", "--initial-branch=main")
    command = ["git", "fast-import", "--quiet"]
    with subprocess.Popen(command, cwd=repository, stdin=subprocess.PIPE) as importer:
        write = importer.stdin.write
        write(b"commit refs/heads/main\ncommitter test <test@example.invalid> 0 +0000\ndata 0\n")
        for path, text in files:
            data = text.encode()
            write(b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data))
