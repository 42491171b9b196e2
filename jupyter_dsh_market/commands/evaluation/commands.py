"""`eval` runs the test cases of a skill or plugin, and `eval compare` compares two results."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from ...config import typed_path
from ...display.report import Block, Code, Report, Text
from ...errors import DshError, NotFoundError
from ...market.trust.describe import describe
from ..context import CommandContext
from ..parser.spec import Argument, command
from ..wording import installed_names

if TYPE_CHECKING:
    from ...evaluation.subject import Subject
    from ...formats.evals.suite import Suite

MAX_COST = 5.0


@command(
    "eval",
    Argument("path", "A folder, or an installed plugin or skill.", complete=installed_names),
    Argument("--case", "Run only the cases with this name or glob.", "repeated", "NAME"),
    Argument("--runs", "Runs of each case on each side. The default is 3.", metavar="N", type=int),
    Argument("--model", "The model to test. The default is the session's.", metavar="NAME"),
    Argument("--grader", "The grading model. The default is the one tested.", metavar="NAME"),
    Argument("--allow", "Add an allow rule for the runs, such as `Python`.", "repeated", "RULE"),
    Argument("--load", "Load the skill for the model, which then need not find it.", "flag"),
    Argument("--trust", "Let the cases' commands and the plugin's hooks and servers run.", "flag"),
    Argument("--timeout", "The time limit of each run.", metavar="SECONDS", type=float),
    Argument("--max-cost", "Stop at this cost. The default is 5.", metavar="DOLLARS", type=float),
    Argument("--resume", "Go on with the last evaluation.", "flag"),
    Argument("--dry-run", "Only estimate the cost.", "flag"),
)
def evaluate(
    context: CommandContext,
    path: str,
    case: Sequence[str] = (),
    runs: int | None = None,
    model: str = "",
    grader: str = "",
    allow: Sequence[str] = (),
    load: bool = False,
    trust: bool = False,
    timeout: float | None = None,
    max_cost: float = MAX_COST,
    resume: bool = False,
    dry_run: bool = False,
) -> Report:
    """Measure whether a skill or plugin helps, by running its test cases with and without it.

    Each run has a fresh kernel and a scratch folder. Nobody is asked for approval during a run, so
    a call that no rule allows is denied. An interrupt keeps the runs that are done.
    """
    from ...evaluation.grading import Grader
    from ...evaluation.runner import Runner
    from ...evaluation.subject import find_subject
    from . import reports

    for option, value in {"--runs": runs, "--timeout": timeout, "--max-cost": max_cost}.items():
        if value is not None and not value > 0:
            raise DshError(f"{option} has to be more than 0.")
    subject = find_subject(context.market, path)
    suite = _selected_cases(subject, case)
    if not dry_run:
        subject = _settle_trust(context, subject, suite, trust)
    _require_cases(subject, suite)
    session = context.session
    tested = session.find_model(model) if model else session.model
    grading = session.find_model(grader) if grader else tested
    control = Grader(grading, session)
    if not dry_run:
        tested.check_key()
        if any(each.worded for each in suite.cases):
            context.progress(f"Checking that {grading.name} can grade")
            if not control.can_grade():
                _skip_worded_checks(suite, grading.name)
                _require_cases(subject, suite)
    cases = [
        replace(each, runs=runs or each.runs, seconds=timeout or each.seconds)
        for each in suite.cases
    ]
    runner = Runner(session, subject, cases, tested, grading, allow, load)
    evaluation, file = runner.resume() if resume else runner.begin()
    evaluation.skipped = suite.skipped
    evaluation.control += control.usage
    estimate = runner.estimate(evaluation)
    plan = reports.plan_blocks(evaluation, len(cases), estimate, max_cost)
    if dry_run:
        data = {"cases": [each.name for each in cases], "skipped": suite.skipped}
        return Report(data | {"runs": evaluation.planned, "estimate": asdict(estimate)}, plan)
    context.show(plan)
    with suppress(KeyboardInterrupt):
        runner.run(evaluation, file, max_cost, context.progress)
    blocks = reports.result_blocks(evaluation, max_cost, chart=context.surface == "kernel")
    blocks += [Text(f"Every answer and verdict is in {file}", "muted")] if evaluation.runs else []
    return Report(evaluation.to_json() | {"file": str(file)}, blocks, not evaluation.is_finished)


@command(
    "eval compare",
    Argument("before", "A result's file. Or a skill or plugin, to compare its last two results."),
    Argument("after", "The file of the other result.", "optional"),
)
def compare(context: CommandContext, before: str, after: str = "") -> Report:
    """Compare two evaluations case by case, such as those of two models or two versions."""
    from ...evaluation.results import read_evaluation
    from ...evaluation.runner import saved_results
    from ...evaluation.subject import find_subject
    from .reports import comparison

    if after:
        files = [typed_path(before), typed_path(after)]
    else:
        files = saved_results(find_subject(context.market, before))[-2:]
    if len(files) < 2:
        raise DshError(f"{before} has not been evaluated twice.", "Or name two results' files.")
    for file in files:
        if not file.is_file():
            raise DshError(f"{file} is not a file.")
    return comparison(*map(read_evaluation, files))


def _selected_cases(subject: Subject, patterns: Sequence[str]) -> Suite:
    from ...formats.evals.suite import read_suite

    suite = read_suite(subject.folders)
    names = [*(case.name for case in suite.cases), *suite.skipped]
    if not names:
        remedy = f"Write them in {subject.folder / 'evals' / 'evals.json'}."
        raise DshError(f"{subject.name} has no test cases.", remedy)
    chosen = set()
    for pattern in patterns or ["*"]:
        if not (found := [name for name in names if name == pattern or fnmatchcase(name, pattern)]):
            raise NotFoundError("case", pattern, names)
        chosen.update(found)
    suite.cases = [case for case in suite.cases if case.name in chosen]
    suite.skipped = {name: reason for name, reason in suite.skipped.items() if name in chosen}
    return suite


def _require_cases(subject: Subject, suite: Suite) -> None:
    if not suite.cases:
        reasons = "".join(f"\n{name}: {reason}" for name, reason in suite.skipped.items())
        raise DshError(f"No test case of {subject.name} can be run.{reasons}")


def _skip_worded_checks(suite: Suite, grader: str) -> None:
    """Keep only the checks that code makes, and the cases that still have a scored one."""
    suite.skipped["Every worded check"] = (
        f"{grader} could not tell a right answer from a wrong one. Name another with --grader."
    )
    cases, suite.cases = suite.cases, []
    for case in cases:
        checks = tuple(check for check in case.checks if check not in case.worded)
        if any(check.weight for check in checks):
            suite.cases.append(replace(case, checks=checks))
        else:
            suite.skipped[case.name] = "Its score depends only on worded checks."


def _settle_trust(context: CommandContext, subject: Subject, suite: Suite, trust: bool) -> Subject:
    """Ask about the code that would run. Without approval, the cases that have any are skipped."""
    origin = subject.origin
    own = [] if origin.trusted else describe(origin.components)
    with_commands = [] if subject.may_run_commands else [c for c in suite.cases if c.commands]
    lines = [*own, *("\n".join([f"# Case {c.name}", *c.commands]) for c in with_commands)]
    if not lines:
        return subject
    shown: list[Block] = [
        Text("This code would run as you, and no rule confines it:"),
        Code("\n".join(lines)),
    ]
    if trust or context.confirm("Let it run for this evaluation?", shown):
        return replace(subject, origin=replace(origin, trusted=True))
    if own:
        warning = "Its hooks, servers and inline commands stay off. Read them, then add --trust."
        context.show([Text(warning, "warning")])
    for case in with_commands:
        suite.cases.remove(case)
        suite.skipped[case.name] = "It runs commands of its own. Read them, then add --trust."
    return subject
