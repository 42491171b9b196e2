import re
import shutil
import subprocess
import sys
from types import ModuleType

import pytest

from jupyter_dsh_market import Market
from tests.support.internals.system import store_root
from tests.support.loadouts import SKILLS, skill_files
from tests.support.model import call
from tests.support.repositories import marketplace, skill, write_tree

FORECAST = "Forecast seasonal demand for next winter"


def names(matches):
    return [match.name for match in matches]


def test_a_small_loadout_is_listed_whole(install, session, ask):
    install("office", skill_files())
    sent = ask(session)
    assert all(f"office:{name}: {text}" in sent for name, text in SKILLS.items())
    assert "<shortlist>" not in sent


def test_a_large_loadout_adds_only_what_fits_the_prompt(install, session, ask):
    install("office", skill_files(150))
    first = ask(session, "Move the legend outside")
    assert "<shortlist>" not in first
    assert "chore-149" in first
    assert "Handles" not in first
    added = ask(session, FORECAST)
    assert SKILLS["forecast-demand"] in added
    assert "review-contract" not in added


def test_descriptions_shrink_to_names_and_then_to_counts(project, install, start, ask):
    def long(count):
        text = "Starts here. " + "More words. " * 50 + "Ends here."
        return {f"skills/task-{n}/SKILL.md": skill(f"task-{n}", text) for n in range(count)}

    write_tree(project, {".dsh/skills/mine/SKILL.md": skill("mine", "My own way.")})
    install("few", long(15))
    sent = ask(start())
    assert (sent.count("Starts here."), sent.count("Ends here.")) == (15, 0)
    install("many", long(200))
    install("huge", long(400))
    sent = ask(start(), "谢谢")
    assert re.search(r"- mine: My own way.\n\* few: task-0, .*\n\* many: .*task-199\b", sent)
    assert "huge (400)" in sent
    assert "English keywords" in sent


def test_a_short_prompt_with_a_subject_is_offered_a_skill_despite_a_typo(install, session, ask):
    sheets = skill("xlsx", "Makes files for offices.", "It writes each Excel workbook.")
    install("office", skill_files(150) | {"skills/xlsx/SKILL.md": sheets})
    sent = ask(session, "Put the results in an Excel workbook")
    assert "- office:xlsx: Makes files" in sent.partition("<shortlist>")[2]
    assert names(session.route("forcast for my shop"))[0] == "office:forecast-demand"
    assert session.route("rename the files to excel_workbook") == []


def test_a_match_is_not_offered_if_it_covers_little_of_the_prompt(install, session):
    tickets = skill("tickets", "Triage support tickets by urgency.")
    install("office", skill_files(20) | {"skills/tickets/SKILL.md": tickets})
    assert names(session.route("which tickets are open?")) == ["office:tickets"]
    assert session.route("cheap airline tickets to Chicago") == []


def test_the_previous_prompt_and_the_imports_decide_between_skills(
    install, start, ask, monkeypatch
):
    files = {
        f"skills/{name}/SKILL.md": skill(name, f"Cluster {subject}.")
        for name, subject in [("cells", "cells"), ("graphs", "networkx graphs"), ("shops", "shops")]
    }
    install("science", files)

    def first(*prompts):
        session = start()
        sent = [ask(session, prompt) for prompt in prompts]
        return re.search(r"<shortlist>.*?- science:(\w+)", sent[-1], re.DOTALL)[1]

    assert first("now cluster them") == "cells"
    assert first("load the shops", "now cluster them") == "shops"
    monkeypatch.setattr("__main__.nx", ModuleType("networkx"), raising=False)
    assert first("now cluster them") == "graphs"


@pytest.mark.parametrize(
    ("fillers", "listed"), [(0, "Forecast demand"), (150, "forecast-demand"), (600, "office (603)")]
)
def test_a_chinese_prompt_reaches_an_english_skill_at_any_size(
    install, session, ask, model, fillers, listed
):
    install("office", skill_files(fillers))
    search = call("ToolSearch", query="forecast sales")
    ask(session, "帮我预测下个月的销量", search, call("Skill", skill="office:forecast-demand"))
    assert listed in model.sent(0)
    assert ("English keywords" in model.sent(0)) == bool(fillers)  # A few are all described.
    found, loaded = model.results()
    assert f"- office:forecast-demand: {SKILLS['forecast-demand']}" in found
    assert "Body of forecast-demand." in loaded


