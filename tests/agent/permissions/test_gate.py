import json
from dataclasses import replace

import pytest

from jupyter_dsh_market import DshError, Market
from tests.support.internals.agent import Call, Tool, matches, names_tool, parse_rule
from tests.support.internals.system import preferences
from tests.support.repositories import skill, write_tree
from tests.support.tools import Agent

TICKET = Tool("mcp__jira__cloud__file", "", {}, None, "remote", aliases=("mcp__plugin_j_c__file",))


def reads(agent, *paths):
    return [agent.behavior("Read", file_path=str(path)) for path in paths]


def test_by_default_only_reading_the_project_is_allowed(agent):
    assert agent.behavior("Read", file_path="a.txt") == "allow"
    assert agent.behavior("TodoWrite", todos=[]) == "allow"
    for tool, arguments, rule in [
        ("Bash", {"command": "ls"}, "Bash(ls)"),
        ("Write", {"file_path": "a.txt"}, "Edit(/**)"),
        ("NotebookEdit", {"notebook_path": "/srv/a[1].ipynb"}, r"Edit(//srv/a\[1].ipynb)"),
        ("Read", {"file_path": "/srv/a.txt"}, "Read(//srv/a.txt)"),
        ("Grep", {"pattern": "x", "path": "/usr"}, "Read(//usr/**)"),
        ("Read", {"file_path": "/srv/a "}, "Read(//srv/a[ ])"),
        ("Glob", {"pattern": "/*"}, "Read(//**)"),
        ("Glob", {"pattern": "/usr/*"}, "Read(//usr/**)"),
        ("WebFetch", {"url": "https://Example.org/a"}, "WebFetch(domain:example.org)"),
        (TICKET, {}, TICKET.name),
    ]:
        decision = agent.decision(tool, **arguments)
        assert (decision.behavior, decision.explicit, decision.rules) == ("ask", False, (rule,))
        assert agent.behavior(tool, grants=[rule], **arguments) == "allow"


def test_deny_comes_before_ask_and_ask_before_allow_however_specific(agent):
    agent.rules(allow="Bash(git status)", ask="Bash(git *)")
    assert agent.behavior("Bash", command="git status") == "ask"
    agent.rules(deny="Bash")
    assert agent.behavior("Bash", command="git status") == "deny"


def test_files_that_usually_hold_secrets_ask(agent):
    secret = [
        *(
            ".env",
            "a/.ENV.local",
            "prod.env",
            ".ssh/config",
            "keys/id_rsa",
            "tls.pem",
            "secrets/db",
            ".netrc",
        ),
        *(".streamlit/secrets.toml", ".git/config", "credentials.json", ".env.bak", ".mcp.json"),
        ".ipynb_checkpoints/credentials-checkpoint.json",
    ]
    assert reads(agent, *secret) == ["ask"] * len(secret)
    plain = [".env.example", "environment.yml", "token.py", "id_rsa.pub", "keys.csv", "~$a.xlsx"]
    assert reads(agent, *plain) == ["allow"] * len(plain)


def test_a_secret_needs_a_rule_that_names_it(agent):
    assert agent.behavior("Read", grants=["Read", "Read(**)"], file_path=".env") == "ask"
    agent.rules(allow=["Read(//**)", "Read(~/.aws/**)"])
    assert reads(agent, ".env", "~/.aws/config") == ["ask", "allow"]
    agent.rules(allow=agent.decision("Read", file_path=".env").rules)
    assert reads(agent, ".env", "a/.env") == ["allow", "ask"]


def test_links_and_dots_are_resolved(agent, project, home):
    write_tree(project, {".env": "x", "a.txt": "x"})
    (project / "out").symlink_to(home)
    (project / "notes.txt").symlink_to(".env")
    (project / "loop").symlink_to("loop")
    (home / "in.txt").symlink_to(project / "a.txt")
    assert reads(agent, "out/x", "notes.txt", "../x", "out/../x", "~/x") == ["ask"] * 5
    assert reads(agent, home / "in.txt", "sub/../a.txt", "loop") == ["allow"] * 3
    agent.rules(allow="Edit(out/**)")
    assert agent.behavior("Write", file_path="out/.bashrc") == "ask"


def test_only_active_plugins_can_be_read(agent, install):
    path = install("data", {"skills/a/SKILL.md": skill("a", "A")}, trust=False) / "skills/a/x.md"
    assert reads(agent, path, path.parents[4] / "other.md") == ["allow", "ask"]
    Market().disable("data")
    assert reads(agent, path) == ["ask"]


