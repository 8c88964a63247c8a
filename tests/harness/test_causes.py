"""The usual traps in any function, each on a real pair of R and Python; and faults that must get no cause."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import native
from harness.catalogue.data.dataset import Dataset, DataSource
from harness.options.groups import Roles
from harness.porting.core.references import References
from harness.porting.core.user_table import user_table
from harness.porting.diagnosis.edits.applying import Change
from harness.porting.diagnosis.job import diagnose_values
from harness.porting.diagnosis.results import EDIT, Line
from harness.porting.locating import leads
from harness.porting.user_code.assessment import Assessor
from harness.porting.user_code.mapping import read_mapping
from harness.porting.user_code.pairing import declare
from harness.porting.user_code.python_code import unload
from harness.porting.user_code.reruns import rerun_changed
from harness.porting.verdicts import Verdict
from harness.tables import read_table
from rbridge import Limits, RCode, Worker
from rbridge.conversion import from_python, to_python

_DRAWS = np.random.default_rng(4)
FIRMS = pd.DataFrame(
    {
        "stratum": np.repeat(["food", "metal", "wood"], [17, 20, 25]),
        "sales": _DRAWS.lognormal(7, 0.8, 62).round(2),
        "wages": _DRAWS.lognormal(5, 0.5, 62).round(2),
        "staff": _DRAWS.integers(1, 90, 62),
        "costs": np.where(np.arange(62) % 15 == 4, np.nan, _DRAWS.lognormal(6, 0.5, 62).round(2)),
    }
).sample(frac=1, random_state=1, ignore_index=True)
R = """
winsorise <- function(v, type) { q <- quantile(v, c(0.1, 0.9), type = type); pmin(pmax(v, q[1]), q[2]) }
fenced <- function(v, type = 7, k = 1.5) {
  q <- quantile(v, c(0.25, 0.75), type = type, names = FALSE)
  v < q[1] - k * diff(q) | v > q[2] + k * diff(q)
}
huber <- function(v, rounds = 1000) {
  m <- median(v); s <- mad(v)
  for (i in seq_len(rounds)) m <- mean(pmin(pmax(v, m - 1.5 * s), m + 1.5 * s))
  m
}
"""
PYTHON = """
import statistics
import numpy as np
import pandas as pd
from numpy import percentile
from scipy import stats

def winsorise(v):
    return np.clip(v, *percentile(v, [10, 90]))

def fenced(v, k=1.5):
    low, high = np.quantile(v, [0.25, 0.75])
    return (v < low - k * (high - low)) | (v > high + k * (high - low))

def two_quantiles(v):
    usual = np.quantile(v, 0.3)
    return usual + np.quantile(v, 0.9)

def by_hand(v, level):
    ordered, place = sorted(v), (len(v) - 1) * level
    return ordered[int(place)] + place % 1 * (ordered[int(place) + 1] - ordered[int(place)])

def step(v, m):
    s = 1.4826 * np.median(np.abs(v - np.median(v)))
    return np.clip(v, m - 1.5 * s, m + 1.5 * s).mean()

def huber(v, rounds):
    m = np.median(v)
    for _ in range(rounds):
        m = step(v, m)
    return m

def huber_until(v):
    m = np.median(v)
    while abs((new := step(v, m)) - m) > 1e-2:
        m = new
    return new

def robust_z(v):
    return (v - np.median(v)) / np.median(np.abs(v - np.median(v)))

def envelope(*columns):
    from sklearn.covariance import EllipticEnvelope
    return EllipticEnvelope(random_state=0).fit_predict(np.log(np.column_stack(columns))) == -1

def qn(v):
    from statsmodels.robust.scale import qn_scale
    return qn_scale(v)

def root(v):
    from scipy.optimize import brentq
    return brentq(lambda m: np.arctan(np.log(v) - m).sum(), 0, 20)

def resampled(v):
    return np.random.default_rng().choice(v, len(v)).mean()

calls = []
def forgetful(v):
    calls.append(1)
    return v.sum() + len(calls)
