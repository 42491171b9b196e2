import json

import pytest

from jupyter_dsh_market import DshError
from tests.support.remotes import Upstream, guard
from tests.support.repositories import skill


def skills(*names):
    return {f"skills/{name}/SKILL.md": skill(name, f"Does {name}.") for name in names}


@pytest.fixture
def science(market, tmp_path):
    upstream = Upstream(tmp_path / "lab", "lab", {"science": skills("a", "b", "c") | guard()})
    market.add_source(upstream.url)
    return upstream


def active(market):
    (origin,) = market.origins()
    return [one.name for one in origin.components.skills] + ["hook"] * bool(origin.components.hooks)


def test_skills_are_installed_one_by_one_until_the_whole_plugin_is(market, science):
    (view,) = market.install("science:a")
    assert (view.components["skills"], view.needs_trust) == (["a"], False)
    assert active(market) == ["a"]
    market.install("science@lab:c")
    assert active(market) == ["a", "c"]
    market.install("science")
    market.install("science:b")
    assert active(market) == ["a", "b", "c", "hook"]


@pytest.mark.parametrize("pinned", [False, True])
def test_the_lock_keeps_a_single_skill_through_an_update(market, science, move_home, pinned):
    market.install("science:b", project=pinned)
    market.lock()
    lock = json.loads((market.project / "dsh.lock").read_text())
    assert (lock["version"], lock["plugins"]["science@lab"]["only"]) == (1, ["skills/b"])
    science.change("science", skills("d"))
    assert [(one.status, one.message) for one in market.update(project=True)] == [("updated", "")]
    move_home()
    market.sync()
    assert active(market) == ["b"]
    market.add_source(science.url)
    market.install("science")
    assert active(market) == ["a", "b", "c", "d", "hook"]


def test_a_lock_of_one_skill_leaves_on_the_hooks_that_the_user_trusted(market, science):
    market.install("science", trust=True)
    market.install("science:a", project=True)
    assert active(market) == ["a", "hook"]


def test_a_wrong_name_installs_nothing_and_says_what_was_meant(market, science):
    for name, message in [
        ("science:aa", r"no skill of science@lab named 'aa'.\nDid you mean a\?"),
        ("sciense:a", "Did you mean science"),
        ("a", "`install science@lab:a`"),
    ]:
        with pytest.raises(DshError, match=message):
            market.install(name)
    assert market.installed() == []
