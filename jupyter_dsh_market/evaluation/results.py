"""The result of an evaluation, which is saved after every run."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from ..agent.types.events import Usage
from ..errors import DshError
from ..system.files import JsonFile, replace_file
from .attempt import Attempt
from .rates import Rate, pass_rate

UNREADABLE = "The grading model gave no verdict that could be read."


@dataclass(frozen=True)
class Verdict:
    text: str
    passed: bool
    evidence: str
    weight: float = 1


@dataclass(frozen=True)
class Run:
    case: str
    number: int
    with_skill: bool
    attempt: Attempt
    verdicts: tuple[Verdict, ...] = ()
    grading: Usage = field(default_factory=Usage)

    @property
    def score(self) -> float:
        """The share of its checks that passed, by weight."""
        passed = sum(each.weight for each in self.verdicts if each.passed)
        return passed / sum(each.weight for each in self.verdicts)


@dataclass
class Evaluation:
    subject: str
    model: str
    grader: str
    started: str
    setup_hash: str
    """A hash of the files and settings. Only runs with the same hash may be added."""
    planned: int
    """How many runs there are when it is finished."""
    runs: list[Run] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    control: Usage = field(default_factory=Usage)
    """What it took to see whether the grading model can grade."""
    version: int = 1

    @property
    def counted(self) -> list[Run]:
        """The graded runs whose counterpart is graded too, so both sides have the same cases."""
        graded = [run for run in self.runs if not run.attempt.error]
        sides = Counter((run.case, run.number) for run in graded)
        return [run for run in graded if sides[run.case, run.number] == 2]

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(run.case for run in self.counted))

    @property
    def is_finished(self) -> bool:
        return len(self.counted) == self.planned

    @property
    def usage(self) -> Usage:
        return sum((run.attempt.usage for run in self.runs), self.grading)

    @property
    def grading(self) -> Usage:
        return sum((run.grading for run in self.runs), self.control)

    def side(self, with_skill: bool, *cases: str) -> list[Run]:
        """Return the counted runs with or without the skill, of these cases or of all."""
        runs = (run for run in self.counted if run.with_skill == with_skill)
        return [run for run in runs if not cases or run.case in cases]

    def rate(self, with_skill: bool, *cases: str) -> Rate:
        return pass_rate([run.score for run in self.side(with_skill, *cases)])

    def rates(self, *cases: str) -> dict[str, Any]:
        helped, alone = self.rate(True, *cases), self.rate(False, *cases)
        rates = {"with_skill": helped, "without_skill": alone, "difference": helped - alone}
        return {name: asdict(rate) for name, rate in rates.items()}

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "finished": self.is_finished,
            "usage": asdict(self.usage),
            "rates": self.rates() if self.cases else None,
            "cases": {case: self.rates(case) for case in self.cases},
        }

    def save(self, path: Path) -> None:
        replace_file(path, msgspec.json.format(msgspec.json.encode(self)).decode(), private=True)


def read_evaluation(path: Path) -> Evaluation:
    """Read a saved result, or the output of `eval --json`."""
    try:
        return msgspec.convert(JsonFile(path).read(), Evaluation)
    except msgspec.ValidationError as error:
        raise DshError(f"{path} is not the result of an evaluation: {error}.") from error
