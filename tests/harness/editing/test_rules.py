"""Edit rules as declared, and identities as found: never from an offset or a loose ratio."""

import numpy as np
import pandas as pd
import pytest

from harness.editing.request import SurveyRequest
from harness.editing.survey import read_survey
from harness.errors import UsageError
from harness.tables import read_table


def survey_of(frame, *rules):
    return read_survey(read_table(frame), SurveyRequest(columns=list(frame), rules=rules))


def breakers(survey):
    return np.flatnonzero((np.abs(survey.rule_gaps) > 0).any(axis=1)).tolist()


@pytest.mark.parametrize(
    ("rule", "text", "broken"),
    [
        ("a + non-wage <= total", "a + non-wage <= total", [3]),
        ("total ≥ a + non-wage", "a + non-wage <= total", [3]),
        ("a + non-wage < total", "a + non-wage < total", [0, 3]),
        ("a > 0", "0 < a", [1]),
        ("a - 1e1 >= -9", "1 <= a", [1]),
        ("0.5 * total >= a", "a <= 0.5 × total", [3]),
        ("a*2 + non-wage == 10", "2 × a + non-wage = 10", [3]),
    ],
)
def test_constants_factors_and_inequalities(rule, text, broken):
    frame = pd.DataFrame(
        {"a": [1, 0, 2, 9, 3], "non-wage": [8, 10, 6, 2, 4], "total": [9, 20, 30, 10, np.nan]}
    )
    survey = survey_of(frame, rule)
    assert survey.rule_texts == [text] and breakers(survey) == broken


@pytest.mark.parametrize("rule", ["a <= b <= 9", "a * b = 4", "1 = 1", "a =< b", "a <= 1e999", "0 * a = 0"])
def test_what_is_no_linear_rule_is_refused(rule):
    with pytest.raises(UsageError, match="Cannot read the rule"):
        survey_of(pd.DataFrame({"a": [1, 2], "b": [3, 4]}), rule)


@pytest.mark.parametrize("seed", range(5))
def test_whole_shares_add_to_100(seed):
    shares = (np.random.default_rng(seed).dirichlet([3, 3, 3], 60) * 100).round()
    shares[:, 2] = 100 - shares[:, :2].sum(axis=1)
    assert survey_of(pd.DataFrame(shares, columns=list("abc"))).rule_texts == ["a + b + c = 100"]


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d,
        lambda d: d * 7.46038,
        lambda d: d / 7.46038,
        lambda d: (d * 7.46038).round(2),
        lambda d: (d / 7.46038).astype("float32"),
        lambda d: d * [1e-3, 3.7, 1, 1e4],
        lambda d: d + np.array([1e9, -5e3, 0.25, 17]),
    ],
)
def test_a_rounded_identity_survives_any_unit_and_origin(convert):
    random = np.random.default_rng(0)
    parts = np.exp(6 + 0.8 * random.normal(size=(1000, 1)) + 0.6 * random.normal(size=(1000, 3)))
    frame = pd.DataFrame(parts.round(), columns=list("abc")).assign(total=parts.sum(axis=1).round())
    frame.loc[:19, "total"] += np.tile([40, -40], 10)
    assert breakers(survey_of(convert(frame))) == list(range(20))


@pytest.mark.parametrize("span", [86_400, 3e7])
@pytest.mark.parametrize("decimals", [0, 9])
def test_an_offset_makes_no_identity(span, decimals):
    random = np.random.default_rng(0)
    start = 1.7e9 + random.uniform(0, span, 500)
    frame = pd.DataFrame({"start": start, "end": start + random.normal(600, 60, 500)}).round(decimals)
    assert not survey_of(frame).rules


@pytest.mark.parametrize("rows", [12, 15, 40, 200])
def test_rounded_ratios_make_no_identity(rows):
    for seed in range(15):
        random = np.random.default_rng(seed)
        people = random.lognormal(3, 0.8, (rows, 1)).round()
        others = (people * [7.2, 56] * random.uniform(0.93, 1.07, (rows, 2))).round()
        assert not survey_of(pd.DataFrame(np.hstack([people, others]), columns=list("abc"))).rules


def test_a_rounded_rate_is_found_in_enough_rows():
    sales = np.random.default_rng(0).lognormal(7, 1, 200)
    frame = pd.DataFrame({"sales": sales, "tax": 0.19 * sales}).round()
    frame.loc[4, "tax"] += 30
    assert breakers(survey_of(frame)) == [4]
