from typing import Annotated

from typer import Option

from harness.commands import editing_options as e
from harness.commands import options as o


def targets(
    out: o.Out = o.OUT / "targets",
    effort: Annotated[float, Option(min=0.01, max=100, help="Multiplies the number of trials.")] = 1.0,
    seed: e.Seed = 1,
) -> None:
    """Measure editing against its targets, on synthetic data and on real tables from R's packages."""
    from harness.api.table_result import save_report
    from harness.editing.targets.detection import measure_detection
    from harness.editing.targets.imputation import measure_imputation
    from harness.editing.targets.review import measure_review
    from harness.reports import require_report_folder
    from rbridge import RSession

    require_report_folder(out)
    with RSession() as session:
        sections = {
            "detection": measure_detection(session, effort=effort, seed=seed),
            "imputation": measure_imputation(session, effort=effort, seed=seed),
            "review": measure_review(session, effort=effort, seed=seed),
        }
    print(f"Report: {save_report('targets', sections, out)}")
