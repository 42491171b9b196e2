"""Adding, listing, searching, installing and enabling, by each surface and on each source."""

import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tests.support.browser import serve

from .harness import LOAD, Figure, interleave, notebook, output, timed, variables
from .peers import FOUND
from .sources import chosen
from .surfaces import Claude, Codex, Magic, Rest, Terminal

ROUNDS = {"starter": 3, "real": 21, "large": 13}
ADDS = {"starter": 3, "real": 11, "large": 3}
QUERIES = ("review code", "deploy pipel", "clean data tables", "sql queries", "test", "secur")
WITH_A_TARGET = ("magic", "REST")
FIVE_TIMES_FASTER = 1 / 5


def figures(bench):
    for source in chosen(bench):
        with ExitStack() as stack:
            names = ("magic", "REST", "CLI", "Claude Code", "Codex")
            magic, rest, cli, claude, codex = (
                bench.home(f"{name}-{source.name}") for name in names
            )
            server = serve("server", folder=rest, environment=variables(rest))
            ours = {
                "magic": Magic(stack.enter_context(notebook(magic, LOAD))),
                "REST": Rest(stack.enter_context(server)),
                "CLI": Terminal(cli),
            }
            peers = {"Claude Code": Claude(claude), "Codex": Codex(codex)}
            yield from Race(bench, source, ours, peers).figures()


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

        work = "Add a git source and search it"
        yield from self.race(work, add, {"git clone": clone}, rounds, target=2.5)
        self.settle()
        for peer in self.peers.values():
            peer.add(self.folder)

    def settle(self):
        """Let the disk finish one contender's files before the next is timed."""
        if self.source.name != "starter":
            os.sync()

    def listing(self):
        def list_all(surface, _):
            return timed(surface.list, expect=self.source.plugins[-1])

        yield from self.race("List all", list_all)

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

        theirs = {"`skills`, listing": FOUND["skills"] and list_skills}
        yield from self.race("Search", self.search, theirs)

    def installing(self):
        def install(surface, number):
            return timed(surface.install, self.ids[number], expect=self.source.plugins[number])

        def enable(surface, number):
            surface.switch(self.ids[number], False)
            return timed(surface.switch, self.ids[number], True)

        yield from self.race("Install", install)
        yield from self.race("Enable", enable, self.by_each_peer(enable, "Claude Code"))

    def by_each_peer(self, sample, *names):
        """Codex has no command that enables a plugin, so a race can name the peers in it."""
        peers = {name: self.peers.get(name) for name in names or ("Claude Code", "Codex")}
        return {name: peer and partial(sample, peer) for name, peer in peers.items()}

    def race(self, work, sample, theirs=None, rounds=None, target=FIVE_TIMES_FASTER):
        """Take `sample(surface, round)` of each of our surfaces, beside the fastest of `theirs`."""
        theirs = theirs or self.by_each_peer(sample)
        ours = {name: partial(sample, surface) for name, surface in self.ours.items()}
        found = interleave(rounds or self.rounds, **ours, **theirs)
        best = min(theirs, key=lambda name: found[name] or float("inf"))
        for surface in ours:
            ratio = target if surface in WITH_A_TARGET and self.source.name != "starter" else None
            name = f"{work}, {self.source.name}, {surface}"
            yield Figure(name, found[surface], best, found[best], ratio=ratio)
