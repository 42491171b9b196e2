import pytest

from jupyter_dsh_market import DshError, Market
from tests.support.internals.commands import Context, execute
from tests.support.repositories import marketplace, skill, write_tree

MANIFEST = "plugins/p/.claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"
GOOD = marketplace("m", {"p": {"skills/a/SKILL.md": skill("a", "A")}})


def run(*words):
    return execute(words, Context())


def test_a_new_plugin_is_valid_and_installs_with_all_its_parts():
    parts = [f"--add={part}" for part in ("command", "subagent", "hook", "mcp")]
    run("new", "my-plugin", *parts)
    assert run("validate", "my-plugin", "--strict").data["diagnostics"] == []
    run("install", "./my-plugin", "--trust")
    loadout = Market().loadout()
    assert set(loadout.skills) == {"my-plugin:my-plugin", "my-plugin:explain"}
    assert (len(loadout.agents), len(loadout.hooks), len(loadout.mcp_servers)) == (1, 1, 1)


@pytest.mark.parametrize(
    ("name", "cause"), [("taken", "already exists"), ("My Plugin", "not a name")]
)
def test_new_refuses_and_changes_nothing(project, name, cause):
    write_tree(project, {"taken/notes.md": "Mine"})
    with pytest.raises(DshError, match=cause):
        run("new", name)
    assert sorted(path.name for path in project.rglob("*")) == ["notes.md", "taken"]


@pytest.mark.parametrize(
    "path", [".", MARKETPLACE, MANIFEST, "plugins/p/skills/a", "plugins/p/skills/a/SKILL.md"]
)
def test_validate_takes_a_marketplace_a_plugin_or_a_skill(project, path):
    write_tree(project, GOOD)
    report = run("validate", path, "--strict")
    assert (report.failed, len(report.data["plugins"])) == (False, 1)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({MARKETPLACE: "{"}, "not valid JSON"),
        ({".cursor-plugin/marketplace.json": "{"}, "not valid JSON"),
        ({MARKETPLACE: {"plugins": []}}, "no `name`"),
        (
            {MARKETPLACE: {"name": "m", "plugins": [{"name": "x", "source": "./y"}]}},
            "x: Its source",
        ),
        ({MANIFEST: {}}, "no `name`"),
        ({"plugins/p/hooks/hooks.json": {"Soon": [{"command": "x"}]}}, "'Soon' is not supported"),
        ({"plugins/p/.mcp.json": {"s": {"command": "${CLAUDE_PLUGIN_ROOT}/x"}}}, "does not exist"),
        (
            {
                "plugins/p/.mcp.json": {"s": {"command": "x"}},
                "plugins/p/.cursor-plugin/plugin.json": {"name": "p"},
                "plugins/p/mcp.json": "{",
            },
            "not valid JSON",
        ),
    ],
)
def test_validate_fails_on_an_error(project, files, message):
    write_tree(project, GOOD | files)
    report = run("validate")
    assert (report.failed, report.data["valid"]) == (True, False)
    assert message in report.blocks[0].text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"plugins/p/skills/b/SKILL.md": skill("c", "C")}, "not that of its folder"),
        ({MANIFEST: {"name": "My_Plugin"}}, "kebab-case"),
        ({MANIFEST: {"name": "p", "dependencies": ["q"]}}, "depends on 'q'"),
        ({"plugins/p/.claude-plugin/commands/a.md": "A"}, "Move it to ./commands"),
        ({"plugins/q/.claude-plugin/plugin.json": {"name": "q"}}, "no components"),
    ],
)
def test_a_warning_fails_only_when_strict(project, files, message):
    write_tree(project, GOOD | files)
    report = run("validate")
    assert (report.failed, run("validate", "--strict").failed) == (False, True)
    assert message in report.blocks[0].text


def test_a_folder_with_no_plugin_or_a_wrong_path_never_passes():
    assert run("validate").failed
    with pytest.raises(DshError, match="does not exist"):
        run("validate", "typo")


def hook(command, **keys):
    handler = {"type": "command", "command": command, **keys}
    return {"plugins/p/hooks/hooks.json": {"hooks": {"PreToolUse": [{"hooks": [handler]}]}}}


def server(*args):
    return {"plugins/p/.mcp.json": {"s": {"command": "node", "args": args}}}


def option(keys):
    return {MANIFEST: {"name": "p", "userConfig": {"k": keys}}}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (hook("true", **{"if": "Bash(git *"}), "not a permission rule"),
        (hook("echo ${user_config.k}") | option({}), "cannot go into a shell command"),
        (hook('"${CLAUDE_PLUGIN_ROOT}"/g.sh') | {"plugins/p/g.sh": "true"}, "not executable"),
        (hook('sh -c "node ${CLAUDE_PLUGIN_ROOT}/g"'), "does not exist"),
        ({"plugins/p/hooks/hooks.json": {"stop": [{"command": "./gone.sh"}]}}, "does not exist"),
        (server("--watch", "${CLAUDE_PLUGIN_ROOT}/s.js"), "does not exist"),
        (server("${user_config.k}"), "nobody can set"),
        ({"plugins/p/commands/c.md": "---\nallowed-tools: Bash(git *\n---\nC"}, "not a permission"),
        (option({"type": "secret"}), "unknown type 'secret'"),
        (option({"senstive": True}), "`senstive`"),
        (option("string"), "not an object"),
    ],
)
def test_validate_finds_what_would_fail_only_in_use(project, files, message):
    write_tree(project, GOOD | files)
    report = run("validate", "--strict")
    assert report.failed
    assert message in report.blocks[0].text


@pytest.mark.parametrize(
    "files",
    [
        server("--log", "${CLAUDE_PLUGIN_ROOT}/out.log"),
        hook("bash ${CLAUDE_PLUGIN_ROOT}/g.sh >> ${CLAUDE_PLUGIN_ROOT}/log")
        | {"plugins/p/g.sh": ""},
        hook("./the-projects-own.sh"),
    ],
)
def test_validate_asks_nothing_of_files_that_the_plugin_does_not_start(project, files):
    write_tree(project, GOOD | files)
    assert run("validate", "--strict").data["diagnostics"] == []


@pytest.mark.parametrize(("verb", "cause"), [("validate", "does not exist"), ("new", "not a name")])
def test_the_home_of_nobody_is_an_ordinary_name(verb, cause):
    with pytest.raises(DshError, match=cause):
        run(verb, "~nobodyhere")
