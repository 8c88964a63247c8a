"""Workbooks, Parquet, and the files of statistical packages."""

import datetime
import gzip
import shutil
import subprocess
import sys
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import harness
from harness.errors import UsageError
from harness.tables import EditedTable, ReadOptions, choose_measurements, read_table, require_table_suffix
from harness.tables.formats import sheetxml

needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="the files are written by R")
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
    monkeypatch.delitem(sys.modules, "harness.tables.formats.statistical", raising=False)
    (path := tmp_path / "survey.sav").touch()
    with pytest.raises(UsageError, match=r"pyreadstat.*outlierbench\[formats\]"):
        read_table(path)


@pytest.mark.parametrize(
    ("name", "package", "module"), [("a.rds", "tzlocal", "rfiles"), ("a.sav", "pyreadstat", "statistical")]
)
def test_an_output_without_its_library_is_refused_before_the_work(monkeypatch, name, package, module):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, f"harness.tables.formats.{module}", raising=False)
    with pytest.raises(UsageError, match=rf"{package}.*outlierbench\[formats\]"):
        require_table_suffix(name)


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
    [
        ("=A3*2", "row 3: column 'b' holds a formula"),
        ("#DIV/0!", "row 3: column 'b' holds '#DIV/0!'"),
        (True, "'true'"),
    ],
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
        harness.detect(path)
    measurements = choose_measurements(read_table(path, ReadOptions(missing=["-8"])), None)
    assert measurements.left_out == {"form": "labelled codes"}
    assert_array_equal(measurements.values[:3, 0], [np.nan, np.nan, 5])


@needs_r
def test_files_saved_by_r(tmp_path):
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


def in_r(folder, script):
    (folder / "script.R").write_text(script, encoding="utf-8")
    done = subprocess.run(["Rscript", "script.R"], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@needs_r
def test_r_gets_back_what_it_saved(tmp_path):
    in_r(
        tmp_path,
        """
        d <- data.frame(sales = c(100000, NA, NaN), staff = c(3L, NA, 7L), row.names = c("x", "y", "z"))
        d$id <- as.character(c(100000L, NA, 3L))
        d$seen <- as.POSIXct("2024-01-02 00:30", tz = "Asia/Tokyo") + c(0, NA, 0.25)
        d$clock <- as.POSIXlt(d$seen)
        d$until <- as.Date("1850-03-01") + c(0, NA, Inf)
        d$took <- as.difftime(c(36, NA, -1.5), units = "hours")
        d$kind <- addNA(factor(c("b", NA, "a"), c("b", "a"), ordered = TRUE))
        d$parts <- list(1:2, NULL, "a")
        d$town <- structure(c(iconv("Malmö", "UTF-8", "latin1"), NA, ""), label = "Seat")
        saveRDS(d, "in.rds")
        """.replace("ö", "\\u00f6"),
    )
    table = read_table(tmp_path / "in.rds")
    assert {name: table.text(name) for name in table.names[1:]} == {
        "sales": ["100000", "", ""],
        "staff": ["3", "", "7"],
        "id": ["100000", "", "3"],
        "seen": ["2024-01-02 00:30:00+09:00", "", "2024-01-02 00:30:00.250000+09:00"],
        "clock": ["2024-01-02 00:30:00+09:00", "", "2024-01-02 00:30:00.250000+09:00"],
        "until": ["1850-03-01", "", "inf"],
        "took": ["36:00:00", "", "-01:30:00"],
        "kind": ["b", "", "a"],
        "parts": ["1, 2", "", "a"],
        "town": ["Malmö", "", ""],
    }
    assert choose_measurements(table, None).names == ["sales", "staff"]
    edited = EditedTable(
        table, {"outlier": pd.array([True, None, False])}, {"staff": np.array([np.nan, 5, np.nan])}
    )
    (tmp_path / "out.rds").write_bytes(edited.to_bytes(".rds"))
    in_r(
        tmp_path,
        """d <- readRDS("in.rds"); d$staff[2] <- 5L; d$outlier <- c(TRUE, NA, FALSE)
        stopifnot(identical(readRDS("out.rds"), d))""",
    )


@needs_r
def test_a_workspace_is_read_for_the_table_that_was_asked_for(tmp_path):
    in_r(
        tmp_path,
        """d <- data.frame(a = c(1, 5, 9), b = c(2, 7, 4))
        other <- data.frame(k = rawToChar(as.raw(c(99, 233)))); fit <- glm(a ~ b, data = d)
        save(d, other, file = "text.RData"); save(d, fit, file = "model.RData")""",
    )
    assert read_table(tmp_path / "text.RData", ReadOptions(sheet="d")).names == ["a", "b"]
    with pytest.raises(UsageError, match="--encoding"):
        read_table(tmp_path / "text.RData", ReadOptions(sheet="other"))
    with pytest.raises(UsageError, match=r"without R.*saveRDS"):
        read_table(tmp_path / "model.RData")


@needs_r
def test_a_time_without_a_zone_is_local_as_in_r(tmp_path, monkeypatch):
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "Europe/Oslo")
    in_r(
        tmp_path,
        """Sys.setenv(TZ = "Europe/Oslo")
        saveRDS(data.frame(seen = as.POSIXct(c("2024-01-01", "2024-07-01"))), "in.rds")""",
    )
    assert read_table(tmp_path / "in.rds").text("seen") == ["2024-01-01", "2024-07-01"]


