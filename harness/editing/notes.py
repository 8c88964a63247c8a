"""What to say about each row, and about a run as a whole."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

import native
from harness._support.wording import counted
from harness.detectors import MULTIVARIATE
from harness.editing.screening import Screening
from harness.editing.survey import Survey
from native.methods.drivers import driving_items
from native.methods.relations import BARE_MISS
from native.numerics.arrays import Booleans, Integers

_NAMED_DRIVERS = 4
_MANY_FLAGGED = 0.15
_MANY_ZEROS = 0.25


class RowNotes:
    def __init__(self, rows: int) -> None:
        self.texts = [""] * rows

    def add(self, rows: Integers, texts: str | Iterable[str]) -> None:
        for row, text in zip(
            rows.tolist(), [texts] * len(rows) if isinstance(texts, str) else texts, strict=True
        ):
            self.texts[row] = f"{self.texts[row]}; {text}" if self.texts[row] else text

    def add_cells(self, cells: Booleans, names: Sequence[str], before: str, after: str = "") -> None:
        """For each row with any of `cells` (n, p), a note that lists their columns."""
        rows = np.flatnonzero(cells.any(axis=1))
        patterns, kinds = np.unique(np.packbits(cells[rows], axis=1), axis=0, return_inverse=True)
        listed = [
            ", ".join(names[j] for j in np.flatnonzero(np.unpackbits(bits)).tolist()) for bits in patterns
        ]
        self.add(rows, (f"{before}{listed[kind]}{after}" for kind in kinds.ravel().tolist()))


def row_notes(survey: Survey, screening: Screening, *, amounts: bool = True) -> list[str]:
    """Why each row is flagged or not scored. Without `amounts`, no note gives away a value."""
    notes, names, recipe = RowNotes(len(survey)), survey.names, screening.recipe
    for text, gaps in zip(survey.rule_texts, np.abs(survey.rule_gaps.T), strict=True):
        rows = np.flatnonzero(gaps > 0)
        notes.add(
            rows,
            (f"breaks {text}" + f" by {gap:.12g}" * bool(amounts and gap > BARE_MISS) for gap in gaps[rows]),
        )
    notes.add_cells(screening.extreme, names, "extreme value in ", ", examined alone")

    gaps = np.isnan(screening.transformed) & ~screening.outside
    in_fit, determined = np.zeros((2, *gaps.shape), dtype=np.bool_)
    for name, members, fit in zip(survey.class_names, survey.members, screening.fits, strict=True):
        if (detection := fit.detection) is None:
            rows = members[~screening.outside[members].any(axis=1)]
            notes.add(rows, f"not scored: {f'class {name}: ' if name else ''}{fit.failure}")
            continue
        in_fit[members[:, None], fit.columns] = True
        determined[members[:, None], fit.determined] = True
        if not isinstance(detection, native.Detection):
            notes.add(fit.rows[detection.outliers], "beyond the cutoff")
        elif detection.outliers.any():
            remote = fit.standardised[detection.outliers]
            ranks = driving_items(remote, detection.location, detection.scatter, detection.cutoff)
            own_names = [names[column] for column in fit.columns]
            notes.add(fit.rows[detection.outliers], (_drivers(row, own_names) for row in ranks.tolist()))

    scored = screening.scored[:, None]
    missing = "missing or zero " if recipe.zeros_missing else "missing "
    notes.add(np.flatnonzero(survey.classes < 0), "not scored: its class is missing")
    for cells, kind in ((survey.values < 0, "negative"), (survey.values == 0, "zero")):
        notes.add_cells(
            screening.outside & cells, names, f"not scored: {recipe.transform} cannot take {kind} "
        )
    notes.add_cells(gaps & in_fit & ~scored, names, f"not scored: {missing}")
    notes.add_cells(gaps & scored, names, f"scored without {missing}")
    checked = np.zeros(gaps.shape, dtype=np.bool_)
    for rule, rule_gaps in zip(survey.rules, survey.rule_gaps.T, strict=False):
        checked[np.ix_(np.isfinite(rule_gaps), rule.columns)] = True
    notes.add_cells(determined & ~checked & ~gaps & scored, names, "no rule could check ")
    notes.add_cells(
        screening.unexamined & scored, names, "unusual value in ", " not examined: too few like it"
    )
    return notes.texts


def _drivers(ranks: list[int], names: list[str]) -> str:
    taken = sorted((abs(rank), rank > 0, name) for rank, name in zip(ranks, names, strict=True) if rank)
    named = ", ".join(f"{name} ({'high' if high else 'low'})" for _, high, name in taken[:_NAMED_DRIVERS])
    return f"driven by {named}" + f" and {len(taken) - _NAMED_DRIVERS} more" * (len(taken) > _NAMED_DRIVERS)


def rule_remarks(survey: Survey) -> list[str]:
    return [
        f"{'Identity found' if survey.was_found(number) else 'Rule'}: {text}. It is broken by "
        f"{(np.abs(gaps) > 0).sum():,} of the {np.isfinite(gaps).sum():,} rows that have all its items"
        + f", allowing {rule.slack:.2g} for rounding" * bool(rule.precision > 1e-8 and rule.slack)
        + "."
        for number, (rule, text, gaps) in enumerate(
            zip((*survey.rules, *survey.limits), survey.rule_texts, survey.rule_gaps.T, strict=True)
        )
    ]


def findings(survey: Survey, screenings: Sequence[Screening]) -> list[str]:
    """The rules, what holds for every run, and then each run's own lines."""
    said = [remarks(survey, screening) for screening in screenings]
    shared = [remark for remark in said[0] if all(remark in own for own in said)]
    lines = [*rule_remarks(survey), *shared]
    for screening, own in zip(screenings, said, strict=True):
        lines += [headline(screening), *(f"  {remark}" for remark in own if remark not in shared)]
    return lines


