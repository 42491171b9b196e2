import pytest

from tests.support.internals.formats import Components, read_folder, read_skills
from tests.support.repositories import skill, write_tree

PLAIN = "---\nname: a\ndescription: Café\nallowed-tools:\n  - Read\n---\nRun !`date`\nnow\n"


def test_a_bom_and_crlf_give_the_same_skill_as_the_plain_file(plugin_of):
    saved = b"\xef\xbb\xbf" + PLAIN.replace("\n", "\r\n").encode()
    plain = plugin_of({"skills/a/SKILL.md": PLAIN})
    assert plugin_of({"skills/a/SKILL.md": saved}) == plain
    assert plain.components.skills[0].inline_shell == ("date",)


def test_a_colon_in_a_description_does_not_hide_the_skill(plugin_of):
    text = "---\nname: a\ndescription: Profile data. Use when: a frame is new\n---\nBody"
    (found,) = plugin_of({"skills/a/skill.md": text}).components.skills
    assert found.description == "Profile data. Use when: a frame is new"


@pytest.mark.parametrize(
    ("content", "reason"),
    [(PLAIN.encode("utf-16"), "not UTF-8"), (b"x" * 2_000_001, "limit of 2 MB")],
    ids=["utf-16", "too large"],
)
def test_an_unreadable_skill_is_listed_with_path_and_reason(plugin_of, content, reason):
    plugin = plugin_of({"skills/bad/SKILL.md": content, "skills/a/SKILL.md": PLAIN})
    (fault,) = plugin.diagnostics
    assert (fault.path, fault.severity) == ("skills/bad/SKILL.md", "error")
    assert reason in fault.message
    assert [one.name for one in plugin.components.skills] == ["a"]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (PLAIN.encode("cp1252"), "not valid UTF-8"),
        ("---\nname: a\nBody", "never ends"),
        ("", "is empty"),
        (skill("a", "A", user_invocable="maybe"), "`user-invocable` is not true or false"),
        (skill("a", "A", background=True), "`background` has no effect"),
    ],
)
def test_a_doubtful_skill_loads_with_a_warning(plugin_of, content, warning):
    plugin = plugin_of({"skills/a/SKILL.md": content})
    assert len(plugin.components.skills) == 1
    assert [warning in fault.message for fault in plugin.diagnostics] == [True]


def test_every_key_of_a_skill_is_read(plugin_of):
    text = """---
name: Writing Rules
description: Writes.
when_to_use: On request.
argument-hint: [topic]
arguments: topic length
disable-model-invocation: Yes
user-invocable: off
allowed-tools: Bash(git add:*) Bash(echo a, b), Read
disallowed-tools: [Write]
model: opus
effort: high
context: fork
agent: Explore
paths: "*.{py,ipynb}, my docs/**"
shell: powershell
hooks:
  Stop:
    - hooks: [{type: command, command: done, once: true, timeout: 5}]
---
Bödy"""
    plugin = plugin_of({"skills/write/SKILL.md": text})
    (found,) = plugin.components.skills
    (hook,) = found.hooks
    assert (hook.event, hook.command, hook.once, hook.timeout) == ("Stop", "done", True, 5)
    assert vars(found) == {
        "name": "write",
        "alias": "writing-rules",
        "path": "skills/write/SKILL.md",
        "kind": "skill",
        "description": "Writes. On request.",
        "size": 5,
        "argument_hint": "[topic]",
        "arguments": ("topic", "length"),
        "model_invocable": False,
        "user_invocable": False,
        "allowed_tools": ("Bash(git add:*)", "Bash(echo a, b)", "Read"),
        "disallowed_tools": ("Write",),
        "model": "opus",
        "effort": "high",
        "fork": True,
        "agent": "Explore",
        "paths": ("*.{py,ipynb}", "my docs/**"),
        "shell": "powershell",
        "hooks": (hook,),
        "inline_shell": (),
    }
    assert plugin.diagnostics == ()


def test_kimi_and_codex_have_their_own_ways_to_keep_a_skill_from_the_model(plugin_of):
    plugin = plugin_of(
        {
            "skills/a/SKILL.md": skill("a", "A", type="flow"),
            "skills/b/SKILL.md": skill("b", "B", disableModelInvocation=True),
            "skills/c/SKILL.md": skill("c", "C"),
            "skills/c/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
            "skills/d/SKILL.md": skill("d", "D"),
        }
    )
    assert [one.name for one in plugin.components.skills if one.model_invocable] == ["d"]


def test_commands_are_named_by_their_path_and_helper_files_are_not_commands(plugin_of):
    helpers = dict.fromkeys(["_shared.md", "README.md", "x.toml", "._run.md"], "text")
    files = {"run.md": "# Run it\nall\n\nMore", "git/Push Now.MD": "Push"} | helpers
    plugin = plugin_of({f"commands/{name}": text for name, text in files.items()})
    assert [(one.name, one.description) for one in plugin.components.commands] == [
        ("git:Push-Now", "Push"),
        ("run", "Run it all"),
    ]


@pytest.mark.parametrize(
    ("keys", "tools", "withheld"),
    [
        ({}, None, ()),
        ({"tools": "*", "disallowedTools": "Bash"}, None, ("Bash",)),
        ({"tools": []}, (), ()),
        ({"tools": "Read, Bash(git log:*)"}, ("Read", "Bash(git log:*)"), ()),
        ({"readonly": True}, None, ("Write", "Edit", "NotebookEdit")),
        ({"tools": ["search", "execute/runInTerminal"]}, ("Read", "Glob", "Grep", "Bash"), ()),
    ],
)
def test_a_subagent_has_the_tools_that_its_dialect_means(plugin_of, keys, tools, withheld):
    (agent,) = plugin_of({"agents/a.agent.md": skill("a", "A", **keys)}).components.agents
    assert (agent.name, agent.tools, agent.disallowed_tools) == ("a", tools, withheld)


def test_a_subagent_keeps_its_settings_and_is_told_which_are_ignored(plugin_of):
    keys = {"model": ["GPT 5", "x"], "maxTurns": 4, "skills": "a, b", "permissionMode": "plan"}
    plugin = plugin_of({"agents/review.md": skill("my-review", "A", **keys)})
    (agent,) = plugin.components.agents
    assert (agent.alias, agent.model, agent.max_turns) == ("my-review", "GPT 5", 4)
    assert agent.skills == ("a", "b")
    assert "`permissionMode` has no effect" in plugin.diagnostics[0].message


def test_a_folder_of_ones_own_may_link_to_skills_within_the_boundary(tmp_path):
    files = {
        ".agents/skills/a/SKILL.md": PLAIN,
        ".claude/skills/b.md": "B",
        ".claude/agents/c.md": "C",
    }
    write_tree(tmp_path, files)
    (tmp_path / ".claude/skills/a").symlink_to("../../.agents/skills/a")
    found, faults = read_folder(tmp_path / ".claude", tmp_path)
    assert [one.path for one in (*found.skills, *found.agents)] == [
        "skills/a/SKILL.md",
        "skills/b.md",
        "agents/c.md",
    ]
    assert faults == ()
    found, faults = read_skills(tmp_path / ".claude/skills")
    assert ([one.name for one in found.skills], faults[0].path) == (["b"], "a")
    assert (
        read_skills(tmp_path / "missing") == read_folder(tmp_path / "missing") == (Components(), ())
    )
