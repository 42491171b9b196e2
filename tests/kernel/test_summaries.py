import re
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.kernel import LONGEST_SUMMARY, checksum, sample_places, summarise

COLUMNS = {"city": ["Oslo", "Lima", "Oslo", None], "amount": [1.5, None, 9.0, 4.0]}


@pytest.mark.parametrize("library", [pd, pl])
def test_a_table_gives_types_nulls_ranges_and_a_sample(library):
    city, amount = summarise("t", library.DataFrame(COLUMNS)).splitlines()[-2:]
    assert city.endswith("; 1 null; 2 distinct, 'Oslo' (2), 'Lima' (1); 'Oslo', 'Lima', 'Oslo'")
    assert amount.lower() == "amount: float64; 1 null; 1.5 to 9; 1.5, none, 9"


@pytest.mark.parametrize(
    "value",
    [
        pd.DataFrame(),
        pd.DataFrame({"a": []}),
        pd.DataFrame([[1, 2]], columns=["a", "a"]),
        pd.DataFrame([[1, 2]], columns=pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])),
        pd.DataFrame({"l": [[1], {}], "n": [None, None], "i": pd.array([1, None]), "z": [1j, 2j]}),
        pd.DataFrame({"c": pd.Categorical(["a"]), "t": pd.to_datetime(["2020-01-01"], utc=True)}),
        pd.Series([True, False], name="flag"),
        pl.DataFrame({"l": [[1], []], "s": [{"a": 1}, None], "n": [None, None]}),
        pl.Series([1, 2]),
        pl.Series([2**64 - 1], dtype=pl.UInt64),
        pl.Series([2**100], dtype=pl.Int128),
        pd.Series(pd.arrays.SparseArray([0, 1])),
        pd.Series(pd.arrays.SparseArray([False, True])),
        np.zeros(2, dtype=[("pair", float, 2), ("name", "U3")]),
        np.zeros(2, dtype=[("inner", [("n", int)])]),
        np.array([1], dtype="m8[M]"),
        np.array(3),
        np.array([]),
        np.array([np.nan]),
        np.array(["a", None], dtype=object),
        np.ma.masked_array([1.0, 2.0], [True, False]),
        10**9000,
    ],
    ids=lambda value: type(value).__name__,
)
def test_unusual_values_are_summarised(value):
    assert "could not be summarised" not in summarise("v", value)
    assert isinstance(value, int) or len(checksum(value)) == 8


def test_an_array_gives_its_range_without_its_nans():
    assert summarise("a", np.array([[np.nan, 2], [-1, 0]])).endswith("1 NaN; -1 to 2")


def test_nothing_lazy_is_run():
    ran = []

    class Query:
        def __repr__(self):
            ran.append("repr")

        def __getattr__(self, name):
            ran.append(name)

        def __len__(self):
            ran.append("len")

    lazy = pl.LazyFrame({"a": [1]}).map_batches(lambda batch: ran.append("batch"))
    calling = pl.LazyFrame({"a": [1]}).select(pl.col("a").map_batches(lambda s: ran.append(s) or s))
    assert "was not run" in summarise("lazy", calling)
    summarise("all", [Query(), (ran.append("next") for _ in "x"), lazy])
    summarise("query", Query())
    assert ran == []


@pytest.mark.parametrize(
    "make",
    [
        lambda: "x" * 10**7,
        lambda: [list(range(1000))] * 1000,
        lambda: dict.fromkeys(range(1000), "y" * 10**4),
        lambda: pd.DataFrame(np.zeros((2, 5000))).add_prefix("a long column name " * 9),
    ],
)
def test_a_summary_is_bounded(make):
    assert len(summarise("v", make())) < LONGEST_SUMMARY + 30


def test_a_variable_or_field_named_like_a_secret_is_withheld():
    @dataclass
    class Login:
        user: str
        password: str

    assert "hunter2" not in summarise("api_key", "hunter2")
    assert summarise("login", Login("ada", "hunter2")).endswith("'ada', 'password': [redacted]}")


def test_an_unknown_column_suggests_a_near_one():
    with pytest.raises(DshError, match="Did you mean amount"):
        summarise("t", pd.DataFrame(COLUMNS), ["amout"])


