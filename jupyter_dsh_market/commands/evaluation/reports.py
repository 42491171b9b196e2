"""Shows the plan of an evaluation, its result, and a comparison of two results."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from statistics import fmean

from ...agent.types.events import Usage
from ...display.report import Block, Interval, Intervals, Report, Table, Text, Tone
from ...errors import DshError
from ...evaluation.rates import Rate
from ...evaluation.results import UNREADABLE, Evaluation, Run
from ...phrases import counted
from ..wording import one_line

SIDES = {True: "With the skill", False: "Without it"}


def plan_blocks(evaluation: Evaluation, cases: int, estimate: Usage, limit: float) -> list[Block]:
    runs = counted(evaluation.planned - len(evaluation.runs), "run")
    tokens = round(estimate.input_tokens + estimate.output_tokens, -3)
    cost = "The price is not known, so no limit on cost applies."
    if estimate.cost is not None:
        cost = f"That is about ${estimate.cost:.2f}, and it stops at ${limit:g}."
    return [
        Text(f"{evaluation.subject} on {evaluation.model}: {counted(cases, 'case')}, {runs}."),
        Text(f"A rough estimate is {tokens:,} tokens. {cost}", "muted"),
        *(Text(f"{name} is skipped. {why}", "warning") for name, why in evaluation.skipped.items()),
    ]


def result_blocks(evaluation: Evaluation, max_cost: float, *, chart: bool) -> list[Block]:
    blocks: list[Block] = []
    if evaluation.cases:
        blocks += [_chart(evaluation)] if chart else []
        blocks += [_case_table(evaluation), Text(""), _side_table(evaluation)]
        blocks.append(_conclusion("The skill", evaluation.rate(True) - evaluation.rate(False)))
    blocks += [Text(warning, "warning") for warning in _warnings(evaluation)]
    if not evaluation.is_finished:
        is_spent = (evaluation.usage.cost or 0) >= max_cost
        done = sum(not run.attempt.error for run in evaluation.runs)
        progress = f"It has made {done} of {evaluation.planned} runs."
        remedy = "Add --resume"
        if is_spent:
            remedy = f"The limit of ${max_cost:g} is spent. {remedy} and a higher --max-cost"
        blocks.append(Text(f"{progress} {remedy} to go on.", "warning"))
    return blocks


def comparison(before: Evaluation, after: Evaluation) -> Report:
    """Compare the runs with the skill, on the cases that both evaluations have."""
    shared = [case for case in before.cases if case in after.cases]
    if not shared:
        raise DshError("The two evaluations have no case in common.")
    rows, cases = [], {}
    for case in shared:
        old, new = before.rate(True, case), after.rate(True, case)
        baseline = " → ".join(f"{each.rate(False, case).value:.0%}" for each in (before, after))
        rows.append((case, f"{old.value:.0%} → {new.value:.0%}", _change(new - old), baseline))
        cases[case] = {"before": before.rates(case), "after": after.rates(case)}
    change = after.rate(True, *shared) - before.rate(True, *shared)
    labels = [
        (label, f"{each.subject} on {each.model}, graded by {each.grader}, {each.started}")
        for label, each in (("Before", before), ("After", after))
    ]
    blocks: list[Block] = [
        Table((), labels),
        Table(("Case", SIDES[True], "Change", SIDES[False]), rows),
        _conclusion("The change", change),
    ]
    if left_out := sorted({*before.cases} ^ {*after.cases}):
        blocks.append(Text(f"Only one of them has {', '.join(left_out)}.", "muted"))
    return Report({"cases": cases, "change": asdict(change), "left_out": left_out}, blocks)


def _chart(evaluation: Evaluation) -> Intervals:
    groups = [(case, [case]) for case in evaluation.cases]
    if len(groups) > 1:
        groups.insert(0, ("All cases", evaluation.cases))
    rows = [
        (label, [Interval(**asdict(evaluation.rate(side, *cases))) for side in SIDES])
        for label, cases in groups
    ]
    return Intervals(list(SIDES.values()), rows)


def _case_table(evaluation: Evaluation) -> Table:
    rows = []
    for case in evaluation.cases:
        helped, alone = evaluation.rate(True, case), evaluation.rate(False, case)
        scores = f"{helped.value:.0%}", f"{alone.value:.0%}", _change(helped - alone)
        runs = evaluation.side(True, case)
        failures = Counter(v.text for run in runs for v in run.verdicts if not v.passed)
        failed = one_line(failures.most_common(1)[0][0], 60) if failures else ""
        rows.append((case, *scores, _loaded(runs), Text(failed, "muted")))
    return Table(("Case", "With", "Without", "Change", "Loaded", "Fails most with it"), rows)


def _side_table(evaluation: Evaluation) -> Table:
    rows = []
    for side, label in SIDES.items():
        rate, attempts = evaluation.rate(side), [run.attempt for run in evaluation.side(side)]
        usage = sum((attempt.usage for attempt in attempts), Usage())
        seconds = f"{fmean(attempt.seconds for attempt in attempts):.1f} s"
        passed = f"{rate.value:.0%} ({rate.low:.0%} to {rate.high:.0%})"
        rows.append((label, passed, *_spent(usage), seconds))
    if evaluation.grading.requests:
        rows.append(("Grading", "", *_spent(evaluation.grading), ""))
    return Table(("", "Pass rate (95% interval)", "Tokens", "Cost", "Time per run"), rows)


def _spent(usage: Usage) -> tuple[str, str]:
    cost = "unknown" if usage.cost is None else f"${usage.cost:.4f}"
    return f"{usage.input_tokens + usage.output_tokens:,}", cost


def _loaded(runs: Sequence[Run]) -> str:
    return f"{sum(run.attempt.loaded for run in runs)} of {len(runs)}"


def _tone(change: Rate) -> Tone:
    return "success" if change.low > 0 else "error" if change.high < 0 else "plain"


def _points(share: float) -> str:
    return f"{round(100 * share):+d}"


def _change(change: Rate) -> Text:
    return Text(_points(change.value), _tone(change))


def _conclusion(cause: str, change: Rate) -> Text:
    tone = _tone(change)
    finding = {"success": "helps", "error": "hurts"}.get(tone, "makes no clear difference")
    interval = f"95% interval {_points(change.low)} to {_points(change.high)}"
    text = f"{cause} {finding}: {_points(change.value)} points ({interval})."
    if tone == "plain" and _points(change.value) != "+0":
        text += " That may be chance, and more --runs or cases would show it."
    return Text(text, tone)


def _warnings(evaluation: Evaluation) -> Iterator[str]:
    runs, helped = evaluation.runs, evaluation.side(True)
    if helped and not any(run.attempt.loaded for run in helped):
        yield "The model never loaded the skill. Add --load to test its instructions anyway."
    calls = (call for run in runs for call in run.attempt.calls)
    if denied := sorted({call.tool for call in calls if call.status == "denied"}):
        yield f"Calls of {', '.join(denied)} were denied. --allow adds a rule for the runs."
    if unreadable := sum(v.evidence == UNREADABLE for run in runs for v in run.verdicts):
        yield f"{counted(unreadable, 'verdict')} could not be read and did not pass. Try --grader."
    if unfinished := sum(run.attempt.status in ("crashed", "interrupted") for run in runs):
        yield f"{counted(unfinished, 'run')} ran out of time or crashed, and passed nothing."
    errors = {run.attempt.error: run.case for run in runs if run.attempt.error}
    yield from (f"A run of {case} is not counted. {error}" for error, case in errors.items())
