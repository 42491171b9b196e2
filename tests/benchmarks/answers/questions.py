"""Reads the two sets of questions, and says whether an answer is right."""

import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]?\d+)?")
EVERYDAY = Path(__file__).with_name("everyday.toml")


@dataclass(frozen=True)
class Question:
    id: int
    text: str
    table: str
    labels: tuple[str, ...]

    @property
    def setup(self):
        return f"import pandas as pd\ndf = pd.read_csv({self.table!r})"

    def is_answered_by(self, answer):
        return all(_has(answer, label) for label in self.labels)


def _has(answer, label):
    """An answer has a numeric label if one of its numbers rounds to it."""
    if not NUMBER.fullmatch(label):
        return label.casefold() in answer.casefold()
    decimals = len(label.partition(".")[2]) or 2
    numbers = (float(each.replace(",", "")) for each in NUMBER.findall(answer))
    return any(abs(each - float(label)) <= 0.501 * 10**-decimals for each in numbers)


def read_everyday(folder):
    """Returns the questions about the tables of seaborn-data, with what pandas gives as labels."""
    questions = []
    for name, codes in tomllib.loads(EVERYDAY.read_text(encoding="utf-8")).items():
        table = folder / f"{name}.csv"
        frame = pd.read_csv(table)
        for text, code in codes.items():
            values = pd.Series(eval(code, {"df": frame}))
            labels = (each if isinstance(each, str) else f"{each:.2f}" for each in values)
            questions.append(Question(len(questions) + 1, text, str(table), tuple(labels)))
    return questions


def read_dabench(folder, level):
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
                    questions.append(Question(row["id"], row["question"], str(table), (label,)))
    return questions


def _rows(path):
    return map(json.loads, path.read_text(encoding="utf-8").splitlines())
