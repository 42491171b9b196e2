"""Adding, listing, searching, installing and enabling, by each surface and on each source."""

import os
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from tests.support.browser import serve

from .harness import LOAD, Figure, interleave, notebook, output, timed, variables
from .peers import FOUND
from .sources import chosen
from .surfaces import Claude, Codex, Magic, Rest, Terminal

ROUNDS = {"starter": 3, "real": 21, "large": 13, "huge": 3}
ADDS = {"starter": 3, "real": 11, "large": 3, "huge": 1}
QUERIES = ("review code", "deploy pipel", "clean data tables", "sql queries", "test", "secur")
QUICK = ("magic", "REST")
BUDGETS = {
    ("Add a git source and search it", "real"): dict.fromkeys(QUICK, 1.5),
    ("Add a git source and search it", "large"): dict.fromkeys(QUICK, 2),
    ("List", "real"): {**dict.fromkeys(QUICK, 1 / 10), "CLI": 1},
    ("List all", "large"): dict.fromkeys(QUICK, 1 / 4),
    ("Search", "large"): dict.fromkeys(QUICK, 1 / 400),
    ("Install", "real"): dict.fromkeys(QUICK, 1 / 10),
    ("Install ten", "real"): dict.fromkeys(QUICK, 1 / 20),
    ("Enable", "real"): dict.fromkeys(QUICK, 1 / 10),
}
TABLE = """
from jupyter_dsh_market.commands.context import CommandContext as Context
from jupyter_dsh_market.commands.parser.grammar import execute
from jupyter_dsh_market.kernel.markup import draw_blocks

table = draw_blocks(execute(["list"], Context()).blocks).bundle(["report"])
"""
SHOW = "display(table, raw=True)"


def figures(bench):
    for source in chosen(bench):
        with ExitStack() as stack:
            names = ("magic", "REST", "CLI", "Claude Code", "Codex")
            magic, rest, cli, claude, codex = (home(bench, name, source) for name in names)
            server = serve("server", folder=rest, environment=variables(rest))
            ours = {
                "magic": Magic(stack.enter_context(notebook(magic, LOAD))),
                "REST": Rest(stack.enter_context(server)),
                "CLI": Terminal(cli),
            }
            peers = {"Claude Code": Claude(claude), "Codex": Codex(codex)}
            yield from Race(bench, source, ours, peers).figures()


def home(bench, surface, source):
    return bench.home(f"{surface}-{source.name}", source.repository.parent)