"""

BY = "data.groupby('stratum').sales"
TYPE_6 = "quantile definition", "type 7; R's of type 6"
ON_A_BREAK = "ends of intervals", "above it"
TRAPS = [
    ("quantile(sales, 0.9, type = 6)", "np.quantile(sales, 0.9)", *TYPE_6),
    ("sum(winsorise(sales, 6))", "winsorise(sales).sum()", *TYPE_6),
    ("fenced(sales, 6, 0)", "fenced(sales, 0)", *TYPE_6),
    ("tapply(sales, stratum, quantile, 0.9, type = 6)", f"{BY}.quantile(0.9)", *TYPE_6),
    ("ave(sales, stratum, FUN = function(v) winsorise(v, 6))", f"{BY}.transform(winsorise)", *TYPE_6),
    ("tapply(sales, stratum, quantile, 0.9, type = 6)", f"{BY}.agg(np.quantile, 0.9)", *TYPE_6),
    ("tapply(costs, stratum, mean)", "data.groupby('stratum').costs.agg('mean')", "missing values", "Python leaves"),
    ("sum(scale(sales)^3) * 62 / 61 / 60", "stats.skew(sales)", "small-sample correction", "bias=False"),
    ("IQR(sales, type = 6)", "stats.iqr(sales)", *TYPE_6),
    ("quantile(sales, 0.9, type = 6)", "by_hand(sales, 0.9)", *TYPE_6),
    ("quantile(sales, 0.3) + quantile(sales, 0.9, type = 6)", "two_quantiles(sales)", TYPE_6[0], "(port.py, line 17)"),
    ("quantile(sales, 1:3 / 4)", "statistics.quantiles(sales)", TYPE_6[0], "type 6; R's of type 7"),
    ("fivenum(sales)", "pd.Series(sales).quantile([0, 0.25, 0.5, 0.75, 1]).values", TYPE_6[0], "hinges"),
    ("sd(sales)", "sales.std()", "divisor", "n for n − 1"),
    ("var(sales) + 1", "sales.var() + 1", "divisor", "n for n − 1"),
    ("c(scale(sales))", "stats.zscore(sales)", "divisor", "n for n − 1"),
    ("var(sales)", "((sales - sales.mean()) ** 2).mean()", "constant ratio", "n for n − 1"),
    ("tapply(sales, stratum, var)", f"{BY}.agg(lambda v: ((v - v.mean()) ** 2).mean())", "divisor", "each class"),
    ("mad(sales)", "stats.median_abs_deviation(sales)", "MAD constant", "by 1, and R by 1.4826"),
    ("mad(sales)", "stats.median_abs_deviation(sales, scale='normal')", "MAD constant", "1.482602"),
    ("(sales - median(sales)) / mad(sales)", "robust_z(sales)", "MAD constant", "lacks"),
    ("robustbase::Qn(sales)", "qn(sales)", "finite-sample factor", "robustbase"),
    ("rank(staff, ties.method = 'min')", "stats.rankdata(staff)", "ties", "and R the least rank"),
    ("order(staff %/% 30)", "np.argsort(staff // 30) + 1", "ties", "stable"),
    ("findInterval(staff, 0:90, left.open = TRUE)", "np.digitize(staff, np.arange(91))", *ON_A_BREAK),
    ("hist(staff, 0:30 * 3, plot = FALSE)$counts", "np.histogram(staff, np.arange(31) * 3)[0]", *ON_A_BREAK),
    ("t.test(sales, wages)$p.value", "stats.ttest_ind(sales, wages).pvalue", "kind of test", "Welch"),
    ("wilcox.test(sales, 5 * wages, paired = TRUE)$p.value", "stats.wilcoxon(sales, 5 * wages).pvalue",
     "continuity correction", "makes no"),
    ("which.max(sales)", "sales.argmax()", "rows from 0", "counted from 0"),
    ("which(sales > 2000)", "np.flatnonzero(sales > 2000)", "rows from 0", "counted from 0"),
    ("order(sales)", "np.argsort(sales)", "rows from 0", "counted from 0"),
    ("unique(staff)", "np.unique(staff)", "reordered rows", "in Python is rising"),
    ("unique(stratum)", "sorted(set(stratum), reverse=True)[::-1][::-1]", "reordered rows", "different order"),
    ("sales > 2000", "np.sort(sales) > 2000", "reordered rows", "sorted"),
    ("cbind(sales, wages)", "np.array([sales, wages])", "transposition", "transpose"),
    ("c(cbind(sales, wages))", "np.column_stack([sales, wages]).ravel()", "transposition", "row by row"),
    ("cov(cbind(sales, wages))", "np.cov(np.column_stack([sales, wages]))", "transposition", "rowvar"),
    ("sum(floor(staff / 2 + 0.5))", "np.round(staff / 2).sum()", "rounding of halves", "to even"),
    ("round(staff / 2)", "np.floor(staff / 2 + 0.5)", "rounding of halves", "a half"),
    ("round(staff / 20, 1)", "np.round(staff / 20, 1)", "rounding of halves", "R's round"),
    ("mean(costs, na.rm = TRUE)", "costs.mean()", "missing values", "where R leaves"),
    ("mean(costs)", "data.costs.mean()", "missing values", "Python leaves"),
    ("cor(costs, sales, use = 'complete')", "np.corrcoef(costs, sales)[0, 1]", "missing values", "Without them"),
    ("cor(costs, sales)", "data.costs.corr(data.sales)", "missing values", "it leaves them out"),
    ("log(costs)", "np.log(data.costs.dropna().values)", "missing values", "leaves out the 4 rows"),
    ("costs > 500", "costs > 500", "missing values", "first in R"),
    ("huber(sales)", "huber(sales, 3)", "iteration stopped early", "needs more rounds"),
    ("huber(sales, 2)", "huber(sales, 100)", "iteration stopped early", "after 2 rounds"),
    ("huber(sales)", "huber_until(sales)", "iteration stopped early", "tolerance 0.01"),
    ("sales > 5000 | wages > 600", "envelope(sales, wages)", "fixed share", "10%"),
    ("mean(sample(sales, replace = TRUE))", "resampled(sales)", "unset seed", "port.py, line"),
    ("sum(sales)", "forgetful(sales)", "not repeatable", "another result"),
    ("0 * sum(sales)", "(sales - sales.mean()).mean()", "rounding noise", "absolute = 1e-1"),
    ("sum(resid(lm(sales ~ wages)))", "(sales - sales.mean()).sum()", "rounding noise", "absolute = 1e-"),
    ("mean(sales)", "round(sales.mean(), 2)", "rounding", "2 decimals"),
    ("sd(sales)", "sales.var(ddof=1)", "square root", "the square of"),
]  # fmt: skip
UNRELATED = [
    ("sum(sales)", "0.95 * sales.sum()"),
    ("tapply(sales, stratum, sum)", f"1.05 * {BY}.sum()"),
    ("length(sales)", "len(sales) - 1"),
    ("sum(sales > 1000)", "(sales > 1000).sum() - 1"),
    ("c(table(stratum))", f"{BY}.size() - 1"),
    ("median(sales)", "sales.mean()"),
    ("max(sales)", "np.sort(sales)[-2]"),
    ("quantile(sales, 0.9)", "np.quantile(sales, 0.91)"),
    ("quantile(sales, 0.9)", "np.quantile(wages, 0.9)"),
    ("sum(winsorise(sales, 7))", "winsorise(sales)[1:].sum()"),
    ("sd(sales)", "wages.std()"),
    ("floor(sales)", "np.round(sales)"),
    ("ceiling(sales)", "np.floor(sales)"),
    ("rank(sales)", "stats.rankdata(-sales)"),
    ("huber(sales)", "huber(sales, 100) * 1.0001"),
    ("sales > 2000", "sales > 2500"),
    ("sales > mean(sales) + 2 * sd(sales)", "sales > sales.mean() + 1.2 * sales.std(ddof=1)"),
    ("0 * sum(sales)", "1 / sales.sum()"),
    *(("fenced(sales, 7, 0.5)", f"fenced(sales, {k})") for k in (0.3, 0.4, 0.8)),
    ("t.test(sales, wages, paired = TRUE)$p.value", "stats.ttest_ind(sales, wages).pvalue"),
    ("sales > 2200", "fenced(sales, 0.5)"),
    ("rep(1, length(sales))", "np.r_[np.ones(len(sales) - 1), 1.001]"),
    ("sales / 4", "sales / 4 + 0.00001"),
    ("max(sales)", "sales.max() * (1 + 1e-8)"),
    ("if (length(sales) < 100) NA_real_ else mean(costs, na.rm = TRUE)", "data.costs.mean()"),
    (
        "sum(costs > 300, na.rm = TRUE)",
        "(costs > 300).sum() + np.isnan(costs).sum() * (len(costs) == 62) + (len(costs) < 62)",
    ),
    ("sum(sales) / 7", "sales.sum() / 7 * (61 / 62)"),
    ("seq_along(sales) > 57", "sales < 0"),
    ("sales > 0", "sales < 0"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("office")
    (made / "office.R").write_text(R)
    (made / "port.py").write_text(PYTHON)
    return made


@pytest.fixture(scope="module")
def worker():
    with Worker(Limits()) as started:
        yield started


@pytest.fixture
def examine(r, worker, folder):
    def run(against, port, mapping=None, table=FIRMS):
        own = declare(f"{folder}/port.py:{port}", f"{folder}/office.R:{against}", read_mapping(mapping))
        data = user_table(read_table(table), Roles(), whole=True, named=[]).data
        assessor = Assessor(own, References(r), worker, [1])
        return assessor.result(DataSource("firms", "user", "", lambda _: data), assessor.assess(data))

    return run


@pytest.mark.parametrize(("against", "port", "cause", "words"), TRAPS, ids=[trap[1] for trap in TRAPS])
def test_a_trap_gets_its_cause_and_no_other(examine, against, port, cause, words):
    record = examine(against, port)
    assert record.verdict is Verdict.DIFFERS
    assert [finding.cause for finding in record.diagnosis.findings if finding.cause != EDIT] == [cause]
    assert words in record.diagnosis.findings[0].text


@pytest.mark.parametrize(("against", "port"), UNRELATED, ids=[port for _, port in UNRELATED])
def test_an_unrelated_fault_gets_no_known_cause(examine, against, port):
    record = examine(against, port)
    assert record.verdict is Verdict.DIFFERS
    assert {finding.cause for finding in record.diagnosis.findings} <= {EDIT, "likely line"}
    assert not record.diagnosis.cut_short


def test_a_fence_that_is_a_little_off_is_no_other_type_of_quantile(examine):
    """On one table, some type may well flag just what the wrong fence does."""
    tables = (pd.DataFrame({"sales": np.random.default_rng(seed).lognormal(7, 0.8, 60)}) for seed in range(7))
    records = [examine("fenced(sales)", "fenced(sales, 1.3)", table=table) for table in tables]
    diagnoses = [record.diagnosis for record in records if record.diagnosis]
    assert len(diagnoses) > 1
    assert {tuple(f.code[1] for f in found.findings) for found in diagnoses} <= {
        (),
        ("+ fenced(sales, 1.5)",),
    }


def test_a_mean_within_a_wrong_fence_is_no_other_type_of_quantile(examine):
    """The mean has decimals, but hangs on the flags alone."""
    for seed in range(4):
        table = pd.DataFrame({"sales": np.random.default_rng(seed).lognormal(7, 0.8, 60)})
        record = examine(
            "mean(sales[!fenced(sales, 7, 0.5)])", "sales[~fenced(sales, 0.4)].mean()", table=table
        )
        for finding in record.diagnosis.findings if record.diagnosis else ():
            assert finding.code[1] == "+ sales[~fenced(sales, 0.5)].mean()"


def test_the_offered_absolute_tolerance_brings_agreement(examine):
    pair = "list(fit = list(bias = 0, n = 62))", "dict(fit=dict(bias=(sales - sales.mean()).mean(), n=62))"
    (finding,) = examine(*pair).diagnosis.findings
    assert examine(*pair, tomllib.loads(finding.text.split("`")[1])).verdict is Verdict.IDENTICAL


def test_a_class_that_groupby_drops_is_named(examine):
    table = FIRMS.assign(stratum=FIRMS.stratum.mask(FIRMS.index < 2))
    in_r = "dplyr::summarise(dplyr::group_by(data, stratum), total = sum(sales))"
    found = examine(in_r, "data.groupby('stratum', as_index=False).agg(total=('sales', 'sum'))", table=table)
    (finding,) = found.diagnosis.findings
    assert finding.cause == "missing values" and "dropna=False" in finding.code[1]


def test_two_faults_in_two_fields_get_a_cause_each(examine):
    found = examine(
        "list(s = sd(sales), q = IQR(sales, type = 6))", "dict(s=sales.std(), q=stats.iqr(sales))"
    )
    assert {finding.cause for finding in found.diagnosis.findings} == {"divisor", "quantile definition"}


def diagnosed(worker, compare_values, port, v, theirs, others=()):
    """Diagnose a function on one vector, from R's result alone. `others` are further vectors with R's results."""
    user = declare(port, "stats::sd", read_mapping(None)).pair.port

    def run(values, expected, change):
        def compare(python):
            return compare_values(to_python(python.value), from_python(expected))

        return rerun_changed(worker, user, Dataset({"x": values}), {}, change, compare)

    return diagnose_values(
        run(v, theirs, Change()).judgement,
        {"v": from_python(v)},
        lambda given, change: run(to_python(given["v"]), theirs, change),
        [lambda change, other=other: run(*other, change).judgement for other in others],
    ).findings


def test_a_function_that_is_passed_as_an_object_is_edited_too(worker, compare_values):
    def capped(v, share=0.9):
        firms = pd.DataFrame({"sales": v, "half": np.arange(len(v)) % 2})
        return np.minimum(v, firms.groupby("half").sales.transform("quantile", share).to_numpy())

    sales = FIRMS.sales.to_numpy()
    limits = np.tile([np.quantile(sales[half::2], 0.9, method="weibull") for half in (0, 1)], 31)
    (finding,) = diagnosed(worker, compare_values, capped, sales, np.minimum(sales, limits))
    assert "type 7; R's of type 6" in finding.text and "test_causes.py, line" in finding.text


def test_without_r_flags_alone_leave_a_doubt(worker, compare_values):
    def high(v):
        return v > np.quantile(v, 0.8)

    sales = FIRMS.sales.to_numpy()
    theirs = sales > np.quantile(sales, 0.8, method="weibull")
    (finding,) = diagnosed(worker, compare_values, high, sales, theirs)
    assert finding.cause == "perhaps quantile definition"


def test_without_r_an_edit_that_only_hits_a_count_is_not_told(worker, compare_values):
    def count(v):
        return (v > 2000).sum() + 1

    sales = FIRMS.sales.to_numpy()
    assert diagnosed(worker, compare_values, count, sales, (sales > 2000).sum()) == ()


def test_an_edit_that_spoils_another_call_is_no_cause(worker, compare_values):
    def spread(v):
        return np.std(v)

    sales, wages = FIRMS.sales.to_numpy()[:5], FIRMS.wages.to_numpy()
    call = worker, compare_values, spread, sales, sales.std(ddof=1)
    assert [finding.cause for finding in diagnosed(*call)] == ["divisor"]
    assert diagnosed(*call, [(wages, wages.std())]) == ()


@pytest.fixture
def examine_files(r, worker, tmp_path):
    """Diagnose the functions `f(sales)` of an R text and a Python text."""

    def run(in_r, in_python, mapping=None, table=FIRMS, **modules):
        files = {"f.R": in_r, "f.py": f"import numpy as np\n{in_python}"}
        for name, text in (files | {f"{name}.py": text for name, text in modules.items()}).items():
            (tmp_path / name).write_text(text)
        worker.call(unload)
        own = declare(f"{tmp_path}/f.py:f(sales)", f"{tmp_path}/f.R:f(sales)", read_mapping(mapping))
        data = user_table(read_table(table), Roles(), whole=True, named=[]).data
        assessor = Assessor(own, References(r), worker, [1])
        found = assessor.result(DataSource("firms", "user", "", lambda _: data), assessor.assess(data))
        assert (tmp_path / "f.py").read_text() == files["f.py"]
        assert assessor.assess(data).judgement.explanation == found.explanation  # no edit is left behind
        return found.diagnosis

    return run


CAPPED = "f <- function(v) pmin(v, 2.5 * median(v))"


def test_a_constant_is_edited_in_the_module_that_holds_it(examine_files):
    python = "from limits import TOP\ndef f(v):\n    return np.minimum(v, TOP * np.median(v))"
    (finding,) = examine_files(CAPPED, python, limits="UNUSED = 3\nTOP = 3  # är fel\n").findings
    assert finding.lines == (Line("limits.py", 2, "TOP = 3  # är fel", "TOP = 2.5  # är fel"),)
    assert finding.redacted().code == [] and "2.5" not in finding.text


def test_a_large_table_is_searched_on_a_sample(examine_files):
    table = pd.DataFrame({"sales": np.random.default_rng(1).lognormal(7, 0.8, 20_000)})
    python = "def f(v):\n    return np.minimum(v, 2.5 * np.mean(v))"
    (finding,) = examine_files(CAPPED, python, table=table).findings
    assert finding.code[1] == "+ return np.minimum(v, 2.5 * np.median(v))"


def test_like_places_are_edited_together(examine_files):
    in_r = "f <- function(v) pmin(pmax(v, quantile(v, 0.1)), quantile(v, 0.9))"
    python = "def f(v):\n    low = np.quantile(v, 0.05)\n    return np.clip(v, low, np.quantile(v, 0.95))"
    (finding,) = examine_files(in_r, python).findings
    assert finding.code[1::2] == [
        "+ low = np.quantile(v, 0.1)",
        "+ return np.clip(v, low, np.quantile(v, 0.9))",
    ]


def test_an_edit_that_makes_a_loop_endless_is_stopped(examine_files):
    in_r = "f <- function(v) { m <- max(v); while (m > 7) m <- m / 2; m }"
    python = "def f(v):\n    m = v.max()\n    while m > 70:\n        m = m / 2\n    return m"
    (finding,) = examine_files(in_r, python).findings
    assert finding.code[1] == "+ while m > 7:"


STAGES = """print(read.csv("the main part must not run.csv"))
f <- function(v) {
  centre <- median(v)
  gap <- v - centre
  score <- gap / mean(abs(gap))
  sum(score)
}"""
STAGED = (
    "def f(v):\n    centre = np.median(v)\n    gap = {}\n    score = gap / np.abs(gap).mean()\n    return {}"
)


def test_of_several_edits_the_one_that_leaves_rs_values_is_shown(examine_files):
    (finding,) = examine_files(STAGES, STAGED.format("centre - v", "score.sum()")).findings
    assert finding.code[1] == "+ gap = v - centre"


def test_an_edit_that_makes_up_for_an_earlier_fault_is_in_doubt(examine_files):
    python = STAGED.format("np.array([centre.item().__sub__(each) for each in v])", "(2 - 1) * score.sum()")
    findings = examine_files(STAGES, python).findings
    assert [finding.cause for finding in findings] == ["likely line", "perhaps edit"]
    assert all("f.py, line 4" in finding.text for finding in findings)


def test_an_edit_that_mends_only_some_fields_is_in_doubt(examine_files):
    in_r = "f <- function(v) { a <- mean(v); b <- sd(v); list(a = a, ratio = b / a^2) }"
    python = "def f(v):\n    b, a = v.mean(), v.std(ddof=1)\n    return {'a': a, 'ratio': b / a**2}"
    causes = {finding.cause for finding in examine_files(in_r, python).findings}
    assert "perhaps edit" in causes and "edit" not in causes


def test_where_no_edit_works_the_first_line_with_other_values_is_named(examine_files):
    (finding,) = examine_files(STAGES, STAGED.format("np.log(v / centre)", "score.sum()")).findings
    assert finding.cause == "likely line" and "at f.py, line 4, beside f.R, line 4." in finding.text


def test_the_table_is_no_part_of_the_code_in_which_the_line_is_sought(examine_files, monkeypatch):
    """Its every number would be compared with the port's words, which took minutes on a survey."""
    codes = []

    def locate(r, *others):
        codes.extend(step.place.file.read_text() for step in r)
        return leads.locate(r, *others)

    monkeypatch.setattr("harness.porting.user_code.watched.locate", locate)
    table = pd.DataFrame({"sales": np.random.default_rng(1).lognormal(7, 0.8, 500)})
    (finding,) = examine_files(
        STAGES, STAGED.format("np.log(v / centre)", "score.sum()"), table=table
    ).findings
    assert "at f.py, line 4" in finding.text and max(map(len, codes)) < 3000


