from pathlib import Path
from typing import Annotated

import typer


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that holds results.json.")],
) -> None:
    """Redraw a report from its saved results, without measuring again."""
    from harness.reports import redraw

    print(f"Report: {redraw(folder)}")