class Race:
    def __init__(self, bench, source, ours, peers):
        self.bench, self.source, self.ours = bench, source, ours
        self.peers = {name: peer for name, peer in peers.items() if FOUND[name]}
        self.ids = [f"{name}@{source.id}" for name in source.plugins]
        self.rounds = ROUNDS[source.name]
        self.folder = str(source.beside(0))

    def figures(self):
        yield from self.adding()
        yield from self.listing()
        yield from self.searching()
        yield from self.installing()
        yield from self.race("Peak memory", "Claude Code", lambda by, _: by.peak(), 1, unit="MB")
        yield from self.live_folder()

    def adding(self):
        source, rounds = self.source, ADDS[self.source.name]

        def add(surface, number):
            # An address of its own, so that nothing read in an earlier round is used again.
            address = source.beside(f"{number}.git")
            if not address.exists():
                address.symlink_to(source.repository)
            address = source.repository if number == rounds - 1 else address
            surface.remove(source.id if number else "starter")
            self.settle()
            return timed(surface.add, address.as_uri()) + self.search(surface, 0)

        def clone(number):
            self.settle()
            return timed(source.clone, number)

        yield from self.race("Add a git source and search it", "git clone", add, rounds, clone)
        if source.name == "real":
            yield self.first_adding(rounds)
        self.settle()
        for peer in self.peers.values():
            peer.add(self.folder)

    def first_adding(self, rounds):
        def first(number):
            fresh = home(self.bench, f"first-{number}", self.source)
            with notebook(fresh, LOAD) as kernel:
                self.settle()
                adding = timed(Magic(kernel).add, self.source.repository.as_uri())
                return adding + self.search(Magic(kernel), 0)

        def clone(number):
            self.settle()
            return timed(self.source.clone, f"first-{number}")

        ours, theirs = interleave(rounds, ours=first, theirs=clone).values()
        return Figure("The same as a new kernel's first commands", ours, "git clone", theirs)

    def settle(self):
        """Let the disk finish one contender's files before the next is timed."""
        if self.source.name != "starter":
            os.sync()

    def listing(self):
        def list_all(surface, _):
            return timed(surface.list, expect=self.source.plugins[-1])

        def as_a_table(surface, number):
            if isinstance(surface, Rest):
                return list_all(surface, number)
            return timed(surface.say, "list", expect=self.source.plugins[-1])

        yield from self.race("List all", "Codex", list_all)
        if self.source.name == "real":
            magic = self.ours["magic"].kernel
            magic.run(TABLE)
            claude = self.peers.get("Claude Code")
            installed = claude and (lambda _: timed(claude.say, "list"))
            floors = {"a cell that only shows that table": lambda _: timed(magic.run, SHOW)}
            yield from self.race(
                "List", "`claude plugin list`", as_a_table, theirs=installed, floors=floors
            )

    def search(self, surface, number):
        words = "data" if self.source.name == "starter" else QUERIES[number % len(QUERIES)]
        return timed(surface.search, words, expect=self.source.id)

    def searching(self):
        """`skills` cannot search a source, so it only lists its skills."""
        home, command = self.bench.home("skills"), (FOUND["skills"], "add", self.folder, "--list")
        skills = {path.parent.name for path in Path(self.folder).glob("*/*/skills/*/SKILL.md")}
        listings, found = [], f"Found {len(skills)} skills"

        def list_skills(number):
            if number % 4 == 0:  # it takes seconds
                listings.append(timed(output, home, *command, expect=found))
            return listings[-1]

        theirs = list_skills if FOUND["skills"] and self.source.name != "huge" else None
        yield from self.race("Search", "`skills`, listing", self.search, theirs=theirs)

    def installing(self):
        def install(count, first, surface, number):
            ids = self.ids[first + number * count :][:count]
            return timed(surface.install, *ids, expect=ids[-1].partition("@")[0])

        def enable(surface, number):
            surface.switch(self.ids[number], False)
            return timed(surface.switch, self.ids[number], True)

        yield from self.race("Install", "Claude Code", partial(install, 1, 0))
        yield from self.race("Enable", "Claude Code", enable)
        if self.source.name == "real":
            yield from self.race("Install ten", "Codex", partial(install, 10, self.rounds), 7)

    def live_folder(self):
        magic, codex = self.ours["magic"], self.peers.get("Codex")
        magic.remove(self.source.id)
        magic.add(self.folder)
        found = interleave(
            self.rounds,
            ours=lambda _: timed(magic.list, expect=self.source.plugins[-1]),
            theirs=codex and (lambda _: timed(codex.list)),
        )
        work = "List all of a live folder, magic"
        yield Figure(work, found["ours"], "Codex", found["theirs"], source=self.source.name)

    def race(self, work, beside, sample, rounds=None, theirs=None, unit="ms", floors=()):
        """Take `sample(surface, round)` of each surface, and of the peer unless `theirs` does."""
        if beside in self.peers:
            theirs = partial(sample, self.peers[beside])
        contenders = {name: partial(sample, surface) for name, surface in self.ours.items()}
        name = self.source.name
        floors = dict(floors)
        found = interleave(rounds or self.rounds, **contenders, **floors, theirs=theirs)
        for surface in self.ours:
            figure = Figure(f"{work}, {surface}", found[surface], beside, found["theirs"], unit)
            if work not in ("List", "Install ten"):
                yield replace(figure, source=name)
            if ratio := BUDGETS.get((work, name), {}).get(surface):
                yield replace(figure, work=f"{work}, {name}, {surface}", ratio=ratio)
        for floor in floors:
            yield Figure(f"Floor: {floor}", found[floor], beside, found["theirs"])
