"""The records behind an imputation report, which hold no values, and the lines that sum them up."""

from msgspec import Struct

from harness._support.wording import counted
from harness.editing.imputation.evaluation import Evaluation


class ItemCounts(Struct, frozen=True):
    name: str
    missing: int
    deduced: int
    donated: int


class ImputationSummary(Struct, frozen=True, kw_only=True):
    rows: int
    match: str
    cleaning: str | None  # how outliers were barred as donors, if they were
    remarks: list[str]
    items: list[ItemCounts]
    left_empty: dict[str, int]  # cells, by reason
    donors: int
    barred: int
    recipients: int
    prorated: int
    most_uses: int
    from_unscreened: int
    screened_together: int
    evaluation: Evaluation | None


def findings(summary: ImputationSummary) -> list[str]:
    missing = sum(item.missing for item in summary.items)
    deduced = sum(item.deduced for item in summary.items)
    donated = sum(item.donated for item in summary.items)
    said = [
        f"Imputed {deduced + donated:,} of {counted(missing, 'missing cell')}: {deduced:,} deduced from the "
        f"rules, {donated:,} from the nearest donor on {summary.match}.",
        f"Donors: {summary.donors:,}, with {summary.barred:,} more barred as outliers.",
        *(
            f"Left empty: {counted(count, 'cell')}, as {reason}."
            for reason, count in summary.left_empty.items()
        ),
    ]
    if summary.screened_together:
        said.append(
            f"In classes that could not be fitted, {counted(summary.screened_together, 'possible donor')} "
            "went through a fit to all classes together."
        )
    if summary.from_unscreened:
        said.append(
            f"For {counted(summary.from_unscreened, 'record')} the donor could not be screened for outliers."
        )
    return said