@pytest.mark.parametrize(
    "prompt",
    [
        "帮我预测下个月的销量",
        "来月の売上を予測して",
        "다음 달 매출을 예측해줘",
        "Haz un PRONÓSTICO de las ventas",
        "haz un pronostico de las ventas",
        "faça uma previsão das vendas",
        "prévois les ventes",
        "Prognose für den Umsatz",
        "сделай прогноз продаж",
    ],
)
def test_a_prompt_in_another_language_is_offered_an_english_skill(install, session, prompt):
    install("office", skill_files(20))
    assert names(session.route(prompt))[0] == "office:forecast-demand"


def test_a_prompt_in_another_language_is_told_of_a_skill_to_install(tmp_path, session, ask):
    Market().add_source(str(write_tree(tmp_path, marketplace("shop", {"office": skill_files(20)}))))
    assert "forecast-demand" in ask(session, "帮我预测销量").partition("<offers>")[2]


def test_a_short_prompt_reaches_the_subject_that_its_words_imply(install, session):
    survival = skill("lifetimes", "Survival analysis.")
    install("science", skill_files(20) | {"skills/lifetimes/SKILL.md": survival})
    assert names(session.route("Log-rank between the arms")) == ["science:lifetimes"]
    assert session.route("blog-rank between the arms") == []
    assert session.route("Log-rank between the arms" + " and so on" * 4) == []


def test_the_longer_of_two_phrases_is_translated(install, session):
    files = {
        "skills/graphs/SKILL.md": skill("graphs", "Centrality in a graph."),
        "skills/torch/SKILL.md": skill("torch", "Neural models."),
    }
    install("science", files)
    assert names(session.route("网络")) == ["science:graphs"]
    assert names(session.route("神经网络")) == ["science:torch"]


def test_a_chore_brings_up_only_a_skill_that_is_named_for_it(install, session):
    files = {
        "skills/photos/SKILL.md": skill("photos", "Rotate, transpose and truncate photos."),
        "skills/regex/SKILL.md": skill("regex", "Write a regex."),
    }
    install("tools", skill_files(20) | files)
    assert names(session.route("transpose it", gate=False))[0] == "tools:photos"
    assert session.route("transpose it") == []
    assert names(session.route("a regex for this")) == ["tools:regex"]


def test_the_projects_own_skill_comes_before_a_plugins(project, install, session):
    install("office", skill_files(20))
    files = {
        ".dsh/skills/ours/SKILL.md": skill("ours", "Forecast demand our way."),
        ".dsh/skills/tyres/SKILL.md": skill("tyres", "Fit tyres for winter."),
    }
    write_tree(project, files)
    first, second, *_ = session.route(FORECAST)
    assert (first.name, second.name) == ("ours", "office:forecast-demand")
    assert first.score < second.score


def test_each_of_150_long_skills_is_findable_callable_and_can_be_turned_off(
    install, session, ask, model
):
    install("office", skill_files(150))
    ask(session, "Hello", call("ToolSearch", query="topic77"), call("Skill", skill="chore-149"))
    found, loaded = model.results()
    assert model.sizes[0] < 13_000
    assert "- office:chore-77: Handles topic77 requests." in found
    assert "Body of chore-149." in loaded
    for number in range(150):
        assert session.route(f"topic{number} requests")[0].name == f"office:chore-{number}"
    Market().disable("office:chore-77")
    assert "office:chore-77" not in names(session.route("topic77 requests", gate=False))


def test_without_the_gate_an_unrelated_prompt_is_still_ranked(install, session):
    install("office", skill_files())
    prompt = "Why is my laptop so slow when the weather is hot and humid, as it is here today?"
    assert session.route(prompt) == []
    assert names(session.route(prompt, gate=False))[0] == "office:tune-postgres"


def test_a_skill_whose_name_is_spelled_comes_first(install, session):
    install("office", skill_files(20))
    prompt = "Some colleagues from the Oslo branch keep telling everyone to try chore-7 tomorrow"
    assert session.route(prompt)[0].name == "office:chore-7"


def test_words_deep_in_a_body_are_found(install, session):
    body = "Filler sentence here. " * 400 + "Handles the zygomorphic case."
    install("botany", {"skills/flowers/SKILL.md": skill("flowers", "About plants.", body)})
    assert names(session.route("zygomorphic", gate=False)) == ["botany:flowers"]


def test_long_bodies_that_mention_everything_do_not_silence_the_router(install, session):
    aside = "Filler sentence here. " * 200 + FORECAST
    wordy = {f"skills/w{n}/SKILL.md": skill(f"w{n}", "Wordy.", aside) for n in range(30)}
    install("office", skill_files(150))
    install("wordy", wordy)
    assert names(session.route(FORECAST))[0] == "office:forecast-demand"


