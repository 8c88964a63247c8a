"""Draws self-contained HTML reports from saved results.

A kind of report is a module here with `context(saved)`, and a template of the same name.
"""

from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path

import msgspec

from harness._support import wording
from harness._support.files import Content, write_files
from harness._support.results import (
    REPORT_FILE,
    RESULTS_FILE,
    Record,
    as_saved,
    damaged,
    load_results,
    results_bytes,
)
from harness.errors import UsageError
from harness.reports.branches import listings
from harness.reports.folder import LEDGER, Folder

_TEMPLATES = Path(__file__).parent / "templates"
_FILTERS = (
    "counted",
    "duration",
    "error",
    "percent",
    "settings",
    "significant",
    "size",
    "thousands",
    "times",
)


def require_report_folder(
    folder: Path, inputs: Iterable[Path | None] = (), beside: Iterable[str] = ()
) -> None:
    """Refuse, before any work is done, a folder that cannot take a report and the files `beside` it."""
    Folder(folder, inputs).require([*beside, RESULTS_FILE, REPORT_FILE])


def report_files(saved: Record, folder: Path) -> dict[str, Content]:
    """Give the contents of the report that is to go in `folder`, by the files' names."""
    try:
        return {RESULTS_FILE: results_bytes(saved), REPORT_FILE: render(saved).encode()}
    except Exception:
        # The measurements may have taken long, and `outlierbench report` can draw them later.
        Folder(folder / "undrawn").write({RESULTS_FILE: results_bytes(saved)})
        raise


def write_report(
    kind: str, results: object, folder: Path, beside: Mapping[str, Content] | None = None
) -> tuple[Record, Path]:
    """Write results, report and the files `beside` them together. Returns the saved results and the report."""
    saved = as_saved(kind, results)
    Folder(folder).write({**report_files(saved, folder), **(beside or {})})
    return saved, folder / REPORT_FILE


def redraw(folder: Path) -> Path:
    import jinja2

    saved = load_results(folder)
    owner, name = Folder(folder), REPORT_FILE
    place = folder.resolve()
    if place.parent.name in ("captures", "comparisons"):  # a project's ledger lists the reports below it
        project, below = Folder(place.parents[1]), f"{place.parent.name}/{place.name}/{REPORT_FILE}"
        if below in project.digests:
            owner, name = project, below
    owner.require([name])
    try:
        page = render(saved)
    except UsageError:
        raise
    except (
        jinja2.UndefinedError,
        msgspec.ValidationError,
        ArithmeticError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise damaged(folder) from error  # a part is missing, or is of another type
    if (owner.path / LEDGER).exists():
        owner.write({name: page.encode()})
    else:
        write_files({folder / REPORT_FILE: page.encode()})
    return folder / REPORT_FILE


def render(saved: Record) -> str:
    import jinja2

    kind = saved["kind"]
    if kind not in {template.stem for template in _TEMPLATES.glob("[!_]*.html")}:
        raise UsageError(
            f"These results are of the unknown kind {kind!r}.", "Upgrade outlierbench to draw them."
        )
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(wording, name) for name in _FILTERS}
    environment.globals["branch_listings"] = listings
    context = import_module(f"{__name__}.{kind}").context(saved)
    return environment.get_template(f"{kind}.html").render(saved | context)
