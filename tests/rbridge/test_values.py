"""Values cross to R and back unchanged, and reach Python as a Python programmer expects."""

import dataclasses
import datetime
import pickle
import struct
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

from rbridge import RCode, Status
from rbridge.conversion import from_python, to_python
from rbridge.encoding import EncodingError, decode, encode
from rbridge.values import Opaque, named_list, text, vector

# Each value is generated as R code, so that R builds what it is compared with.
TEXTS = st.text(
    st.characters(min_codepoint=1, max_codepoint=0x1FAFF, exclude_categories=["Cs"]), max_size=4
).map(lambda chosen: f"intToUtf8(c({', '.join(str(ord(character)) for character in chosen)}))")
ENTRIES = {
    "logical": st.sampled_from(["TRUE", "FALSE"]),
    "integer": st.integers(-(2**31) + 1, 2**31 - 1).map(lambda number: f"{number}L"),
    "double": st.floats().map(lambda number: number.hex().replace("nan", "NaN").replace("inf", "Inf")),
    "complex": st.sampled_from(["1+2i", "NA_complex_", "-0.5i", "complex(real = NaN, imaginary = 1)"]),
    "character": TEXTS | st.sampled_from(['"NA"', r'iconv("\u00e9", "UTF-8", "latin1")']),
}


def entries(kind, length):
    listed = st.lists(ENTRIES[kind] | st.just(f"as.{kind}(NA)"), min_size=length, max_size=length)
    return listed.map(lambda chosen: f"as.{kind}(c({', '.join(chosen)}))")


def columns(length):
    classed = [
        ("character", "factor({})"),
        ("integer", "ordered({})"),
        ("integer", "as.raw(seq_along({}))"),
        ("integer", ".Date({} / 1e5)"),
        ("double", '.POSIXct({}, "Asia/Kolkata")'),
        ("double", 'as.difftime({}, units = "days")'),
    ]
    plain = [entries(kind, length) for kind in ENTRIES]
    return st.one_of(*plain, *(entries(kind, length).map(form.format) for kind, form in classed))


def shapes(length):
    column, names = columns(length), entries("character", length)
    return st.one_of(
        column,
        st.builds("setNames({}, {})".format, column, names),
        st.builds(
            "array({}, c({}, 1, 1), list({}, side = 'a', NULL))".format, column, st.just(length), names
        ),
        st.builds("data.frame(a = {}, `b c` = {}, check.names = FALSE)".format, column, column),
        st.builds("data.frame(a = {})[{}:0, , drop = FALSE]".format, column, st.just(length)),
    )


VALUES = st.recursive(
    st.integers(0, 4).flatmap(shapes) | st.just("NULL"),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3).map(lambda items: f"list({', '.join(items)})"),
        st.builds("structure(list(a = {}), extra = {}, class = 'fit')".format, inner, inner),
        st.builds("new('Box', content = {})".format, inner),
    ),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def in_r(any_r, tmp_path_factory):
    script = tmp_path_factory.mktemp("values") / "classes.R"
    script.write_text(
        'setClass("Box", representation(content = "ANY")); setClass("Unit", contains = "numeric")'
    )

    def evaluate(code, **variables):
        outcome = any_r.call(RCode(f"({code})", script), variables)
        assert outcome.answered, outcome.message
        return outcome.value

    return evaluate


def assert_survives(in_r, code):
    value = in_r(code)
    stored = decode(encode(value))
    assert stored == value
    assert to_python(in_r(f"identical(back, {code}, num.eq = FALSE)", back=stored)) is True


@settings(max_examples=80, suppress_health_check=list(HealthCheck))
@given(VALUES)
def test_the_round_trip_is_identical_in_r(bare_r, in_r, code):
    assert_survives(in_r, code)


@pytest.mark.parametrize(
    "code",
    [
        "iris",
        "mtcars",
        "Titanic",
        "AirPassengers",
        "new('Unit', 1:2 / 2)",
        "strrep('é', 20000)",
        "c(NA, NaN)",
    ],
)
def test_ordinary_values_survive(bare_r, in_r, code):
    assert_survives(in_r, code)


def test_equality_sees_what_identical_sees(bare_r, in_r):
    values = in_r(
        "list(NA, NA_integer_, NA_real_, NaN, NA_character_, 'NA', '', 0, 0L, c(a = 0), list(0))"
    ).items
    assert [values.index(value) for value in values] == list(range(len(values)))