def test_the_store_is_closed_even_when_home_is_the_project(home, monkeypatch):
    monkeypatch.chdir(home)
    agent = Agent()
    agent.rules(allow=["Edit", "Edit(~/**)"])
    assert reads(agent, ".dsh/market/a.json", ".dsh/market/outputs/a.txt") == ["ask", "allow"]
    for path in (preferences().path, "repo/.git/hooks/pre-commit", "repo/.claude/settings.json"):
        assert agent.behavior("Write", file_path=str(path)) == "ask"


@pytest.mark.parametrize(
    ("specifier", "named", "others"),
    [
        ("*.csv", ["a.csv", "deep/a.csv"], ["a.txt"]),
        ("/src/*.py", ["src/a.py"], ["lib/src/a.py", "src/deep/a.py"]),
        ("./a.txt", ["a.txt"], ["deep/a.txt"]),
        ("data/", ["data/a", "x/data/a/b"], ["database"]),
        ("~/notes/**", ["~/notes/a/b"], ["notes/a", "~/notes2/a"]),
        ("//srv/data/**", ["/srv/data/a"], ["srv/data/a"]),
        ("../shared/**", ["../shared/a"], ["shared/a"]),
    ],
)
def test_path_rules_are_gitignore_patterns(agent, specifier, named, others):
    for behavior in ("allow", "deny"):
        agent.rules(**{behavior: f"Edit({specifier})"})
        found = [agent.behavior("Write", file_path=path) for path in named + others]
        assert found == [behavior] * len(named) + ["ask"] * len(others)


def test_a_deny_rule_holds_from_a_subfolder_in_any_case_and_through_links(
    agent, project, home, monkeypatch
):
    write_tree(project, {"dsh.lock": '{"version": 1}', "notebooks/a": "", "hr/pay.csv": ""})
    write_tree(home, {"vault/a": ""})
    (project / "vault").symlink_to(home / "vault")
    (project / "notebooks/pay").symlink_to(project / "hr/pay.csv")
    monkeypatch.chdir(project / "notebooks")
    agent.rules(
        allow="Read", deny=["Read(./hr/**)", "Read(vault/**)", "Read(*.db)", "Read(/srv/x)"]
    )
    paths = ["../hr/pay.csv", "../HR/pay.csv", "pay", home / "vault/a", "~/a.db", "/srv/x"]
    assert reads(agent, *paths) == ["deny"] * len(paths)
    assert agent.behavior("Grep", pattern="x", path="../hr") == "deny"
    assert agent.behavior("Edit", file_path="../hr/pay.csv") == "deny"


def test_a_deny_rule_holds_however_an_accent_is_encoded(agent):
    agent.rules(allow="Read", deny=["Read(/caf\u00e9/**)", "Read(re\u0301sume\u0301*)"])
    paths = ["caf\u00e9/a", "cafe\u0301/a", "r\u00e9sum\u00e9.pdf", "RE\u0301SUME\u0301.pdf"]
    assert reads(agent, *paths, "cafe/a") == ["deny"] * len(paths) + ["allow"]


def test_domains_ignore_case_and_a_wildcard_means_subdomains_only(agent):
    agent.rules(allow=["WebFetch(domain:Example.org)", "WebFetch(domain:*.example.net)"])
    urls = {
        "https://EXAMPLE.org.:8443/": "allow",
        "https://a.b.example.net/": "allow",
        "https://example.net/": "ask",
        "https://a.example.org/": "ask",
        "https://example.org@other.test/": "ask",
        "https://other.test/example.org": "ask",
        "https://[": "ask",
    }
    assert {url: agent.behavior("WebFetch", url=url) for url in urls} == urls


def test_a_domain_is_denied_in_either_of_its_spellings(agent):
    agent.rules(allow="WebFetch", deny="WebFetch(domain:xn--bcher-kva.test)")
    agent.rules(deny="WebFetch(domain:münchen.test)")
    for host in ("bücher.test", "xn--bcher-kva.test", "xn--mnchen-3ya.test"):
        assert agent.behavior("WebFetch", url=f"https://{host}/") == "deny"