LOGINS = {"user": ["ada"], "Password": ["hunter2"], "API key": ["hunter2"], "order_key": [17]}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("t", pd.DataFrame(LOGINS)),
        ("t", pl.DataFrame(LOGINS)),
        ("t", pd.DataFrame(LOGINS).astype("category")),
        ("t", pd.DataFrame(LOGINS).set_index("Password")),
        ("t", pd.DataFrame(LOGINS).iloc[0]),
        ("t", pd.DataFrame(LOGINS)["Password"]),
        ("t", pd.DataFrame(LOGINS).to_records()),
        ("t", pd.concat({"old": pd.DataFrame(LOGINS)}, axis=1)),
        ("t", LOGINS),
        ("t", list(LOGINS.items())),
        ("t", namedtuple("Login", "user password")("ada", "hunter2")),
        ("t", list(pd.DataFrame(LOGINS).itertuples())),
        ("t", pd.DataFrame(LOGINS).to_records()[0]),
        ("t", pd.MultiIndex.from_frame(pd.DataFrame(LOGINS))),
        ("passwords", pd.Series(["hunter2"]).unique()),
        ("passwords", pl.Series(["hunter2"])),
        ("passwords", np.array(["hunter2"])),
        ("passwords", ["hunter2"]),
    ],
)
def test_text_under_a_secrets_name_is_withheld_wherever_the_name_is(name, value):
    summary = summarise(name, value)
    assert "[redacted]" in summary
    assert "hunter2" not in summary


def test_the_columns_beside_a_secret_are_described():
    summary = summarise("t", pd.DataFrame(LOGINS))
    assert "'ada'" in summary
    assert "17 to 17" in summary


def test_cents_survive_and_a_rounded_number_is_marked():
    summary = summarise("t", pd.Series([1234567.89, 1 / 3, 20000.0]))
    assert summary.endswith("; 1234567.89, ~0.333333, 20000")


def test_an_index_of_times_gives_its_range():
    days = pd.date_range("2024-01-01", "2024-03-31")
    for index in (days, days.to_period(), pd.MultiIndex.from_product([["a"], days])):
        assert " to 2024-03-31" in summarise("t", pd.Series(0, index))


@pytest.mark.parametrize("library", [pd, pl])
def test_values_are_counted_and_not_their_shortened_text(library):
    urls = [f"https://example.org/{'p' * 70}{n}" for n in range(100)]
    assert "; 100 distinct, " in summarise("t", library.Series(urls))
    assert "; types: list (2); " in summarise("t", library.Series([[1], [2]]))


def test_bins_are_named():
    summary = summarise("t", pd.Series(pd.cut([1, 5, 9, 3], 3)))
    assert "3 distinct, (0.992, 3.667] (2), (3.667, 6.333] (1)" in summary


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(("period", "times"), [(2, 4_000), (3, 2_000), (7, 2_000), (7, 4_000)])
def test_periodic_values_are_sampled_fairly(library, period, times):
    summary = summarise("t", library.Series(list("abcdefg"[:period]) * times))
    commonest = re.search(rf"; {period} distinct in a sample of 4,000, '.' \(([\d,]+)\)", summary)
    assert int(commonest[1].replace(",", "")) < 1.1 * 4_000 / period


def test_a_sample_is_the_same_in_every_process_and_version():
    assert sample_places(1_000, 4) == [258, 420, 756, 841]


def test_a_large_arrays_sample_reaches_every_column():
    wide = np.broadcast_to(np.arange(300), (1_000_000, 300))
    assert summarise("a", wide).endswith("in a sample of 100,000: 0 NaN; 0 to 299")


@pytest.mark.parametrize("library", [pd, pl])
def test_the_few_values_among_many_nulls_are_all_counted(library):
    notes = library.Series([None] * 99_998 + ["fraud"] * 2)
    assert "99,998 null; 1 distinct, 'fraud' (2)" in summarise("t", notes)


def test_an_array_of_times_shows_times():
    summary = summarise("a", np.array(["2021", "NaT", "2020"], "datetime64[ns]"))
    assert re.search(r"\[2021-01-01T.*\n1 NaT; 2020-01-01T\S+ to 2021-01-01T", summary)


def test_what_is_masked_is_counted_and_is_no_part_of_the_range():
    summary = summarise("a", np.ma.masked_equal([1, 2, -9999, 4], -9999))
    assert summary.endswith("[1, 2, --, 4]\n1 masked; 0 NaN; 1 to 4")


@pytest.mark.parametrize(
    "value", [pd.Index(["a", "b"]), pd.Categorical(["a", "b"]), pd.Series(list("aba")).unique()]
)
def test_an_index_and_a_pandas_array_give_their_size_and_values(value):
    summary = summarise("v", value)
    assert " (2,)" in summary
    assert "'a', 'b'" in summary


@pytest.mark.parametrize("in_pandas", [False, True])
def test_arrow_columns_are_described(in_pandas):
    pa = pytest.importorskip("pyarrow")
    table = pa.table(COLUMNS | {"password": ["hunter2"] * 4, "half": np.ones(4, "f2")})
    summary = summarise("t", table.to_pandas(types_mapper=pd.ArrowDtype) if in_pandas else table)
    assert "; 1 null; 2 distinct, 'Oslo' (2), 'Lima' (1); 'Oslo', 'Lima', 'Oslo'" in summary
    assert "; 1 null; 1.5 to 9; 1.5, None, 9" in summary
    assert "hunter2" not in summary