def test_what_is_not_data_is_named_and_cannot_be_sent(bare_r, in_r):
    value = in_r("list(sum, globalenv(), y ~ x + 1, quote(a), formals(function(k) 1))")
    assert [(item.kind, item.text) for item in value.items[:4]] == [
        ("function", ""), ("environment", ""), ("call", "y ~ x + 1"), ("symbol", "a"),
    ]  # fmt: skip
    assert bare_r.call(RCode("length(a)"), {"a": value}).status is Status.UNCALLABLE


def test_r_values_reach_python_as_expected(bare_r, in_r):
    found = to_python(
        in_r("""list(
            count = 2L, gap = NA, day = as.Date("2024-02-29"), nothing = NULL, counts = c(1L, NA),
            noon = strptime("2024-07-01 12:00", "%F %R", "Europe/Oslo"), named = c(a = 1, b = 2),
            matrix = matrix(1:6, 2), labelled = matrix(1:2, 1, dimnames = list(NULL, c("u", "v"))),
            table = table(c("x", "y", "x")), box = new("Box", content = list(1, "a")),
            frame = data.frame(size = factor(c("s", NA), c("s", "l")), ok = c(TRUE, NA), row.names = c("p", "q")),
            spread = aggregate(x ~ g, data.frame(g = 1, x = 1:3), range))""")
    )
    noon = datetime.datetime(2024, 7, 1, 12, tzinfo=ZoneInfo("Europe/Oslo"))
    simple = [found[name] for name in ("count", "gap", "day", "nothing", "noon", "box")]
    assert simple == [2, None, datetime.date(2024, 2, 29), None, noon, {"content": [1, "a"]}]
    assert found["noon"].hour == 12
    np.testing.assert_array_equal(found["counts"], [1, np.nan])
    assert found["matrix"].tolist() == [[1, 3, 5], [2, 4, 6]]
    assert (found["named"].to_dict(), found["table"].to_dict()) == ({"a": 1, "b": 2}, {"x": 2, "y": 1})
    assert found["labelled"].to_dict("list") == {"u": [1], "v": [2]}
    assert found["spread"].to_dict("list") == {"g": [1], "x.1": [1], "x.2": [3]}
    expected = {"size": pd.Categorical(["s", None], ["s", "l"]), "ok": pd.array([True, None])}
    pd.testing.assert_frame_equal(found["frame"], pd.DataFrame(expected, index=["p", "q"]))


@dataclasses.dataclass
class Fit:
    total: float
    _work: int = 0

    @property
    def twice(self):
        return 2 * self.total


