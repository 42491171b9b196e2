"""The router on 1,534 real skills, with prompts that their own authors wrote for them."""

import pytest

from jupyter_dsh_market import Market
from tests.support import routing


@pytest.fixture(scope="module")
def loadout(test_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("routing")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder))
        patch.setenv("DSH_HOME", str(folder / "dsh"))
        patch.chdir(folder)
        return routing.install_skills(test_data, folder / "source")


def test_the_right_skill_is_shortlisted_and_unrelated_prompts_get_none(test_data, loadout):
    quality = routing.measure([loadout], *routing.prompts(test_data))
    assert len(loadout.skills) == 1534
    assert quality.hit5 >= 0.84
    assert quality.offered >= 0.76
    assert quality.silent >= 0.90


@pytest.mark.parametrize("size", [50, 200])
def test_the_same_rule_holds_for_a_smaller_loadout(test_data, loadout, size):
    quality = routing.measure(routing.split(loadout, size)[:6], *routing.prompts(test_data))
    assert quality.offered >= 0.84
    assert quality.silent >= 0.90


def test_the_same_rule_holds_when_much_is_pasted_after_the_request(test_data, loadout):
    related, unrelated = routing.prompts(test_data)
    quality = routing.measure([loadout], *routing.lengthened(related[::3], unrelated, "\n\n"))
    assert quality.offered >= 0.76
    assert quality.silent >= 0.90


def test_a_request_is_still_found_when_the_rest_runs_on_from_it(test_data, loadout):
    related, unrelated = routing.prompts(test_data)
    quality = routing.measure([loadout], *routing.lengthened(related[::3], unrelated, " "))
    assert quality.offered >= 0.68
    assert quality.silent >= 0.90


def test_tool_search_does_as_well_as_bm25(test_data):
    assert routing.tool_hit5(test_data) >= 0.68


def test_short_notebook_prompts_are_offered_a_right_skill(test_data, tmp_path):
    if not (test_data / "routing/notebook/skills").is_dir():
        pytest.skip("The skills of the notebook prompts are not in the test data")
    loadout = routing.install_notebook_skills(test_data, tmp_path)
    prompts = routing.notebook_prompts(routing.rows(test_data, "notebook/dev"))
    quality = routing.measure([loadout], *prompts)
    assert quality.hit5 >= 0.88
    assert quality.offered >= 0.80
    assert quality.silent >= 0.90


def test_few_unrelated_prompts_are_told_of_skills_to_install(test_data, tmp_path, session, ask):
    routing.write_source(test_data, tmp_path)
    Market().add_source(str(tmp_path))
    unrelated = routing.prompts(test_data)[1][::3]
    told = [session.reset() or "<offers>" in ask(session, prompt) for prompt in unrelated]
    assert sum(told) <= 0.2 * len(unrelated)