def test_code_that_names_another_program_is_edited_only_if_the_mapping_allows_it(examine_files):
    python = """import subprocess
def f(v, dry_run=True):
    if not dry_run:
        subprocess.run(["true"])
    return np.minimum(v[0:], 3 * np.median(v))"""
    found = examine_files(CAPPED, python)
    assert "another program" in found.not_edited and not any(
        line.after for f in found.findings for line in f.lines
    )
    assert examine_files(CAPPED, python, {"safe_to_vary": True}).findings[0].cause == "edit"


def test_five_digits_look_like_a_tolerance_and_the_offered_line_brings_agreement(examine):
    pair = "uniroot(function(m) sum(atan(log(sales) - m)), c(0, 20), tol = 1e-5)$root", "root(sales)"
    (finding,) = examine(*pair).diagnosis.findings
    assert finding.cause == "tolerance"
    assert examine(*pair, tomllib.loads(finding.text.split("`")[1])).verdict is Verdict.IDENTICAL


def test_round_like_r_rounds_as_r_does(r):
    values = np.r_[np.arange(-500, 500) / 200, np.nan, np.inf]
    theirs = r.call(RCode.parse("round(v, 2)"), {"v": from_python(values)}).value
    np.testing.assert_array_equal(native.round_like_r(values, 2), theirs.data)
