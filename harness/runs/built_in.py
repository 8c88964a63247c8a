"""Runs the catalogue's pairs, on their own cases or on a user's table."""

from dataclasses import replace

from harness._support.progress import progress
from harness.catalogue import select_pairs
from harness.catalogue.inputs import cases
from harness.catalogue.pair import Case, Pair, Timed
from harness.commands.options import split_commas
from harness.errors import UsageError
from harness.runs.request import Findings, Request
from harness.validation.comparison import compare


def run_built_in(request: Request) -> Findings:
    found = Findings(_pairs(request))
    steps = sum(len(pair.cases) + len(pair.timed) for pair in found.pairs)
    if not steps:
        raise UsageError("These pairs have nothing to time. For the original msd, give --msd-source.")
    with progress(steps) as shown:
        with request.references() as references:
            for pair in found.pairs:
                for case in pair.cases:
                    shown.working_on(f"comparing {pair.name} on {case.source.name}")
                    found.comparisons.append(compare(pair, case, references))
                    shown.advance()
        for pair in found.pairs:
            with request.bench(pair) as bench:
                for timed in pair.timed:
                    shown.working_on(f"timing {pair.name} on {timed.case.source.name}")
                    found.timings.append(bench.time(timed))
                    shown.advance()
    if request.options.get("replay") and any(record["origin"] == "none" for record in found.comparisons):
        raise UsageError(
            f"{request.options['replay']} was recorded for other data or settings. Record again."
        )
    return found


def _pairs(request: Request) -> list[Pair]:
    """Holding only the cases that this run covers."""
    options, table = request.options, request.table
    if options["mapping"] or options.get("battery"):
        raise UsageError("--mapping and --battery apply to your own code. Name it with --port and --against.")
    if options["seeds"] and table is None:
        raise UsageError("--seed applies to a table, or to your own code. Name its FILE too.")
    pairs = select_pairs(split_commas(options["methods"]), options["msd_source"], for_table=table is not None)
    if table is not None:
        pairs = [_on_table(pair, request) for pair in pairs]
        unweighted = dict.fromkeys(pair.title for pair in pairs if not pair.takes_weights)
        if table.data.total_weights is not None and unweighted:
            print(f"No sampling weights in {', '.join(unweighted)}: compared unweighted.")

    def covers(case: Case) -> bool:
        return bool(options["full"]) or not case.full_only

    pairs = [
        replace(
            pair,
            cases=tuple(case for case in pair.cases if request.agreement and covers(case)),
            timed=tuple(timed for timed in pair.timed if request.timing and covers(timed.case)),
        )
        for pair in pairs
    ]
    return [pair for pair in pairs if pair.cases or pair.timed]


def _on_table(pair: Pair, request: Request) -> Pair:
    assert request.table is not None
    sources = request.table.sources(takes_weights=pair.takes_weights)
    settings = [{"seed": seed} for seed in request.seeds] if pair.seeded else [{}]
    return replace(pair, cases=cases(sources, *settings), timed=(Timed(Case(sources[-1], settings[0])),))
