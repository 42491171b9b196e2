import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.commands import Context, execute, split
from tests.support.repositories import skill, write_tree


class InKernel(Context):
    surface = "kernel"


@pytest.fixture
def context(install):
    body = "Study $ARGUMENTS. !`touch ran`"
    job = skill("job", "Does a job", body, allowed_tools="Bash")
    install("kit", {"skills/job/SKILL.md": job, "commands/go.md": "Go"})
    return InKernel()


def test_the_list_shows_what_shadows_what(context, project, home):
    write_tree(project, {".claude/skills/job/SKILL.md": skill("job", "Ours")})
    write_tree(home, {".agents/skills/job/SKILL.md": skill("job", "Mine")})
    listed = {each["description"]: each for each in execute(["skill"], context).data}
    winner = listed["Ours"]["path"]
    assert [
        (listed[d]["active"], listed[d]["shadowed_by"]) for d in ("Ours", "Mine", "Does a job")
    ] == [
        (True, None),
        (False, winner),
        (True, winner),
    ]
    assert listed["Go"]["kind"] == "command"


def test_a_loaded_skill_goes_with_the_next_prompt(context, model, project):
    execute(["skill", "job", "two words", "--fast"], context)
    assert model.requests == []
    assert (project / "ran").exists()
    model.script("Done")
    with context.session as session:
        session.ask("Hello")
    assert 'Study "two words" --fast.' in model.sent()


def test_showing_a_skill_loads_and_runs_nothing(context, project):
    report = execute(["skill", "kit:job", "x", "--show"], context)
    assert report.data["text"] == "Study x. !`touch ran`"
    assert not (project / "ran").exists()
    assert context.session.conversation.loaded == {}


def test_an_unknown_or_ambiguous_name_is_explained(context, install):
    with pytest.raises(DshError, match="Did you mean job"):
        execute(["skill", "jobs"], context)
    install("other", {"commands/go.md": "Go"})
    with pytest.raises(DshError, match="kit:go, other:go"):
        execute(["skill", "go"], context)


@pytest.mark.parametrize(
    "typed",
    ["SELECT * FROM 'o.csv'  WHERE \"n\" = 'A  B'", "don't", "don't use Bo's", r"\d+ in #12", "''"],
)
def test_arguments_arrive_as_typed(context, typed):
    report = execute(split(f"skill --show job {typed}"), context)
    assert report.data["text"].startswith(f"Study {typed}. ")


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("Don't use the customer's name # a comment", "Don't use the customer's name"),
        ('"Years start in May"', "Years start in May"),
        ("Write 'n/a' for none --description Gaps", "Write 'n/a' for none"),
    ],
)
def test_a_memory_is_kept_as_typed(context, typed, kept):
    assert execute(split(f"memory add note {typed}"), context).data[0]["body"] == kept


@pytest.mark.parametrize(
    ("line", "plugin"), [("skill check-join", "dataframes"), ("mcp call sqlite tables", "sqlite")]
)
def test_what_is_not_installed_is_traced_to_its_plugin(line, plugin):
    with pytest.raises(DshError, match=f"install {plugin}@starter"):
        execute(split(line), InKernel())


def test_loading_a_skill_again_says_that_it_replaces_the_first(context):
    said = [execute(["skill", "job", word], context).blocks[0].text for word in ("a", "a", "b")]
    assert ["replaces" in text for text in said] == [False, False, True]
    context.session.close()
