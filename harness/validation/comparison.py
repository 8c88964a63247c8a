"""One case of one pair, from running both sides to the plain record that reports are drawn from."""

from dataclasses import asdict
from typing import Any

import numpy as np

from harness._support.results import Record
from harness.catalogue.pair import Case, Evidence, Pair
from harness.catalogue.quantities import moments
from harness.data.dataset import Dataset, DataUnavailableError
from harness.ports import Port, run_port
from harness.validation.diagnosis import diagnose
from harness.validation.references import Origin, References
from harness.validation.running import run_case
from harness.validation.verdicts import Judgement, Verdict
from rbridge import Outcome

LISTED_ROWS = 200
PLOTTED_POINTS = 300


def compare(pair: Pair, case: Case, references: References) -> Record:
    try:
        data = case.source.load(references.session)
    except DataUnavailableError as error:
        gap = Judgement(Verdict.NOT_COMPARED, str(error))
        return case_record(pair, case, None) | asdict(gap) | {"origin": "none"}
    run = run_case(pair, data, case.settings, references, slow=case.slow)
    evidence, judgement, origin, threads = (
        run.evidence,
        run.judgement,
        run.origin,
        references.session.limits.threads,
    )
    record = evidence_record(pair, case, evidence, judgement, origin)
    if "flags" in record:
        record |= _effects(pair, evidence, threads)
    if judgement.verdict is Verdict.DIFFERS:
        record["diagnosis"] = diagnose(evidence, judgement)
    return record


def evidence_record(
    pair: Pair, case: Case, evidence: Evidence, judgement: Judgement, origin: Origin
) -> Record:
    data, ours, theirs = evidence.data, evidence.ours, evidence.theirs
    record = case_record(pair, case, data) | asdict(judgement)
    record |= {
        "origin": origin,
        "given_signs": "signs=" in ours.call,
        "python": _side(ours),
        "r": _side(theirs),
    }
    if evidence.has_flags:
        record |= {"flags": split_flags(data, ours, theirs), "points": _points(ours, theirs)}
    return record


def case_record(pair: Pair, case: Case, data: Dataset | None) -> Record:
    record = {"pair": pair.name, "data": case.source.name, "settings": dict(case.settings)}
    record |= {"data_kind": case.source.kind, "data_description": case.source.description}
    return record if data is None else record | {"shape": data.x.shape, "data_hash": data.digest()}


def split_flags(data: Dataset, ours: Outcome, theirs: Outcome) -> Record:
    our, their = ours.answer["outliers"] == 1, theirs.answer["outliers"] == 1
    record: Record = {"both": int((our & their).sum())}
    for side, rows in (("r_only", their & ~our), ("python_only", our & ~their)):
        record[side] = int(rows.sum())
        record[f"{side}_rows"] = [data.label(row) for row in np.flatnonzero(rows)[:LISTED_ROWS]]
    return record


def _side(outcome: Outcome) -> Record:
    shown = ("status", "message", "call", "warnings", "printed", "versions")
    return {name: getattr(outcome, name) for name in shown}


def _points(ours: Outcome, theirs: Outcome) -> list[Any]:
    """Pairs of distances as multiples of the cutoff: evenly spread ranks, and the rows that part most."""
    our, their = ours.answer.get("squared_distances"), theirs.answer.get("squared_distances")
    cutoff = theirs.answer.get("cutoff", ours.answer.get("cutoff"))
    if our is None or their is None or cutoff is None or our.shape != their.shape or not cutoff[0] > 0:
        return []
    both = np.column_stack([their, our]) / cutoff[0]
    both = both[(np.isfinite(both) & (both > 0)).all(axis=1)]
    if len(both) > PLOTTED_POINTS:
        spread = np.argsort(both[:, 0])[np.linspace(0, len(both) - 1, PLOTTED_POINTS - 30).astype(int)]
        both = both[np.union1d(spread, np.argsort(np.abs(np.log(both[:, 0] / both[:, 1])))[-30:])]
    return [[float(f"{value:.4g}") for value in point] for point in both]


def _effects(pair: Pair, evidence: Evidence, threads: int) -> Record:
    """What our default changes against R, and what each copied fault of R changes."""
    data, settings = evidence.data, evidence.settings

    # The default is often a departure's sound side too. Ports hold dicts, so they are told apart by identity.
    outcomes: dict[int, Outcome] = {id(None): evidence.ours}

    def run(port: Port | None) -> Outcome:
        if port is not None and id(port) not in outcomes:
            outcomes[id(port)] = run_port(port, data, settings, threads=threads)
        return outcomes[id(port)]

    departures = {
        departure.name: _change(data, run(departure.sound), run(departure.faulty))
        for departure in pair.departures
        if departure.applies(data, settings)
    }
    return {"default": _change(data, run(pair.default), evidence.theirs), "departures": departures}


def _change(data: Dataset, sound: Outcome, faulty: Outcome) -> Record:
    if not (sound.answered and faulty.answered):
        return {"refused": sound.message or faulty.message}
    flags = split_flags(data, sound, faulty)
    record: Record = {"flags_changed": flags["r_only"] + flags["python_only"]}
    if "scatter" in sound.answer and "scatter" in faulty.answer:
        record["scatter_change"] = float(moments()[1].errors(faulty.answer, sound.answer, data.x).max())
    return record