@pytest.mark.parametrize(
    ("thing", "code"),
    [
        ([1, None], "c(1L, NA)"),
        ([1.5, None, float("nan")], "c(1.5, NA, NaN)"),
        (np.array([2**31, 1]), "c(2^31, 1)"),
        (-(2**31), "-2^31"),
        (np.ma.array([1.0, 2.0], mask=[0, 1]), "c(1, NA)"),
        (np.arange(6.0).reshape(2, 3), "matrix(0:5 + 0, 2, byrow = TRUE)"),
        (pd.Series([1.0, None], index=["é", "中"]), "c('é' = 1, '中' = NA)"),
        (pd.array([True, None]), "c(TRUE, NA)"),
        (pd.Series([3, None], dtype="int64[pyarrow]"), "c(3L, NA)"),
        (pd.Categorical(["b", None], ["b", "a"], ordered=True), "ordered(c('b', NA), c('b', 'a'))"),
        ([datetime.date(1969, 12, 31), None], "as.Date(c('1969-12-31', NA))"),
        (pd.Timestamp("2024-07-01 12:00", tz="Asia/Tokyo"), "as.POSIXct('2024-07-01 12:00', 'Asia/Tokyo')"),
        (datetime.timedelta(minutes=1), "as.difftime(60, units = 'secs')"),
        ({1.0: (True, "a"), "b": None}, "list(`1` = list(TRUE, 'a'), b = NULL)"),
        ([1, "a"], "list(1L, 'a')"),
        (pa.table({"a": ["x", None], "n": [1, None]}), "data.frame(a = c('x', NA), n = c(1L, NA))"),
        (pa.table({"a": [1.5]}).slice(1), "data.frame(a = double())"),
        (pa.array([1.5, None]), "c(1.5, NA)"),
        (Fit(2.0), "list(total = 2)"),
        (pd.DataFrame({"a": ["x", None], "n": [1, 2]}), "data.frame(a = c('x', NA), n = 1:2)"),
        (
            pd.DataFrame({"g": ["a"], "h": [1], "x": [2.0]}).groupby(["g", "h"]).sum(),
            "data.frame(g = 'a', h = 1L, x = 2)",
        ),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_python_values_reach_r_as_expected(bare_r, in_r, thing, code):
    assert to_python(in_r(f"identical(sent, {code})", sent=from_python(thing))) is True


def test_whole_numbers_beyond_2_53_stay_exact_or_are_refused_by_name(bare_r, in_r):
    firms = pd.DataFrame({"firm": pd.array([2**60, 2**60 + 1, -1, None])})
    value = from_python(firms)
    pd.testing.assert_frame_equal(to_python(decode(encode(value))), firms)
    outcome = bare_r.call(RCode("identity(data)"), {"data": value})
    if to_python(in_r("requireNamespace('bit64', quietly = TRUE)")):
        assert outcome.value == value
    else:
        assert outcome.status is Status.UNCALLABLE and "firm holds 64-bit" in outcome.message
    from_bits = "structure(readBin(as.raw(c(1, 0, 0, 0, 0, 0, 0, 16)), 'double'), class = 'integer64')"
    assert to_python(in_r(from_bits)) == 2**60 + 1
    assert from_python([2**70, 2**70 + 1]) == Opaque("whole numbers beyond 64 bits")


def test_a_factor_may_have_both_the_text_na_and_a_missing_level(bare_r, in_r):
    code = "addNA(factor(c('NA', NA, 'SE')))"
    assert_survives(in_r, code)
    pd.testing.assert_extension_array_equal(to_python(in_r(code)), pd.Categorical(["NA", None, "SE"]))


def test_objects_give_their_fields_and_a_cycle_ends():
    assert from_python(Fit(2.0), wanted=["twice", "absent"]) == from_python({"total": 2.0, "twice": 4.0})
    assert {"statistic", "pvalue", "df"} <= set(from_python(stats.ttest_1samp([1, 2, 4], 0)).names)
    loop = {"f": len}
    loop["self"] = loop
    assert [item.kind for item in from_python(loop).items] == ["function", "cycle"]


def test_changing_the_python_copy_leaves_the_value_alone():
    value = from_python({"x": [1.0, 2.0], "frame": pd.DataFrame({"a": [1.0, 2.0]})})
    before = encode(value)
    copy = to_python(value)
    copy["x"][0] = copy["frame"].loc[0, "a"] = 9
    assert encode(value) == before


def test_format_1_stays_readable():
    stored = bytes.fromhex(
        "5256414c01000000070000000300000001000000030000000200000000000000000000000000f03fa20700000000f07f"
        "05000000010000000000000000000000020000007800090000000200000000000000000000000a00000066756e637469"
        "6f6e000000000000060000006e616d65730005000000030000000000000000000000070000006100c3a9006600"
    )
    value = named_list({"a": vector("double", [1, 0], [0, 1]), "é": text("x"), "f": Opaque("function")})
    assert (decode(stored), encode(value)) == (value, stored)


def test_damaged_or_later_bytes_are_refused():
    whole = encode(from_python({"a": [1.0, 2.0], "b": ["x", None]}))
    for damaged in [*(whole[:end] for end in range(len(whole))), whole + b"\0"]:
        with pytest.raises(EncodingError):
            decode(damaged)
    with pytest.raises(EncodingError, match="Upgrade"):
        decode(whole[:4] + struct.pack("<i", 2) + whole[8:])
    with pytest.raises(EncodingError, match="U\\+0000"):
        encode(text("a\0b"))


def test_an_environment_that_is_the_result_gives_its_fields(bare_r, in_r):
    assert to_python(in_r("list2env(list(total = 2))")) == {"total": 2}


@pytest.mark.parametrize("last", ["", "é", "a\0b"])
def test_many_texts_reach_another_process_unchanged(last):
    texts = vector("character", [*map(str, range(2000)), last], np.arange(2001) == 5, {"class": text("code")})
    assert pickle.loads(pickle.dumps(texts)) == texts