def test_mcp_rules_name_a_server_or_a_tool(agent):
    for rule in ("mcp__jira__cloud", "mcp__jira__cloud__*", TICKET.name, "mcp__plugin_j_c"):
        assert agent.behavior(TICKET, grants=[rule]) == "allow"
    for rule in ("mcp__jira__clo", "mcp__*", "*", "mcp__jira__cloud__close", "Bash(", "mcp__j*__*"):
        assert agent.behavior(TICKET, grants=[rule]) == "ask"
    agent.rules(deny="mcp__*")
    assert agent.behavior(TICKET) == "deny"


def test_subagents_and_skills_are_denied_by_either_name(agent):
    agent.rules(deny=["Agent(review:critic, scout)", "Skill(deploy)"])
    names = {"critic": "deny", "x:scout": "deny", "other:critic": "allow"}
    assert {name: agent.behavior("Agent", subagent_type=name) for name in names} == names
    loader = Tool("Skill", "", {}, None, "none")
    assert agent.behavior(loader, skill="ops:deploy") == "deny"


def test_saved_rules_reach_a_running_session_and_kernel_rules_do_not(agent):
    other = Agent()
    other.session.gate.add("allow", ["Bash(ls)"], save=True)
    other.rules(allow="Bash(pwd)")
    assert [agent.behavior("Bash", command=line) for line in ("ls", "pwd")] == ["allow", "ask"]


def test_settings_give_rules_and_the_administrators_cannot_be_lifted(home):
    config = {
        "MarketSettings": {"deny": ["Bash(curl *)"]},
        "PermissionSettings": {"allow": ["Bash"]},
    }
    write_tree(home, {".jupyter/jupyter_dsh_config.json": json.dumps(config)})
    agent = Agent()
    with pytest.raises(DshError, match="administrator"):
        agent.session.gate.remove("deny", ["Bash(curl *)"])
    assert [agent.behavior("Bash", command=line) for line in ("ls", "curl x")] == ["allow", "deny"]


def test_a_projects_allow_rules_wait_for_trust_and_its_deny_rules_do_not(agent, project):
    rules = {"allow": ["Bash"], "deny": ["Bash(rm *)"]}
    write_tree(project, {".claude/settings.json": json.dumps({"permissions": rules})})
    assert [agent.behavior("Bash", command=line) for line in ("ls", "rm x")] == ["ask", "deny"]
    Market().trust()
    assert [agent.behavior("Bash", command=line) for line in ("ls", "rm x")] == ["allow", "deny"]


@pytest.mark.parametrize("saved", [{"deny": ["Bash(rm *"]}, {"deny": "Bash"}])
def test_a_faulty_deny_rule_stops_calls_and_is_not_skipped(agent, saved):
    with preferences().edit() as data:
        data["permissions"] = saved
    with pytest.raises(DshError, match=r"preferences\.json"):
        agent.behavior("Bash", command="rm x")


def test_hooks_and_tool_lists_share_the_syntax(agent):
    ctx = agent.session.run_context()
    bash = Call(
        "1",
        replace(TICKET, name="Bash", command_argument="command"),
        {"command": "cd a && git commit -m x"},
        ctx,
    )
    write = Call(
        "2",
        replace(TICKET, name="Write", effect="local", path_argument="file_path"),
        {"file_path": "src/a.ts"},
        ctx,
    )
    assert matches(parse_rule("Bash(git commit:*)"), bash)
    assert not matches(parse_rule("Bash(git push:*)"), bash)
    assert matches(parse_rule("Edit(*.ts)"), write)
    assert not matches(parse_rule("Edit(*.py)"), write)
    assert names_tool("Bash", bash.tool)
    assert not names_tool("Bash(git *)", bash.tool)
    assert names_tool("mcp__jira", TICKET)
    assert names_tool("Edit", write.tool)


@pytest.mark.parametrize(
    "name", ["dsh.lock", ".dsh/memory/a.md", ".dsh/sessions/a.jsonl", ".claude/commands/a.md"]
)
def test_a_broad_rule_does_not_cover_files_that_decide_what_runs(agent, name):
    agent.rules(allow="Edit(/**)")
    assert agent.behavior("Write", file_path=name, content="") == "ask"


