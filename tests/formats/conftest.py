import itertools

import pytest

from tests.support.internals.formats import read_catalog
from tests.support.repositories import write_tree


@pytest.fixture
def catalog_of(tmp_path):
    """`catalog_of(files, links)` writes a source of its own under `tmp_path`, and reads it."""
    numbers = itertools.count()

    def catalog_of(files, links=None):
        root = write_tree(tmp_path / f"source {next(numbers)}", files)
        for name, target in (links or {}).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).symlink_to(target)
        return read_catalog(root, "fallback")

    return catalog_of


@pytest.fixture
def plugin_of(catalog_of):
    def plugin_of(files, links=None):
        (plugin,) = catalog_of(files, links).plugins
        return plugin

    return plugin_of
