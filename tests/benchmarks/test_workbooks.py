"""Reading and writing a workbook beside openpyxl, which the first release used: `make benchmarks`."""

import io
import timeit

import numpy as np
import openpyxl
import pandas as pd
import pytest

from harness.tables import read_table, table_bytes


@pytest.fixture(scope="module")
def survey():
    """45,000 synthetic firms: an identifier and five amounts, one of them with gaps."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.lognormal(7, 1, (45_000, 5)).round(2), columns=list("abcde"))
    frame.loc[rng.random(len(frame)) < 0.05, "b"] = np.nan
    return pd.concat([pd.Series([f"F{row}" for row in frame.index], name="id"), frame], axis=1)


def require_faster(benchmark, ours, peer, target):
    peer_seconds = min(timeit.repeat(peer, number=1, repeat=3))
    benchmark.pedantic(ours, rounds=5, warmup_rounds=1)
    ratio = peer_seconds / benchmark.stats.stats.min
    benchmark.extra_info.update(ratio=ratio, target=target)
    assert ratio >= target


def test_reading(benchmark, survey, tmp_path):
    (path := tmp_path / "survey.xlsx").write_bytes(table_bytes(survey, ".xlsx"))
    require_faster(benchmark, lambda: read_table(path), lambda: pd.read_excel(path, engine="openpyxl"), 5)


def test_writing(benchmark, survey):
    def with_openpyxl():
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in survey.astype(object).where(survey.notna(), None).itertuples(index=False):
            cells = [openpyxl.cell.WriteOnlyCell(sheet, str(value)) for value in row]
            for cell in cells[1:]:
                cell.data_type = "n"  # as text, or openpyxl would round the numbers
            sheet.append([None if value is None else cell for value, cell in zip(row, cells, strict=True)])
        book.save(io.BytesIO())

    require_faster(benchmark, lambda: table_bytes(survey, ".xlsx"), with_openpyxl, 2)