@pytest.mark.parametrize(("ruled", "called"), [("kit:file", "declared"), ("declared", "kit:file")])
def test_a_rule_holds_for_both_names_of_a_component(agent, install, ruled, called):
    text = skill("declared", "Does it.")
    install("kit", {"agents/file.md": text, "skills/file/SKILL.md": text})
    agent.rules(deny=[f"Agent({ruled})", f"Skill({ruled})"])
    assert agent.behavior("Agent", prompt="Go", subagent_type=called) == "deny"
    assert agent.behavior("Skill", skill=called) == "deny"
    assert agent.behavior("Agent", prompt="Go") == "allow"


def test_a_misspelt_tool_is_refused_and_one_that_is_yet_to_come_is_not(agent):
    with pytest.raises(DshError, match="Did you mean Python"):
        agent.rules(deny="Pyton")
    agent.rules(deny=["writer", "TodoWrite", "Inspect", "WebSearch", "mcp__later"])


SALARIES = ("Read", {"file_path": "hr/pay.csv"})


@pytest.mark.parametrize(
    ("rule", "denied"),
    [
        (r"Read(hr\**)", SALARIES),
        (r"Read(.\hr\pay.csv)", SALARIES),
        ("Read(*.{csv,db})", SALARIES),
        ('Read("hr/**")', SALARIES),
        ("Read(file_path:hr/**)", SALARIES),
        ("Read($HOME/hr/**)", ("Read", {"file_path": "~/hr/pay.csv"})),
        ("Raed(hr/**)", SALARIES),
        ("Bash(run_in_background:true)", ("Bash", {"command": "ls", "run_in_background": True})),
        ("Bash(command:rm *)", ("Bash", {"command": "ls && rm x"})),
        ("Agent(model:opus)", ("Agent", {"prompt": "Go", "model": "opus"})),
        ("mcp__jira(project:HR*)", (TICKET, {"project": "HR-1"})),
    ],
)
def test_a_deny_rule_in_a_file_stops_what_its_author_meant(agent, project, rule, denied):
    write_tree(project, {".dsh/settings.json": {"permissions": {"deny": [rule]}}})
    agent.rules(allow=["Read", "Bash", "mcp__jira"])
    assert agent.behavior(denied[0], **denied[1]) == "deny"
    others = [
        agent.behavior("Read", file_path="notes.txt"),
        agent.behavior("Bash", command="ls", run_in_background=False),
        agent.behavior("Agent", prompt="Go"),
        agent.behavior(TICKET, project="WEB-1"),
    ]
    assert others == ["allow"] * 4


def test_a_deny_rule_whose_specifier_could_match_nothing_stops_its_whole_tool(agent, project):
    rules = ["WebFetch(https://example.org)", "Python(os.*)", f"{TICKET.name}(projcet:HR)"]
    write_tree(project, {".dsh/settings.json": {"permissions": {"deny": rules}}})
    for tool in ("WebFetch", replace(TICKET, name="Python"), TICKET):
        decision = agent.decision(tool, url="https://example.net")
        assert (decision.behavior, "until it is fixed" in decision.reason) == ("deny", True)


def test_a_program_named_like_an_argument_is_still_a_program(agent):
    agent.rules(allow=["Bash(timeout:*)", "Bash"], deny="Bash(timeout:*)", ask="Bash(timeout:9*)")
    waits = [agent.behavior("Bash", command="ls", timeout=each) for each in (10, 900)]
    assert (waits, agent.behavior("Bash", command="timeout 1 ls")) == (["allow", "ask"], "deny")


@pytest.mark.parametrize("file", [".claude/settings.json", "preferences"])
def test_rules_under_a_key_in_another_case_hold_and_under_a_wrong_key_are_refused(
    agent, project, file
):
    def save(**settings):
        path = preferences().path if file == "preferences" else project / file
        write_tree(path.parent, {path.name: {"version": 1, **settings}})

    save(Permissions={"Deny": ["Bash(rm *)"], "additionalDirectories": ["Data"]})
    assert agent.behavior("Bash", command="rm x") == "deny"
    for wrong in ({"permissions": {"denied": ["Bash(rm *)"]}}, {"deny": ["Bash(rm *)"]}):
        save(**wrong)
        with pytest.raises(DshError, match="would do nothing"):
            agent.behavior("Bash", command="rm x")


def test_a_function_whose_name_is_near_a_built_in_tool_is_not_taken_for_it(agent):
    gate = type(agent.session.gate)(Market(), functions=lambda: ["Reader"])
    gate.add("deny", ["Reader"])
    assert list(map(str, gate.denials())) == ["Reader"]
