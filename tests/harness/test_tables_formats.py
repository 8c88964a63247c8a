"""Workbooks, Parquet, and the files of statistical packages."""

import shutil
import subprocess
import sys
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from harness.errors import UsageError
from harness.tables import ReadOptions, choose_measurements, read_table

SURVEY = pd.DataFrame({"firm": ["007", "012", "013"], "stratum": [7.0, 7, 8], "sales": [1.5, 5e9, np.nan]})


def write(frame, path, **settings):
    if path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".rds":
        pytest.importorskip("rdata").write_rds(path, frame.astype({"firm": "string[python]"}))
    else:
        writer = {".sav": "write_sav", ".dta": "write_dta", ".xpt": "write_xport"}[path.suffix]
        getattr(pytest.importorskip("pyreadstat"), writer)(frame, path, **settings)
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".sav", ".dta", ".xpt", ".rds"])
def test_every_format_gives_the_same_table(tmp_path, suffix):
    table = read_table(write(SURVEY, tmp_path / f"survey{suffix}"))
    assert table.text("firm") == ["007", "012", "013"]
    assert table.text("stratum") == ["7", "7", "8"]
    assert_array_equal(choose_measurements(table, None).values, SURVEY[["sales"]])


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".sav", ".dta", ".sas7bdat", ".rds"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (path := tmp_path / f"survey{suffix}").write_text("a,b\n1,2\n")
    with pytest.raises(UsageError, match=rf"survey\{suffix}"):
        read_table(path)


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    (path := tmp_path / "survey.sav").touch()
    with pytest.raises(UsageError, match=r"pyreadstat.*outlierbench\[formats\]"):
        read_table(path)


def test_sheets(tmp_path):
    path, data = tmp_path / "survey.xlsx", [[], [None, "a", "b"], [None, 1, "2,5"], [], [None, 3, 4.5]]
    workbook(path, notes=[["Read me"]], data=data)
    table = read_table(path)
    assert table.row_numbers.tolist() == [3, 5]
    assert_array_equal(table.numbers("b"), [2.5, 4.5])
    workbook(path, old=data, new=[["c"], [1], [5]])
    with pytest.raises(UsageError, match=r"'old', 'new'.*--sheet"):
        read_table(path)
    assert read_table(path, ReadOptions(sheet="NEW")).names == ["c"]


def test_zeros_that_a_cell_format_shows_are_kept(tmp_path):
    book = workbook(path := tmp_path / "survey.xlsx", data=[["firm"], [7]])
    book["data"]["A2"].number_format = "000"
    book.save(path)
    assert read_table(path).text("firm") == ["007"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [("=A3*2", "B3 holds a formula"), ("#DIV/0!", "row 3: column 'b' holds '#DIV/0!'"), (True, "'true'")],
)
def test_cells_without_a_number(tmp_path, cell, message):
    workbook(path := tmp_path / "survey.xlsx", data=[["a", "b"], [1, 2], [5, cell], [4, 7]])
    with pytest.raises(UsageError, match=message):
        choose_measurements(read_table(path), None)


def test_parquet_keeps_its_index_long_integers_and_decimals(tmp_path):
    frame = pd.DataFrame(
        {"key": pd.array([2**60 + 1, None], dtype="Int64"), "sales": [Decimal("1.25"), Decimal("30")]},
        index=pd.Index([11, 15], name="id"),
    )
    table = read_table(write(frame, tmp_path / "survey.parquet"))
    assert (table.text("id"), table.text("key")) == (["11", "15"], [str(2**60 + 1), ""])
    assert_array_equal(table.numbers("sales"), [1.25, 30])


def test_labels_and_declared_missing_values(tmp_path):
    frame = pd.DataFrame({"form": [1.0, 2] * 4, "sales": [-9.0, -8, 5, 70, 12, 31, 44, 9]})
    labels = {"form": {1: "short", 2: "long"}, "sales": {-9: "refused", -8: "unknown"}}
    path = write(frame, tmp_path / "s.sav", variable_value_labels=labels, missing_ranges={"sales": [-9]})
    with pytest.raises(UsageError, match=r"row 2.*'unknown'.*--missing=-8"):
        choose_measurements(read_table(path), None)
    measurements = choose_measurements(read_table(path, ReadOptions(missing=["-8"])), None)
    assert measurements.left_out == {"form": "labelled codes"}
    assert_array_equal(measurements.values[:3, 0], [np.nan, np.nan, 5])


@pytest.mark.skipif(not shutil.which("Rscript"), reason="the files are written by R")
def test_files_saved_by_r(tmp_path):
    pytest.importorskip("rdata")
    script = """
        d <- data.frame(size = factor(c(1, 2, 2)), staff = c(3L, NA, 70L), row.names = c("x", "y", "z"),
                        filed = as.Date("2024-01-31") + c(0, NA, 1))
        d$form <- structure(c(1, 2, 1), labels = c(a = 1, b = 2), class = c("haven_labelled", "double"))
        m <- cbind(a = c(1, 5), b = c(2, 9))
        helper <- function(x) x
        save(d, helper, m, file = "both.RData")
        saveRDS(setNames(d[1:2], c("a", "a")), "twice.rds")
    """
    (tmp_path / "save.R").write_text(script)
    subprocess.run(["Rscript", "save.R"], cwd=tmp_path, check=True)
    with pytest.raises(UsageError, match=r"'d', 'm'.*--sheet"):
        read_table(tmp_path / "both.RData")
    table = read_table(tmp_path / "both.RData", ReadOptions(sheet="d"))
    assert (table.text("row names"), table.text("filed")) == (list("xyz"), ["2024-01-31", "", "2024-02-01"])
    assert_array_equal(choose_measurements(table, None).values, [[3], [np.nan], [70]])
    assert read_table(tmp_path / "both.RData", ReadOptions(sheet="m")).names == ["a", "b"]
    with pytest.raises(UsageError, match="2 columns named 'a'"):
        read_table(tmp_path / "twice.rds")