@needs_r
def test_a_key_or_a_grouping_goes_when_its_column_changes(tmp_path):
    in_r(
        tmp_path,
        """d <- data.frame(a = c(NA, 2, 3), b = c(NA, 7, 4))
        saveRDS(data.table::data.table(d, key = "a"), "keyed.rds")
        saveRDS(dplyr::group_by(d, a), "grouped.rds")""",
    )
    for name in ("keyed", "grouped"):
        for column in "ab":
            edited = EditedTable(
                read_table(tmp_path / f"{name}.rds"), {}, {column: np.array([9, np.nan, np.nan])}
            )
            (tmp_path / f"{name}_{column}.rds").write_bytes(edited.to_bytes(".rds"))
    in_r(
        tmp_path,
        """key <- function(file) data.table::key(readRDS(file))
        groups <- function(file) dplyr::group_vars(readRDS(file))
        stopifnot(is.null(key("keyed_a.rds")), identical(key("keyed_b.rds"), "a"),
                  !length(groups("grouped_a.rds")), identical(groups("grouped_b.rds"), "a"))""",
    )


@pytest.mark.parametrize("form", ["MONEYF8.", "DAYRATE", "YEARLY", "TIMEF", "DTYPE", "MONTHLY"])
def test_a_users_sas_format_makes_no_date(tmp_path, form):
    table = read_table(write(SURVEY, tmp_path / "survey.xpt", variable_format={"sales": form}))
    assert_array_equal(choose_measurements(table, None).values, SURVEY[["sales"]])


def test_missing_codes_of_spss_are_missing_in_stata(tmp_path):
    frame = pd.DataFrame({"age": [40.0, -9, -8, np.nan], "town": ["Oslo", "?", "Bern", "Rome"]})
    settings = {
        "missing_ranges": {"age": [{"lo": -9, "hi": -1}], "town": ["?"]},
        "variable_value_labels": {"age": {-9: "refused"}},
    }
    table = read_table(write(frame, tmp_path / "in.sav", **settings))
    (path := tmp_path / "out.dta").write_bytes(EditedTable(table).to_bytes(".dta"))
    back, about = pytest.importorskip("pyreadstat").read_dta(path, user_missing=True)
    assert back.fillna(".").to_dict("list") == {
        "age": [40, "a", "b", "."],
        "town": ["Oslo", "", "Bern", "Rome"],
    }
    assert about.variable_value_labels == {"age": {"a": "refused", "b": "-8"}}


def test_an_r_file_compressed_with_zstd(tmp_path):
    plain = gzip.decompress(EditedTable(read_table(SURVEY)).to_bytes(".rds"))
    (path := tmp_path / "survey.rds").write_bytes(pa.compress(plain, "zstd", asbytes=True))
    assert_array_equal(read_table(path).numbers("sales"), SURVEY["sales"])


@pytest.mark.parametrize(
    ("suffix", "form", "count", "shown"),
    [
        (".dta", "%tdDD/NN/CCYY", 23_000, "2022-12-21"),
        (".dta", "%-td", 23_000, "2022-12-21"),
        (".dta", "%dD_m_Y", 23_000, "2022-12-21"),
        (".dta", "%tcHH:MM", 90_000_000, "1960-01-02 01:00:00"),
        (".dta", "%tq", 257, "2024q2"),
        (".xpt", "DDMMYY8", 23_000, "2022-12-21"),
        (".xpt", "E8601DA10", -1, "1959-12-31"),
        (".sav", "EDATE8", 86_400, "1582-10-15"),
        (".sav", "TIME11.2", 129_600, "36:00:00"),
        (".sav", "DATETIME20", 6e12, "6000000000000"),
    ],
)
def test_dates_are_known_by_their_format(tmp_path, suffix, form, count, shown):
    frame = SURVEY.assign(seen=[count, 0.0, np.nan])
    table = read_table(write(frame, tmp_path / f"survey{suffix}", variable_format={"seen": form}))
    assert table.text("seen")[::2] == [shown, ""]
    assert choose_measurements(table, None).left_out["seen"] == "dates"


@pytest.mark.parametrize("encoding", ["latin-1", "latin_1", "utf8", "utf-8-sig", "cp1252", "mac-roman"])
def test_python_s_names_of_encodings_serve_for_spss(tmp_path, encoding):
    assert len(read_table(write(SURVEY, tmp_path / "survey.sav"), ReadOptions(encoding=encoding))) == 3


