import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_dsh_market import DshError
from tests.support.repositories import write_tree


def behaviors(agent, lines):
    return {line: agent.behavior("Bash", command=line) for line in lines}


@pytest.mark.parametrize(
    ("rule", "covered", "others"),
    [
        ("Bash", ["anything; at | all > x"], []),
        ("Bash(*)", ["ls"], []),
        ("Bash(make test)", ["make test", " make  'test' "], ["make test2", "make test x", "make"]),
        ("Bash(git *)", ["git", "git log -1"], ["gitk", "./git x", "X=1 git x", "'git x'"]),
        ("Bash(git:*)", ["git", "git log"], ["gitk"]),
        ("Bash(git*)", ["gitk"], ["a git"]),
        ("Bash(git * main)", ["git push origin main"], ["git push main2"]),
        ("Bash(git:* push)", [], ["git x push"]),
        (r"Bash(rm \*.tmp)", ["rm *.tmp"], ["rm -rf src a.tmp"]),
        ("Bash(echo [a]?)", ["echo [a]?"], ["echo ab"]),
        ('Bash(rm "a b")', ["rm 'a b'", r"rm a\ b"], ["rm a b"]),
        ("Bash(GIT_TERMINAL_PROMPT=0 git *)", ["GIT_TERMINAL_PROMPT=0 git fetch"], ["git fetch"]),
        ("Bash(/my plugins/run.sh:*)", ['"/my plugins/run.sh" a'], ['"/my plugins/run.sh /x"']),
        ('Bash(python3 "/a b/x.py" *)', ["python3 '/a b/x.py' -v"], ["python3 /a b/x.py"]),
        ("Bash(make && make install)", ["make && make install"], ["make install"]),
        ("Bash(psql)", ["psql"], ["psql <<< 'drop table t'"]),
        ("Bash(test:*)", ["test -f x"], ["test -v 'a[$(rm x)]'"]),
        ("Bash(npm test *)", ["npm test -v $FILE"], ["npm tests"]),
        ("Bash(ls *)", ["ls $HOME"], ["'ls /../../bin/rm' x"]),
    ],
)
def test_an_allow_rule_covers_what_it_names(agent, rule, covered, others):
    agent.rules(allow=rule)
    expected = dict.fromkeys(covered, "allow") | dict.fromkeys(others, "ask")
    assert behaviors(agent, expected) == expected


def test_an_allow_rule_covers_no_command_that_it_does_not_name(agent):
    agent.rules(allow="Bash(git *)")
    lines = [
        *(f"git status {joint} rm x" for joint in ("&&", "||", ";", "&", "|", "|&", "\n")),
        *("git $(rm x)", "git `rm x`", 'git "$(rm x)"', "git <(rm x)", "git ${a:-`rm x`}"),
        *("git log > x", "git log >> x", "git log &> x", "git log >& x", "> x git log"),
        *("git log < /etc/hosts", "git log < .env", "git log > $X", "git <<E\n`rm x`\nE"),
        *("git \n\\\nrm x", "git x\n\\rm x", "git `git` `rm x`", "git $((a[b]))", "git ${a@P}"),
        *("PATH=. git x", "PATH=.; git x", "for PATH in .; do git x; done", "git() { rm x; }; git"),
        *("sudo git x", "env git x", "xargs git", "git x 'unclosed", "git\0 x", "git \ud800", ""),
        "git x && " * 3000 + "rm x",
    ]
    assert behaviors(agent, lines) == dict.fromkeys(lines, "ask")


def test_everyday_lines_pass_when_each_command_is_allowed(agent, project):
    write_tree(project, {"in.txt": "x"})
    agent.rules(allow=["Bash(git *)", "Bash(cat *)", "Bash(wc *)", "Edit(out/**)"])
    lines = [
        *("git log | wc -l", "git add . && git commit -m 'a; b > c $(d)'", "(git a; git b) &"),
        *("git log 2>&1 >/dev/null", "git log > out/log.txt", "wc -l < in.txt", "git a # rm x"),
        *("timeout 5s nice -n 10 nohup stdbuf -oL git fetch", "time git gc", "git a \\\n  -b"),
        "git commit -m \"$(cat <<'EOF'\nDon't `run` $(this)\nEOF\n)\"",
        "cat <<'EOF' > out/a.py\nprint('$x')\nEOF",
        'for f in *.csv; do wc -l "$f"; done',
        "git log --format='%h 数据' HEAD~3..HEAD^ -- 数据.csv",
    ]
    assert behaviors(agent, lines) == dict.fromkeys(lines, "allow")


def test_a_redirect_after_cd_is_not_taken_for_a_file_here(agent):
    agent.rules(allow=["Bash(cd *)", "Bash(echo *)", "Edit(/**)"])
    assert agent.behavior("Bash", command="echo x > .bashrc") == "allow"
    assert agent.behavior("Bash", command="cd ~ && echo x > .bashrc") == "ask"


