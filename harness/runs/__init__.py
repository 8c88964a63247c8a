"""A run of `validate` or `bench`: which pairs on which inputs, and what is done with the records."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from harness._support.audit import audit_trail
from harness._support.results import Record
from harness.catalogue.pair import Pair
from harness.errors import ExitStatus
from harness.reports import write_report
from harness.runs.built_in import run_built_in
from harness.runs.request import Request
from harness.validation.summary import summary_text
from harness.validation.verdicts import exit_status


def carry_out(options: Mapping[str, Any], *, agreement: bool, timing: bool) -> ExitStatus:
    request = Request.from_options(options, agreement=agreement, timing=timing)
    audit = audit_trail(request.limits.threads) | {
        "profile": request.profile,
        "limits": asdict(request.limits),
    }
    if options["port"] or options["against"]:
        from harness.runs.own import run_own

        found = run_own(request)
    else:
        found = run_built_in(request)
    status = exit_status((record["pair"], record["verdict"]) for record in found.comparisons + found.timings)
    results = {
        "audit": audit | ({"disclosure": request.disclosure} if request.table else {}),
        "pairs": list(map(_describe, found.pairs)),
        "comparisons": list(map(request.screen, found.comparisons)),
        "timings": list(map(request.screen, found.timings)),
        "exit_status": int(status),
    }
    beside = {request.out / name: contents for name, contents in found.files.items()}
    saved, report = write_report("validation", results, request.out, beside)
    print(summary_text(saved))
    print(f"Report: {report}")
    return status


def _describe(pair: Pair) -> Record:
    return {
        "name": pair.name,
        "title": pair.title,
        "family": pair.family,
        "reference": pair.reference.name,
        "note": pair.reference.note,
        "variant": pair.port.options.get("variant"),
        "tolerance_reasons": {q.name: q.reason for q in pair.quantities if q.reason},
        "known": {known.name: known.description for known in pair.known},
        "departures": {departure.name: departure.description for departure in pair.departures},
    }