@pytest.mark.parametrize("through", [".sav", ".rds", ".parquet"])
def test_spss_gets_back_its_labels_and_missing_codes(tmp_path, through):
    frame = pd.DataFrame({"form": [1.0, 2, 9], "sales": [-9.0, np.nan, 5]})
    settings = {
        "column_labels": ["Kind of form", None],
        "variable_value_labels": {"form": {1: "short", 2: "long"}, "sales": {-9: "refused"}},
        "missing_ranges": {"form": [{"lo": 8, "hi": 9}], "sales": [-9]},
    }
    table = read_table(write(frame, tmp_path / "in.sav", **settings))
    edited = EditedTable(table, replaced={"sales": np.array([np.nan, 2.5, np.nan])})
    assert edited.to_bytes(".csv") == b"form,sales\n1,\n2,2.5\n9,5\n"
    (path := tmp_path / f"between{through}").write_bytes(edited.to_bytes(through))
    (tmp_path / "out.sav").write_bytes(EditedTable(read_table(path)).to_bytes(".sav"))
    back, about = pytest.importorskip("pyreadstat").read_sav(tmp_path / "out.sav", user_missing=True)
    assert back.to_dict("list") == {"form": [1, 2, 9], "sales": [-9, 2.5, 5]}
    assert about.column_labels == settings["column_labels"]
    assert about.variable_value_labels == settings["variable_value_labels"]
    assert about.missing_ranges == {"form": [{"lo": 8, "hi": 9}], "sales": [{"lo": -9, "hi": -9}]}


def test_stata_gets_back_its_kinds_of_missing(tmp_path):
    frame = pd.DataFrame({"sales": [1.5, "a", np.nan, "b"]})
    settings = {"missing_user_values": {"sales": ["a", "b"]}, "variable_value_labels": {"sales": {"a": "no"}}}
    table = read_table(write(frame, tmp_path / "in.dta", **settings))
    edited = EditedTable(table, replaced={"sales": np.array([np.nan, np.nan, np.nan, 7])})
    (tmp_path / "out.dta").write_bytes(edited.to_bytes(".dta"))
    back, about = pytest.importorskip("pyreadstat").read_dta(tmp_path / "out.dta", user_missing=True)
    assert back["sales"].fillna(".").tolist() == [1.5, "a", ".", 7]
    assert about.variable_value_labels == {"sales": {"a": "no"}}


def test_merged_cells_fill_their_rows(tmp_path):
    rows = [["kind", "sales"], ["food", 1], [], [None, 2], ["metal", 3], [None, 4], [None, 5]]
    book = workbook(path := tmp_path / "survey.xlsx", data=rows)
    book["data"].merge_cells("A2:A4")
    book["data"].merge_cells("A5:A6")
    book.save(path)
    assert read_table(path).text("kind") == ["food", "food", "metal", "metal", ""]


def test_errors_and_formulas_block_only_the_columns_that_are_used(tmp_path):
    rows = [["a", "b", "c"], [1, "#REF!", "=A2*2"], [5, "#REF!", "=A3*2"]]
    workbook(path := tmp_path / "survey.xlsx", data=rows)
    table = read_table(path)
    assert choose_measurements(table, ["a"]).names == ["a"]
    assert EditedTable(table).to_bytes(".csv").splitlines()[1] == b"1,#REF!,'=A2*2"
    for reserved, message in ((["b"], "never computed"), (["c"], "#REF!")):
        with pytest.raises(UsageError, match=message):
            choose_measurements(table, None, reserved)


def test_a_stand_in_zero_is_no_result(tmp_path):
    pd.DataFrame({"a": [1, 5], "b": [3, "=A3*2"]}).to_excel(path := tmp_path / "s.xlsx", engine="xlsxwriter")
    with pytest.raises(UsageError, match="row 3: column 'b' holds a formula that was never computed"):
        read_table(path).numbers("b")


def test_early_dates_and_long_times_of_a_sheet(tmp_path):
    rows = [["born", "took"], [datetime.date(1850, 3, 1), 1.5], [datetime.date(1950, 3, 1), 0.5]]
    book = workbook(path := tmp_path / "survey.xlsx", data=rows)
    book["data"]["B2"].number_format = book["data"]["B3"].number_format = "h:mm"
    book.save(path)
    table = read_table(path)
    assert (table.text("born"), table.text("took")) == (
        ["1850-03-01", "1950-03-01"],
        ["36:00:00", "12:00:00"],
    )


def test_a_far_cell_is_refused_before_it_takes_memory(tmp_path):
    book = workbook(path := tmp_path / "survey.xlsx", data=[["a"], [1]])
    book["data"]["XFD10000"] = 1
    book.save(path)
    with pytest.raises(UsageError, match="163,840,000 cells"):
        read_table(path)


def test_a_sheet_read_in_halves_is_the_same(tmp_path, monkeypatch):
    rows = [[None, "kind", "sales", "remark"], *([None, None, row] for row in range(30)), ["x", None, 1, "y"]]
    book = workbook(path := tmp_path / "survey.xlsx", notes=[["Read me"]], data=rows)
    book["data"]["B2"] = "food"
    book["data"].merge_cells("B2:B31")
    book.save(path)
    whole = read_table(path)
    monkeypatch.setattr(sheetxml, "_WORTH_HALVING", 0)
    halved = read_table(path)
    pd.testing.assert_frame_equal(halved.cells, whole.cells)
    assert halved.row_numbers.tolist() == list(range(2, 33))
    assert halved.text("kind") == ["food"] * 30 + [""]
