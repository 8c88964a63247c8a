"""One case of one pair, from its run to the result that reports are drawn from."""

from weakref import WeakKeyDictionary

import numpy as np
from msgspec.structs import asdict, replace

from harness.catalogue.data.dataset import Dataset, DataSource, DataUnavailableError
from harness.catalogue.pair import Case, Evidence, Pair
from harness.catalogue.policy import Claim
from harness.catalogue.port import Port, PortOutcome, quoted_by, run_port
from harness.catalogue.quantities import moments
from harness.porting.core.references import References
from harness.porting.core.results import CaseResult, Change, FlagSplit, Judged, Origin, Side
from harness.porting.core.running import Run, run_case
from harness.porting.diagnosis.job import diagnose
from harness.porting.verdicts import Judgement, Verdict
from rbridge import Outcome

LISTED_ROWS = 200
PLOTTED_POINTS = 300
_DIGESTS: WeakKeyDictionary[Dataset, str] = WeakKeyDictionary()


def compare(pair: Pair, case: Case, references: References) -> CaseResult:
    try:
        data = case.source.load(references.session)
    except DataUnavailableError as error:
        not_compared = Judgement(Verdict.NOT_COMPARED, str(error))
        return CaseResult(**asdict(judged(pair, case, None, not_compared, "none")))
    run = run_case(pair, data, case.settings, references, slow=case.slow)
    result = case_result(pair, case, run)
    if result.flags:
        default, departures = _effects(pair, run.evidence, references.session.limits.threads)
        result = replace(result, default=default, departures=departures)
    if result.verdict is Verdict.DIFFERS:
        result = replace(result, diagnosis=diagnose(run.evidence, run.judgement))
    return result


def case_result(pair: Pair, case: Case, run: Run) -> CaseResult:
    evidence = run.evidence
    data, python, r = evidence.data, evidence.python, evidence.r
    return CaseResult(
        **asdict(judged(pair, case, data, run.judgement, run.origin)),
        coverage=None if pair.policy.claim is Claim.METHOD else run.judgement.coverage,
        given_signs=run.given_signs,
        python=side_of(python),
        r=side_of(r),
        flags=split_flags(data, python, r) if evidence.has_flags else None,
        points=_points(python, r) if evidence.has_flags else None,
    )


def judged(pair: Pair, case: Case, data: Dataset | None, judgement: Judgement, origin: Origin) -> Judged:
    return Judged(
        pair=pair.name,
        data=case.source.name,
        settings=dict(case.settings),
        data_kind=case.source.kind,
        data_description=case.source.description,
        shape=() if data is None else data.x.shape,
        data_hash="" if data is None else _digest_of(data),
        origin=origin,
        verdict=judgement.verdict,
        explanation=judgement.explanation,
        quantities=judgement.quantities,
        known_difference=judgement.known_difference,
        is_open=_is_open(pair, case.source, judgement),
    )


def _digest_of(data: Dataset) -> str:
    """Hash a data set once, however many cases, timings and pairs use it."""
    if data not in _DIGESTS:
        _DIGESTS[data] = data.digest(whole=True)
    return _DIGESTS[data]


def _is_open(pair: Pair, source: DataSource, judgement: Judgement) -> bool:
    """Whether a case that went unjudged keeps the others from making a pass.

    R may fail on an awkward input that we made, and our own suite may lack a published data set.
    """
    if judgement.verdict is Verdict.NOT_COMPARED and not judgement.has_no_evidence:
        return source.is_given or pair.policy.claim is not Claim.METHOD
    return judgement.verdict is Verdict.UNCHECKED and source.is_given


def split_flags(data: Dataset, python: Outcome, r: Outcome) -> FlagSplit:
    in_python, in_r = python.answer["outliers"] == 1, r.answer["outliers"] == 1
    r_only, python_only = np.flatnonzero(in_r & ~in_python), np.flatnonzero(in_python & ~in_r)
    return FlagSplit(
        both=int((in_python & in_r).sum()),
        r_only=len(r_only),
        r_only_rows=tuple(map(data.label, r_only[:LISTED_ROWS])),
        python_only=len(python_only),
        python_only_rows=tuple(map(data.label, python_only[:LISTED_ROWS])),
    )


def side_of(outcome: Outcome) -> Side:
    return Side(
        status=outcome.status,
        message=outcome.message,
        call=outcome.call,
        warnings=outcome.warnings,
        printed=outcome.printed,
        quoted=quoted_by(outcome),
        has_read_files=bool(outcome.effects and (outcome.effects.read or outcome.effects.outside)),
        changed=outcome.changed if isinstance(outcome, PortOutcome) else (),
        versions=dict(outcome.versions),
    )


def _points(python: Outcome, r: Outcome) -> list[list[float]]:
    """Pairs of distances as multiples of the cutoff: evenly spread ranks, and the rows that part most."""
    in_python, in_r = python.answer.get("squared_distances"), r.answer.get("squared_distances")
    cutoff = r.answer.get("cutoff", python.answer.get("cutoff"))
    if (
        in_python is None
        or in_r is None
        or cutoff is None
        or in_python.shape != in_r.shape
        or not cutoff[0] > 0
    ):
        return []
    both = np.column_stack([in_r, in_python]) / cutoff[0]
    both = both[(np.isfinite(both) & (both > 0)).all(axis=1)]
    if len(both) > PLOTTED_POINTS:
        spread = np.argsort(both[:, 0])[np.linspace(0, len(both) - 1, PLOTTED_POINTS - 30).astype(int)]
        both = both[np.union1d(spread, np.argsort(np.abs(np.log(both[:, 0] / both[:, 1])))[-30:])]
    return [[float(f"{value:.4g}") for value in point] for point in both]


def _effects(pair: Pair, evidence: Evidence, threads: int) -> tuple[Change, dict[str, Change]]:
    """What our default changes against R, and what each copied fault of R changes."""
    data, settings = evidence.data, evidence.settings

    # The default is often a departure's sound side too. Ports hold dicts, so they are told apart by identity.
    outcomes: dict[int, Outcome] = {id(None): evidence.python}

    def run(port: Port | None) -> Outcome:
        if port is not None and id(port) not in outcomes:
            outcomes[id(port)] = run_port(port, data, settings, threads=threads)
        return outcomes[id(port)]

    departures = {
        departure.name: _change(data, run(departure.sound or pair.default), run(departure.faulty))
        for departure in pair.departures
        if departure.applies(data, settings)
    }
    return _change(data, run(pair.default), evidence.r), departures


def _change(data: Dataset, sound: Outcome, faulty: Outcome) -> Change:
    if not (sound.answered and faulty.answered):
        return Change(refused=sound.message or faulty.message)
    moved = None
    if "scatter" in sound.answer and "scatter" in faulty.answer:
        moved = float(moments()[1].errors(faulty.answer, sound.answer, data.x).max())
    return Change(flags_changed=split_flags(data, sound, faulty).changed, scatter_change=moved)
