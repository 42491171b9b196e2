import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.support.internals.kernel import checksum

DAYS = pd.date_range("2024-01-01", periods=3)
TABLE = pd.DataFrame(
    {
        "amount": [1234567.89, np.nan, 0.0],
        "id": [2**60, 2, 3],
        "count": pd.array([2**60, None, 3]),
        "city": ["Oslo", None, "Lima"],
        "day": DAYS,
        "local": DAYS.tz_localize("Europe/Oslo"),
        "paid": pd.array([True, None, False]),
    }
)
EDITS = [1234567.90, 2**60 + 1, 2**60 + 1, "oslo", DAYS[1], TABLE.local[1], False]


@pytest.mark.parametrize(("column", "value"), list(zip(TABLE, EDITS, strict=True)))
def test_the_least_edit_to_a_cell_changes_it(column, value):
    edited = TABLE.copy()
    edited.loc[0, column] = value
    assert checksum(edited) != checksum(TABLE)


def test_one_number_in_a_long_table_counts():
    values = np.arange(3_000_000.0).reshape(-1, 10)
    before = [checksum(kind(values)) for kind in (pd.DataFrame, pl.DataFrame, np.array)]
    values[123_457, 7] += 1
    assert not {checksum(kind(values)) for kind in (pd.DataFrame, pl.DataFrame, np.array)} & {
        *before
    }


def test_storage_and_the_last_bits_of_a_float_do_not_count():
    other = TABLE.astype({"city": object, "day": "datetime64[s]"})
    other["amount"] = [np.nextafter(1234567.89, 0), -np.nan, -0.0]
    assert checksum(other) == checksum(TABLE) == "2b47630a"


def test_the_order_of_rows_counts_in_pandas_and_not_in_polars():
    columns = {"city": ["Oslo", "Lima"], "n": [1, None], "day": DAYS[:2].date.tolist()}
    assert checksum(pd.DataFrame(columns)[::-1]) != checksum(pd.DataFrame(columns))
    assert checksum(pl.DataFrame(columns).reverse()) == checksum(pl.DataFrame(columns))


def test_a_password_cannot_be_guessed_from_it():
    assert len({checksum(pd.DataFrame({"password": [each]})) for each in "ab"}) == 1


def test_a_table_that_cannot_be_read_says_so():
    class Broken(pd.DataFrame):
        def items(self):
            raise RuntimeError

    assert checksum(Broken({"n": [1]})) == "unknown"


def test_a_mask_counts_and_what_it_hides_does_not():
    def masked(values, mask):
        return checksum(np.ma.masked_array(values, mask))

    assert masked([1, 2], [0, 1]) == masked([1, 3], [0, 1]) != masked([1, 0], [0, 0])


def test_bins_and_the_values_of_an_index_count():
    assert checksum(pd.cut([1, 9], 2)) != checksum(pd.cut([9, 1], 2))
    assert checksum(pd.Index(["a"])) != checksum(pd.Index(["b"]))


def test_the_sample_of_a_large_array_reaches_every_column():
    def wide(row):
        return checksum(np.broadcast_to(np.array(row, "i1"), (10_000_000, 3)))

    assert wide([0, 1, 0]) != wide([0, 2, 0])


def test_arrow_storage_does_not_count_and_an_arrow_tables_values_do():
    pa = pytest.importorskip("pyarrow")
    table = pa.Table.from_pandas(TABLE)
    assert checksum(table.to_pandas(types_mapper=pd.ArrowDtype)) == checksum(TABLE)
    for column, value in zip(TABLE, EDITS, strict=True):
        edited = TABLE.copy()
        edited.loc[0, column] = value
        assert checksum(pa.Table.from_pandas(edited)) != checksum(table)
