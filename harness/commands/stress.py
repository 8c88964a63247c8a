from typing import Annotated

import typer

from harness.commands import options as o
from harness.errors import UsageError


def stress(
    methods: o.Methods = None,
    cases: Annotated[int, typer.Option(min=1, max=1_000_000, help="Random cases per pair.")] = 2000,
    case: Annotated[int | None, typer.Option(min=0, help="Run only the case of this number.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other cases.")] = 1,
    out: o.Out = o.OUT / "stress",
    msd_source: o.MsdSource = None,
    time_limit: o.TimeLimit = 10,
) -> None:
    """Compare the ports with a live R on random cases, awkward ones included. Exit status as for `validate`."""
    from harness._support.audit import audit_trail
    from harness._support.progress import progress
    from harness.catalogue import select_pairs
    from harness.reports import require_report_folder, write_report
    from harness.validation.references import References
    from harness.validation.stress import stress as stress_pair
    from harness.validation.verdicts import exit_status
    from rbridge import Limits, RSession

    require_report_folder(out)
    chosen = select_pairs(o.split_commas(methods), msd_source)
    if not (pairs := [pair for pair in chosen if pair.random_case and not pair.reference.absent]):
        raise UsageError("These pairs have no random cases. For the original msd, give --msd-source.")
    numbers = range(cases) if case is None else [case]
    with RSession(Limits(seconds=time_limit)) as session, progress(len(pairs) * len(numbers)) as shown:
        if failure := session.start():
            raise UsageError(f"Random cases need a live R. {failure.message}")
        records = [stress_pair(pair, numbers, seed, References(session), shown) for pair in pairs]
    status = exit_status((record["name"], verdict) for record in records for verdict in record["verdicts"])
    results = {"audit": audit_trail(1), "pairs": records, "exit_status": int(status)}
    for record in records:
        counts = (f"{count:,} {verdict}" for verdict, count in record["verdicts"].most_common())
        print(f"{record['name']}: {', '.join(counts)}")
        for miss in record["misses"][:10]:
            print(f"    case {miss['number']}, {miss['data']}: {miss['explanation']}")
    print(f"Report: {write_report('stress', results, out)[1]}")
    raise typer.Exit(status)