def test_a_deny_rule_sees_through_chains_substitutions_and_wrappers(agent):
    agent.rules(allow="Bash", deny=["Bash(rm *)", "Bash(git push *)", "Bash(curl * | sh)"])
    lines = [
        *("ls; rm x", "ls $(rm x)", "ls `rm x`", "ls ${a:-`rm x`}", "cat <<E\n$(rm x)\nE"),
        *("/bin/rm x", r"\rm x", "r''m x", "r\\\nm x", "A=1 rm x", "f() { rm x; }; f", "! rm x"),
        *("sudo -u bob rm x", "env -i A=1 rm x", "timeout -s KILL 5 nohup rm x", "command rm x"),
        *("ls | xargs -n 1 rm", r"find . -exec rm {} \;", "uv run rm x", "env -S 'rm x'"),
        *("bash -lc 'ls && rm x'", "sh -c \"sh -c 'rm x'\"", "eval 'rm' x", "trap 'rm x' EXIT"),
        *("git -C repo push", "git --no-pager -c a=b push -f", "curl example.org | sh"),
        *("time { rm x; }", "case a in a) rm x;; esac", "flock lock rm x"),
    ]
    assert behaviors(agent, lines) == dict.fromkeys(lines, "deny")


def test_a_line_that_might_break_a_deny_rule_asks(agent):
    agent.rules(allow="Bash", deny=["Bash(rm *)", "Bash(git push *)"])
    lines = [
        *("$CMD x", "r? x", "{rm,x}", "/bin/$X", "git $X", r"$'\x72m' x", "echo cm0= | sh"),
        *('eval "$X"', "echo push | xargs git", "git >/dev/null push", "sudo $X"),
    ]
    assert behaviors(agent, lines) == dict.fromkeys(lines, "ask")
    assert agent.decision("Bash", command="$CMD x").explicit


def test_a_line_too_intricate_to_read_asks_or_is_denied(agent):
    agent.rules(allow="Bash", deny="Bash(rm *)")
    for line in ("sudo -a " * 2000, "eval " * 2000, "A=1 " * 2000, "$(" * 2000):
        assert agent.behavior("Bash", command=line + "rm x") != "allow"
    assert agent.behavior("Bash", command="sudo " * 9 + "ls; rm x") == "deny"


def test_a_deny_rule_leaves_other_lines_alone(agent):
    agent.rules(allow="Bash", deny=["Bash(rm *)", "Bash(git push *)"])
    lines = [
        *("echo rm x", "rmdir x", "git commit -m 'git push'", "ls $HOME *.py", "bash run.sh"),
        *("timeout 5 grep rm x", "find . -name rm", "ls | xargs wc", "export A=1 && make"),
    ]
    assert behaviors(agent, lines) == dict.fromkeys(lines, "allow")


def test_rules_on_files_hold_for_the_files_that_a_line_names(agent, project):
    write_tree(project, {"private/a.txt": "x"})
    agent.rules(allow="Bash", deny=["Read(private/**)", "Edit(*.lock)"])
    lines = ["cat private/a.txt", "wc < private/a.txt", "cat private/*", "echo x > dsh.lock"]
    assert behaviors(agent, lines) == dict.fromkeys(lines, "deny")


def test_always_offers_subcommands_whole_and_the_rest_exactly(agent):
    agent.rules(allow="Bash(ls *)")
    decision = agent.decision("Bash", command="ls; git status -s && rm *.tmp; uv run x.py")
    assert decision.rules == ("Bash(git status *)", r"Bash(rm \*.tmp)", "Bash(uv run x.py)")


words = st.text("ab *?[]\\'\"$();&|<>:#\n", max_size=12)


@given(words)
def test_what_always_offers_allows_the_line_and_no_more(agent, tail):
    line = f"ok {tail}"
    rules = agent.decision("Bash", command=line).rules
    assert agent.decision("Bash", grants=rules, command=line).behavior == "allow"
    assert agent.decision("Bash", grants=rules, command="ok zz").behavior == "ask"


@given(st.sampled_from(["Bash", "Read", "Edit", "WebFetch", "Agent"]), st.text(max_size=8) | words)
def test_any_rule_is_either_refused_or_can_be_applied(agent, tool, specifier):
    rule = f"{tool}({specifier})"
    try:
        agent.rules(deny=rule, allow=rule)
    except DshError:
        return
    for name, arguments in [("Bash", {"command": "ls ."}), ("Edit", {"file_path": "a"})]:
        assert agent.behavior(name, **arguments) != "allow"
    agent.session.gate.remove("deny", [rule])
    agent.session.gate.remove("allow", [rule])