def headline(screening: Screening) -> str:
    if not screening.judged.any():
        return f"{screening.recipe.title}: no result."
    n, judged = len(screening.flagged), int(screening.judged.sum())
    return f"{screening.recipe.title}: {screening.flagged.sum():,} of {counted(n, 'row')} flagged" + (
        f", {n - judged:,} not scored." if judged < n else "."
    )


def remarks(survey: Survey, screening: Screening) -> list[str]:
    """What the reader of these flags must know, each with its remedy. None gives away a value."""
    recipe, title = screening.recipe, screening.recipe.detector.title
    said = [*_column_remarks(survey, screening), *_failure_remarks(survey, screening)]
    if rows := int(screening.outside.any(axis=1).sum()):
        zeros = (survey.values[screening.outside] == 0).any()
        remedy = (
            "For zeros use a root, log1p or --zeros-missing."
            if zeros
            else "Correct them, or do not transform."
        )
        columns = ", ".join(np.array(survey.names)[screening.outside.any(axis=0)])
        said.append(
            f"Not scored: {counted(rows, 'row')} with values in {columns} that {recipe.transform} cannot take. "
            f"{remedy}"
        )
    inside = np.asarray(~screening.outside.any(axis=1))
    fitted = (pair for pair in zip(survey.members, screening.fits, strict=True) if pair[1].detection)
    if rows := sum(int(inside[members].sum()) - len(fit.rows) for members, fit in fitted):
        remedy = "" if recipe.detector.takes_gaps else " --method bacon scores rows with gaps."
        lacking = "no item" if recipe.detector.takes_gaps else "missing items"
        said.append(f"Not scored: {counted(rows, 'row')} with {lacking}.{remedy}")
    if rows := int((survey.classes < 0).sum()):
        said.append(f"Not scored: {counted(rows, 'row')} without a class.")
    if survey.weights is not None and not recipe.detector.takes_weights:
        able = " or ".join(name for name, one in MULTIVARIATE.items() if one.takes_weights)
        said.append(
            f"{title} takes no weights: --weights enters only the totals. --method {able} fits with them."
        )
    if (
        share := (screening.distances > screening.cutoffs).sum() / max(1, screening.scored.sum())
    ) > _MANY_FLAGGED:
        remedy = "another transform" if recipe.transform != "none" else "--transform fourth-root,log10"
        said.append(
            f"{title} puts {share:.0%} of the scored rows beyond its cutoff, so these data are far from "
            f"elliptical. Try {remedy}, or finer classes."
        )
    return said


def _column_remarks(survey: Survey, screening: Screening) -> list[str]:
    said = []
    for column, name in enumerate(survey.names):
        found = [fit.set_aside[column] for fit in screening.fits if column in fit.set_aside]
        if any(column in fit.determined for fit in screening.fits):
            said.append(f"{name} follows from other items, so its rule checks it and distances leave it out.")
        for reason, count in Counter(aside.reason for aside in found).most_common(3):
            alike = [aside for aside in found if aside.reason == reason]
            usual, values = sum(a.usual_rows for a in alike), sum(a.counted_rows for a in alike)
            where = f" in {count:,} of {len(screening.fits):,} classes" * (len(screening.fits) > 1)
            share = f" ({usual:,} of {values:,}, {usual / values:.0%})" if usual else ""
            said.append(f"{name} is left out of the distances{where} and examined alone: {reason}{share}.")
        zeros = (survey.values[:, column] == 0).mean()
        if not found and zeros > _MANY_ZEROS and not screening.recipe.zeros_missing:
            said.append(
                f"{name} is zero in {zeros:.0%} of the rows, which distorts the fit: see --zeros-missing."
            )
    if any(aside.is_zero for fit in screening.fits for aside in fit.set_aside.values()):
        said.append("To fit mostly zero columns with the others, use --zeros-missing --method bacon.")
    return said


def _failure_remarks(survey: Survey, screening: Screening) -> list[str]:
    failed = [
        (name, fit) for name, fit in zip(survey.class_names, screening.fits, strict=True) if fit.failure
    ]
    said = [f"Not scored: {f'class {name}: ' if name else ''}{fit.failure}." for name, fit in failed[:3]]
    if len(failed) > 3:
        said.append(f"Not scored either: {len(failed) - 3:,} more of the {len(screening.fits):,} classes.")
    if any(fit.failure.startswith("too few") for _, fit in failed):
        gaps = np.isnan(screening.transformed).any() and not screening.recipe.detector.takes_gaps
        said.append(
            "Merge small classes, or use fewer columns." + " --method bacon uses rows with gaps." * int(gaps)
        )
    if any(fit.failure.startswith("failed") for _, fit in failed):
        said.append("After a failed fit, try a transform, a higher --level, other columns or another method.")
    return said
