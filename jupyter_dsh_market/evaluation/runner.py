"""Runs each test case with the skill and without it, and saves the result as it grows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..agent.models.choice import ModelChoice
from ..agent.models.pricing.prices import price_of
from ..agent.permissions.path_rules import specifier_for
from ..agent.permissions.rules import check_rule
from ..agent.permissions.saved_rules import AddedRules
from ..agent.session import AgentSession
from ..agent.types.events import Usage
from ..errors import DshError
from ..formats.evals.cases import Case
from ..market.store.content_hash import Files
from ..market.store.evaluations import note_evaluation, results_folder
from ..system.hashing import hash_values
from .attempt import Attempt, Task
from .grading import Grader, Work
from .results import Evaluation, Run, Verdict, read_evaluation
from .scratch import scratch_for
from .subject import Subject

TYPICAL_REQUESTS = 4
TYPICAL_REQUEST = Usage(1, input_tokens=2_500, output_tokens=400)
TYPICAL_GRADING = Usage(1, input_tokens=2_000, output_tokens=100)
BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Runner:
    session: AgentSession
    """The runs take their model, settings and permission rules from this session."""
    subject: Subject
    cases: Sequence[Case]
    model: ModelChoice
    grader: ModelChoice
    allow: Sequence[str] = ()
    load: bool = False
    """Whether the skill is loaded ahead of the prompt, and not left for the model to find."""

    def begin(self) -> tuple[Evaluation, Path]:
        """Return a new evaluation, and the file to save it in."""
        now = datetime.now(UTC)
        names = self.subject.name, self.model.name, self.grader.name
        planned = 2 * sum(case.runs for case in self.cases)
        evaluation = Evaluation(*names, now.isoformat(timespec="seconds"), self._hash(), planned)
        return evaluation, results_folder(self.subject.key) / f"{now:%Y%m%d-%H%M%S-%f}.json"

    def resume(self) -> tuple[Evaluation, Path]:
        """Return the latest evaluation and its file. Runs that had an error are made again."""
        for path in saved_results(self.subject)[-1:]:
            evaluation = read_evaluation(path)
            if evaluation.setup_hash == self._hash():
                evaluation.runs = [run for run in evaluation.runs if not run.attempt.error]
                return evaluation, path
        raise DshError(
            f"The last evaluation of {self.subject.name}, if any, had other files or options.",
            "Give the same options as before, or leave out --resume to start again.",
        )

    def remaining(self, evaluation: Evaluation) -> list[tuple[Case, int, bool]]:
        """List the runs to make. Each case runs once before any runs twice, to cover the most."""
        done = {(run.case, run.number, run.with_skill) for run in evaluation.runs}
        return [
            (case, number, with_skill)
            for number in range(1, max(case.runs for case in self.cases) + 1)
            for case in self.cases
            for with_skill in (True, False)
            if number <= case.runs and (case.name, number, with_skill) not in done
        ]

    def estimate(self, evaluation: Evaluation) -> Usage:
        """Guess what the remaining runs will use. The cost is None if a price is unknown."""
        skill_bytes = max((each.size for each in self.subject.origin.components.skills), default=0)
        turns = grading = Usage()
        for case, _, with_skill in self.remaining(evaluation):
            own = (len(case.prompt) + with_skill * skill_bytes) // BYTES_PER_TOKEN
            request = TYPICAL_REQUEST + Usage(input_tokens=own)
            turns = sum([request] * min(TYPICAL_REQUESTS, case.max_requests), turns)
            grading = sum((TYPICAL_GRADING for _ in case.worded), grading)
        total = turns + grading
        try:  # Each request is priced by itself, since some models charge more for a long one.
            parts = ((self.model, turns), (self.grader, grading))
            return replace(total, cost=sum(_cost(*part) for part in parts if part[1].requests))
        except LookupError:
            return total

    def run(
        self,
        evaluation: Evaluation,
        path: Path,
        max_cost: float,
        progress: Callable[[str, float | None], None],
    ) -> None:
        """Add the remaining runs to `evaluation`, until they are done or have cost `max_cost`."""
        for case, number, with_skill in self.remaining(evaluation):
            if (evaluation.usage.cost or 0) >= max_cost:
                return
            done, side = len(evaluation.runs), "with" if with_skill else "without"
            label = f"Run {done + 1} of {evaluation.planned}: case {case.name}, {side} the skill"
            progress(label, done / evaluation.planned)
            evaluation.runs.append(self.run_case(case, number, with_skill))
            evaluation.save(path)
            if len(evaluation.runs) > 2 and all(run.attempt.error for run in evaluation.runs[-3:]):
                return  # The fault is not that of one case, so the others would fail too.
        if evaluation.is_finished and self.subject.plugin:
            self._save_for_plugin(evaluation)

    def run_case(self, case: Case, number: int, with_skill: bool) -> Run:
        """Make one run in a fresh kernel, and grade it."""
        grader, attempt = Grader(self.grader, self.session), Attempt()
        verdicts: tuple[Verdict, ...] = ()
        with scratch_for(case) as scratch:
            try:
                scratch.prepare(self._preferences())
                attempt = scratch.attempt(self._task(case, with_skill))
                if not attempt.error:
                    work = Work(case, attempt, scratch)
                    checks = (check for check in case.checks if with_skill or check.weight)
                    verdicts = tuple(work.grade(check, grader) for check in checks)
            except DshError as error:
                attempt = replace(attempt, error=str(error))
        return Run(case.name, number, with_skill, attempt, verdicts, grader.usage)

    def _task(self, case: Case, with_skill: bool) -> Task:
        subject, settings = self.subject, self.session.settings
        skills = subject.origin.components.skills if with_skill and self.load else ()
        own = [skill for skill in skills if subject.folder_of(skill) == case.folder]
        return Task(
            case.prompt,
            [subject.origin] if with_skill else [],
            [skill.name for skill in own or skills],
            self.model,
            settings.trait_values(config=True) | {"max_requests": case.max_requests},
            self.model.key,
        )

    def _preferences(self) -> dict[str, Any]:
        """Return the permission rules of a run, in the format of preferences.json.

        The agent may edit its scratch folder, and may not read the answers in the test cases.
        """
        data: dict[str, Any] = {}
        rules, gate = AddedRules(data), self.session.gate
        for entry in gate.entries():
            anchors = (*entry.anchors, gate.anchor()) if entry.restricts else ()
            rules.add(entry.behavior, entry.rule, anchors)
        for text in ("Edit(/**)", *self.allow):
            rules.add("allow", check_rule(text, "allow", ()), ())
        for evals in sorted({case.folder / "evals" for case in self.cases}):
            # No path is inside a project at `evals/none`, so the specifier is absolute.
            specifier = specifier_for(evals, evals / "none", folder=True)
            rules.add("deny", check_rule(f"Read({specifier})", "deny", ()), ())
        return data

    def _hash(self) -> str:
        return hash_values(
            Files(self.subject.folder).content_hash(),
            [(case.name, case.runs, case.seconds, len(case.checks)) for case in self.cases],
            [(each.name, each.base_url) for each in (self.model, self.grader)],
            [self.session.settings.effort, self.session.settings.calls, self.load],
            [self._preferences(), self.subject.origin.trusted],
        )

    def _save_for_plugin(self, evaluation: Evaluation) -> None:
        rates = evaluation.rates()
        plugin = self.session.market.info(self.subject.plugin)
        note_evaluation(
            plugin.id,
            {
                "subject": evaluation.subject,
                "model": evaluation.model,
                "date": evaluation.started[:10],
                "commit": plugin.commit,
                "cases": len(evaluation.cases),
                "with_skill": rates["with_skill"]["value"],
                "without_skill": rates["without_skill"]["value"],
                "is_clear": not rates["difference"]["low"] <= 0 <= rates["difference"]["high"],
            },
        )


def saved_results(subject: Subject) -> list[Path]:
    """List the files of the subject's evaluations, oldest first."""
    return sorted(results_folder(subject.key).glob("*.json"))


def _cost(model: ModelChoice, usage: Usage) -> float:
    count = usage.requests
    return count * float(price_of(model, usage.input_tokens // count, usage.output_tokens // count))
