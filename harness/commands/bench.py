from typing import Annotated

from typer import Option

from harness.commands import options as o
from harness.commands.validating import Shared, carry_out, with_shared_options


@with_shared_options
def bench(
    shared: Shared,
    out: o.Out = o.OUT / "bench",
    sizes: Annotated[
        list[str] | None,
        Option(metavar="N,...", help="Resample the table to these numbers of rows, and time each."),
    ] = None,
    by: o.Classes = None,
) -> None:
    """Time Python against R, and measure their peak memory.

    Name your own code with --port and --against, or with --project. Without these, it times our methods.
    The timed answers are checked too, and the exit status is that of `validate`.
    """
    carry_out(shared, out, bench="only", sizes=o.whole_numbers("--sizes", sizes), by=by)
