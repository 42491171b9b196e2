"""Chooses questions from InfiAgent-DABench, and says whether an answer is right."""

import json
import re
from dataclasses import dataclass

NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]?\d+)?")


@dataclass(frozen=True)
class Question:
    id: int
    text: str
    table: str
    label: str

    @property
    def setup(self):
        return f"import pandas as pd\ndf = pd.read_csv({self.table!r})"

    def is_answered_by(self, answer):
        """An answer is right if it has a number that rounds to the label."""
        decimals = len(self.label.partition(".")[2]) or 2
        numbers = (float(each.replace(",", "")) for each in NUMBER.findall(answer))
        return any(abs(each - float(self.label)) <= 0.501 * 10**-decimals for each in numbers)


def read_questions(folder, level):
    """Returns the questions whose table is present and whose answer is one number, but not 0 or 1.

    Those two appear in too many wrong answers.
    """
    labels = {each["id"]: each["common_answers"] for each in _rows(folder / "da-dev-labels.jsonl")}
    questions = []
    for row in _rows(folder / "da-dev-questions.jsonl"):
        table = folder / "da-dev-tables" / row["file_name"]
        match labels[row["id"]]:
            case [[_, label]] if NUMBER.fullmatch(label) and float(label) not in (0, 1):
                if row["level"] == level and table.exists():
                    questions.append(Question(row["id"], row["question"], str(table), label))
    return questions


def _rows(path):
    return map(json.loads, path.read_text(encoding="utf-8").splitlines())