def test_a_request_is_found_beside_a_long_paste(install, session):
    install("office", skill_files(20))
    paste = "\n".join(f"warning{n} at offset{n} in segment{n}" for n in range(50_000))
    for prompt in (f"{FORECAST}:\n{paste}", f"{paste}\n\n{FORECAST}"):
        assert names(session.route(prompt))[0] == "office:forecast-demand"


def test_a_chinese_prompt_finds_a_chinese_skill_before_an_english_one(install, session):
    chinese = {"skills/sales/SKILL.md": skill("sales", "根据历史销售数据预测未来需求")}
    install("office", skill_files() | chinese)
    assert names(session.route("帮我预测下个月的销售需求")) == [
        "office:sales",
        "office:forecast-demand",
    ]


def test_skills_that_are_not_for_the_model_to_choose_are_never_offered(project, install, session):
    text = SKILLS["forecast-demand"]
    files = {
        "skills/manual/SKILL.md": skill("manual", text, disable_model_invocation=True),
        "skills/by-file/SKILL.md": skill("by-file", text, paths="*.csv"),
        "skills/mine/SKILL.md": skill("mine", text),
    }
    install("office", files)
    write_tree(project, {".dsh/skills/mine/SKILL.md": skill("mine", text)})
    assert names(session.route(FORECAST)) == ["mine"]


def test_an_edited_skill_is_routed_by_its_new_text(project, session):
    path = ".agents/skills/mine/SKILL.md"
    write_tree(project, {path: skill("mine", SKILLS["review-contract"])})
    assert session.route(FORECAST) == []
    write_tree(project, {path: skill("mine", SKILLS["forecast-demand"])})
    assert names(session.route(FORECAST)) == ["mine"]


def test_the_winner_is_loaded_only_when_set_to_and_only_once(install, start, ask):
    install("office", skill_files())
    assert "Body of" not in ask(start(), FORECAST)
    session = start(auto_load=True)
    assert "Body of forecast-demand." in ask(session, FORECAST)
    assert "forecast-demand" not in ask(session, FORECAST)


def test_a_denied_skill_is_neither_loaded_nor_shortlisted(install, start, ask):
    install("office", skill_files())
    session = start(auto_load=True)
    session.gate.add("deny", ["Skill(office:forecast-demand)"])
    sent = ask(session, FORECAST)
    assert "Body of forecast-demand." not in sent
    assert "forecast-demand" not in sent.partition("<shortlist>")[2]


def test_a_close_second_keeps_the_winner_from_loading(install, start, ask):
    install("office", skill_files())
    install("rival", skill_files())
    sent = ask(start(auto_load=True), FORECAST)
    assert "<shortlist>" in sent
    assert "Body of" not in sent


@pytest.mark.parametrize("keys", [{"allowed_tools": "Bash"}, {"body": "Body of !`touch ran`"}])
def test_a_skill_that_acts_is_shortlisted_and_not_loaded(project, install, start, ask, keys):
    text = skill("act", SKILLS["forecast-demand"], **{"body": "Body of act.", **keys})
    install("office", {"skills/act/SKILL.md": text})
    sent = ask(start(auto_load=True), FORECAST)
    assert "<shortlist>" in sent
    assert "Body of" not in sent
    assert not (project / "ran").exists()


ROUTE_IN_A_NEW_PROCESS = f"""
import sys
from jupyter_dsh_market import Market
from jupyter_dsh_market.agent.context.router import SkillRouter

opened = []
sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
print(SkillRouter().route(Market().loadout(), {FORECAST!r})[0].name)
print(sum(path.endswith("SKILL.md") for path in opened) > 0)
"""


def test_a_new_process_reads_no_skill_again_unless_the_cache_is_damaged(project, install):
    def route():
        command = [sys.executable, "-c", ROUTE_IN_A_NEW_PROCESS]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    install("office", skill_files(3))
    write_tree(project, {".dsh/skills/mine/SKILL.md": skill("mine", "Mine.")})
    assert route() == ["office:forecast-demand", "True"]
    assert route() == ["office:forecast-demand", "False"]
    for path in (store_root() / "index").iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    assert route() == ["office:forecast-demand", "True"]
    shutil.rmtree(store_root() / "index")
    assert route() == ["office:forecast-demand", "True"]


def test_a_search_that_finds_nothing_points_to_a_marketplace(session, ask, model):
    for prompt in ("Sort it by date", "How do I join a Chicago chess club?"):
        assert "<offers>" not in ask(session, prompt)
    ask(session, "做一个表格", call("ToolSearch", query="excel spreadsheet", kind="skills"))
    assert "source add anthropics/skills" in model.sent()
    assert [source.id for source in Market().sources()] == ["starter"]
