import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from harness.errors import UsageError
from harness.tables import read_table, require_table_suffix, table_bytes

SUFFIXES = [".csv", ".tsv", ".xlsx", ".parquet"]


def read(tmp_path, content, suffix=".csv"):
    (path := tmp_path / f"table{suffix}").write_bytes(content)
    return read_table(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_values_come_back_exactly(tmp_path, suffix):
    rng = np.random.default_rng(1)
    amounts = rng.normal(size=60) * 10.0 ** rng.integers(-20, 20, 60)
    amounts[3] = np.nan
    notes = ["007", 'a "b", c', "x\ty;z", "two\nlines", "Müller", "NA"] * 10
    frame = pd.DataFrame({"note": notes, "amount": amounts, "key": 2**60 + np.arange(60)})
    table = read(tmp_path, table_bytes(frame, suffix), suffix)
    assert table.text("note") == notes
    assert table.text("key") == [str(key) for key in frame["key"]]
    assert_array_equal(table.numbers("amount"), amounts)


def test_csv_disarms_formulas_and_nothing_else():
    texts = ["=1+1", " @SUM(A1)", "-2+3", "+A1", "a;=1", "-12.5", "-1e-3", "-", "007"]
    lines = table_bytes(pd.DataFrame({"=name": texts}), ".csv").decode().splitlines()
    assert lines == ["'=name", "'=1+1", "' @SUM(A1)", "'-2+3", "'+A1", '"a;=1"', *texts[5:]]


def test_xlsx_holds_text_as_text():
    content = table_bytes(pd.DataFrame({"=name": ["=1+1", "#N/A", "007"]}), ".xlsx")
    cells = openpyxl.load_workbook(io.BytesIO(content)).active["A"]
    assert [cell.value for cell in cells] == ["=name", "=1+1", "#N/A", "007"]
    assert {cell.data_type for cell in cells} == {"s"}


def test_the_locale_of_the_input_is_kept(tmp_path):
    table = read(tmp_path, b"id;sales\n007;-1.234,50\n012;3\n")
    frame = table.cells.assign(distance=[0.25, 12345678901.0], outlier=pd.array([True, None]))
    expected = "id;sales;distance;outlier\n007;-1.234,50;0,25;true\n012;3;12345678901;\n"
    assert table_bytes(frame, ".csv", like=table).decode() == expected
    assert table_bytes(frame, ".tsv", like=table).decode() == expected.replace(";", "\t")


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_typed_amounts_become_numbers_and_codes_stay_text(tmp_path, suffix):
    table = read(tmp_path, b"firm;branch;sales\n007;47.10;-1.234,50\n112;10.71;\n")
    frame = table.cells.astype(object)
    frame.loc[1, "sales"] = 2.5
    cells = read(tmp_path, table_bytes(frame, suffix, like=table), suffix).cells
    assert cells.to_numpy().tolist() == [["007", "47.10", -1234.5], ["112", "10.71", 2.5]]


def test_what_cannot_be_written_is_named():
    with pytest.raises(UsageError, match=r"flags\.sav.*\.csv, \.tsv, \.xlsx, \.parquet"):
        require_table_suffix("flags.sav")
    with pytest.raises(UsageError, match=r"'\.json'"):
        table_bytes(pd.DataFrame({"a": [1]}), ".json")
    with pytest.raises(UsageError, match="Row 2 of column 'a' has a control character"):
        table_bytes(pd.DataFrame({"a": ["\x07"]}), ".xlsx")
