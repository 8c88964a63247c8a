from pathlib import Path
from typing import Annotated

import typer


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that holds results.json.")],
) -> None:
    """Draw a report again from its saved results."""
    from harness.reports import redraw

    print(f"Report: {redraw(folder)}")
