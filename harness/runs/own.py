"""Runs a user's own pair."""

from harness._support.progress import progress
from harness._support.results import Record
from harness.catalogue import inputs
from harness.catalogue.pair import Case, Timed
from harness.commands.options import split_commas
from harness.errors import UsageError
from harness.own.assessment import Assessment, Assessor
from harness.own.battery import battery, reproduction, shrink
from harness.own.mapping import read_mapping
from harness.own.pairing import OwnPair, declare
from harness.runs.request import Findings, Request
from harness.validation.verdicts import Verdict
from rbridge import Worker

# Shrinking takes time, and failures beyond the first few mostly share their cause.
_MOST_SHRUNK = 3


def run_own(request: Request) -> Findings:
    own, table = _declared(request), request.table
    found = Findings([own.pair])
    sources = table.sources(takes_weights=own.pair.takes_weights) if table else [inputs.SMALL]
    with request.references() as references, Worker(request.limits) as worker:
        assessor = Assessor(
            own, references, worker, request.seeds, replaying=bool(request.options.get("replay"))
        )
        first = sources[0].load(references.session)
        awkward = battery(first.x.shape[1], first.column_names, weighted="weights" in first.arrays)
        awkward = awkward if request.options.get("battery") else []
        with progress(len(sources) + len(awkward)) as shown:
            for source in (*sources, *awkward):
                shown.working_on(f"comparing on {source.name}")
                assessment = assessor.assess(source.load(references.session))
                record = assessor.record(source, assessment)
                if source in sources:
                    assessor.require_answers(assessment)
                    timed, judgement = source, assessment.judgement
                elif assessment.judgement.verdict is Verdict.DIFFERS:
                    record["saved"] = _save(assessor, source.name, assessment, found)
                found.comparisons.append(record)
                shown.advance()
    if request.timing:
        with request.bench(own.pair) as bench:
            found.timings.append(bench.time(Timed(Case(timed, {"seed": request.seeds[0]})), judgement))
    return found


def _declared(request: Request) -> OwnPair:
    options = request.options
    methods = split_commas(options["methods"])
    port, against = options["port"], options["against"]
    if len(methods) + bool(port) + bool(against) != 2:
        raise UsageError(
            "Name both sides once: --port FILE.py:FUNCTION or one of our methods, "
            "and --against FILE.R:FUNCTION or one of our methods."
        )
    return declare(
        port or methods[0], against or methods[0], read_mapping(options["mapping"]), options["msd_source"]
    )


def _save(assessor: Assessor, name: str, failing: Assessment, found: Findings) -> Record:
    if failing.origin == "live" and sum("saved" in record for record in found.comparisons) < _MOST_SHRUNK:
        failing = shrink(assessor, failing)
    files = dict(reproduction(assessor, name, failing))
    found.files |= files
    return {"folder": next(iter(files)).rpartition("/")[0], "rows": len(failing.evidence.data.x)}
