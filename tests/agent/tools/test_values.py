from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
import polars as pl
import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.agent import json_value

DAY = "2020-01-01T00:00:00"


@dataclass
class Total:
    n: object


@pytest.mark.parametrize("to_read", [False, True])
@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([np.int64(5), np.True_, np.float32(0.5), np.str_("a")], [5, True, 0.5, "a"]),
        ([pd.NaT, pd.NA, np.nan, np.float32("nan"), np.datetime64("NaT", "ns")], [None] * 5),
        (np.array(["2020-01-01", "NaT"], "M8[ns]"), [DAY, None]),
        (np.datetime64(1, "ns"), "1970-01-01T00:00:00.000000001"),
        ([np.timedelta64(10**9, "ns"), timedelta(seconds=1)], ["PT1S", "PT1S"]),
        (pd.Series(pd.to_datetime(["2020", None])), [DAY, None]),
        (pd.Series([1, None], dtype="Int64"), [1, None]),
        (pl.Series([1, None]), [1, None]),
        (np.ma.masked_equal([1, 2], 2), [1, None]),
        (np.array([(1, "2020")], [("n", int), ("on", "M8[ns]")]), [{"n": 1, "on": DAY}]),
        (
            {np.int64(1): 2, pd.Timestamp("2020"): 3, ("a", np.int64(1)): 4},
            {"1": 2, DAY: 3, '["a", 1]': 4},
        ),
        ([pd.Period("2020-01"), Decimal("1.10"), PurePosixPath("a/b")], ["2020-01", "1.10", "a/b"]),
        ([Total(np.int64(1)), {"b", "a"}, range(2)], [{"n": 1}, ["a", "b"], [0, 1]]),
    ],
)
def test_values_from_tables_become_the_json_that_they_mean(value, expected, to_read):
    assert repr(json_value(value, to_read=to_read)) == repr(expected)


@pytest.mark.parametrize("value", [object(), float("inf"), pd.DataFrame({"a": [1]})])
def test_what_json_cannot_hold_is_refused_unless_it_is_only_read(value):
    with pytest.raises(DshError, match="cannot be sent as JSON"):
        json_value([value])
    assert json_value([value], to_read=True) == [str(value)]


def test_a_series_that_is_read_keeps_its_labels():
    counts = pd.Series(["a", "a", "b"]).value_counts()
    assert json_value(counts) == [2, 1]
    assert json_value(counts, to_read=True) == {"a": 2, "b": 1}


def test_keys_that_collide_and_a_cycle_are_refused():
    cycle = []
    cycle.append(cycle)
    with pytest.raises(DshError, match="Two keys"):
        json_value({1: "a", "1": "b"})
    with pytest.raises(DshError, match="contains itself"):
        json_value(cycle)
