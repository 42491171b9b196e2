"""A source is read while git writes it, and must come out as if it had been read afterwards."""

import shutil
from threading import Event, Timer

import pytest

from tests.support.internals.market import Entry, read_ahead
from tests.support.repositories import commit, marketplace, skill, write_tree

NOTE = Entry("note.md", "file", "", len("all of it"))


def read_note(root, entries, written):
    found = []
    read_ahead(lambda tree: found.append(tree.read("note.md", 100)), root, entries, written)
    return found


def both_readings(market, store, root):
    """The cards from adding the source, and those from an index that is built again."""
    id = market.add_source(root.as_uri()).id
    early = market.plugins(source=id)
    shutil.rmtree(store / "index")
    market._store().cache.forget()
    return early, market.plugins(source=id)


@pytest.mark.parametrize("so_far", [{}, {"note.md": ""}, {"note.md": "all"}])
def test_a_file_is_read_only_once_it_is_whole(tmp_path, so_far):
    write_tree(tmp_path, so_far)
    Timer(0.05, write_tree, [tmp_path, {"note.md": "all of it"}]).start()
    assert read_note(tmp_path, [NOTE], Event()) == [b"all of it"]


def test_a_reading_is_given_up_if_the_checkout_ends_without_a_file(tmp_path):
    written = Event()
    Timer(0.05, written.set).start()
    assert read_note(write_tree(tmp_path, {"note.md": "all"}), [NOTE], written) == []


@pytest.mark.parametrize("other", [Entry("NOTE.md", "link", "", 1), Entry("module", "", "", 0)])
def test_nothing_is_read_early_beside_a_submodule_or_a_twin_name(tmp_path, other):
    assert read_note(write_tree(tmp_path, {"note.md": "all of it"}), [NOTE, other], Event()) == []


def test_links_and_odd_names_are_read_as_from_the_disk(market, store, tmp_path):
    own = {"skills/one/SKILL.md": skill("one", "First"), "commands/empty.md": ""}
    root = write_tree(tmp_path / "a repo", marketplace("odd", {"zeta": own, "alpha": own}))
    write_tree(root, {"shared/two/SKILL.md": skill("two", "Second")})
    write_tree(root, {"plugins/zeta/commands/é 1.md": "Go", "plugins/zeta/commands/a\rb.md": "No"})
    write_tree(root, {"plugins/zeta/bin/caf\udce9": "#!/bin/sh"})
    write_tree(tmp_path / "private", {"SKILL.md": skill("private", "Mine")})
    (root / "plugins/alpha/skills/two").symlink_to("../../../shared/two")
    (root / "plugins/alpha/skills/out").symlink_to(tmp_path / "private")
    (root / "plugins/alpha/commands/gone.md").symlink_to("nowhere.md")
    commit(root)
    early, late = both_readings(market, store, root)
    assert early == late
    assert [(one.name, one.components["skills"]) for one in early] == [
        ("zeta", ["one"]),
        ("alpha", ["one", "two"]),
    ]


def test_real_marketplaces_are_read_as_from_the_disk(market, store, tmp_path, test_data):
    for source in test_data.glob("corpus/*+*"):
        commit(root := shutil.copytree(source, tmp_path / source.name, symlinks=True))
        early, late = both_readings(market, store, root)
        assert early == late != []
