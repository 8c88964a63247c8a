"""The report of `simulate`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from harness._support.results import Record
from harness.reports.figures import PALETTE, plot
from harness.simulation.design import SYMBOLS, describe, shown
from harness.simulation.draws import MEASURES
from harness.simulation.estimates import CONFIDENCE, Study, title
from harness.simulation.methods import METHODS
from harness.simulation.paper import FIGURES, compare_figures, judge_conclusions
from harness.simulation.summary import clean_cells, findings, rankings
from harness.simulation.tally import RANKED, SPREAD

_COLOURS = dict(zip(METHODS, PALETTE, strict=False))
_CURVES = ("total_rate", "false_positives", "leakage", "matched_power")
_MOST_LABELS = 40


def context(saved: Record) -> Record:
    study = Study(saved)
    ranked = {measure: study.ranking(measure) for measure in RANKED}
    return {
        "study": study,
        "titles": {method: title(method) for method in study.methods},
        "symbols": SYMBOLS,
        "measures": MEASURES,
        "shown": shown,
        "confidence": CONFIDENCE,
        "spread_share": SPREAD,
        "headlines": rankings(study),
        "findings": findings(study, saved["check"]),
        "rankings": {measure: ranking for measure, ranking in ranked.items() if ranking},
        "conclusions": judge_conclusions(study),
        "figures": compare_figures(study),
        "legible_figures": len(FIGURES),
        "clean": _clean_rates(study),
        "failures": _failures(study),
        "heat_maps": {measure: _heat_map(study, measure) for measure in ("total_rate", "matched_power")},
        "curves": _curves(study),
    }


def _clean_rates(study: Study) -> dict[tuple[int, int], Record]:
    def rate(cells: Sequence[Record], method: str) -> str:
        fitted = [cell for cell in cells if cell["methods"][method]["false_positives"][0] is not None]
        return study.mean(fitted, "false_positives", method).text() if fitted else "no fit"

    return {size: {m: rate(cells, m) for m in study.methods} for size, cells in clean_cells(study).items()}


def _failures(study: Study) -> list[Record]:
    found = []
    for method in filter(study.failed, study.methods):
        results = [
            (cell, cell["methods"][method]) for cell in study.cells if cell["methods"][method]["failed"]
        ]
        cell, worst = max(results, key=lambda item: item[1]["failed"])
        kinds = sum((Counter(result["failures"]) for _, result in results), Counter[str]())
        found.append(
            {"method": method, "cells": len(results), "kinds": kinds, "at": describe(cell), "worst": worst}
        )
    return found


def _grouped(cells: Sequence[Record], factors: Sequence[str]) -> dict[str, list[Record]]:
    groups: dict[str, list[Record]] = {}
    for cell in sorted(cells, key=lambda cell: [float(cell[factor] or 0) for factor in factors]):
        groups.setdefault(", ".join(shown(cell[factor]) for factor in factors), []).append(cell)
    return groups


def _mean(cells: Sequence[Record], method: str, measure: str) -> float:
    values = [value for cell in cells if (value := cell["methods"][method][measure][0]) is not None]
    return 100 * float(np.mean(values)) if values else np.nan


def _heat_map(study: Study, measure: str) -> str:
    """The outliers down the side, and up to two factors of the regular rows across."""
    cells = [cell for cell in study.cells if cell["alpha"] or measure == "total_rate"]
    if len(cells) < 2:
        return ""
    down = [factor for factor in ("delta", "lambda", "alpha") if factor in study.varied] or ["alpha"]
    across = [factor for factor in ("n", "p", "df", "r", "eta") if factor in study.varied][:2] or ["df"]
    rows, columns = _grouped(cells, down), list(_grouped(cells, across))
    table = [[_grouped(row, across).get(column, []) for column in columns] for row in rows.values()]
    roomy = len(columns) <= 8
    size = (2.9 if roomy else 5.8, 1.5 + 0.21 * min(len(rows), _MOST_LABELS))
    with plot(len(study.methods), across=4 if roomy else 2, size=size, sharey=True) as drawn:
        for axes, method in zip(drawn.axes, study.methods, strict=True):
            values = np.array([[_mean(group, method, measure) for group in row] for row in table])
            image = axes.imshow(values, cmap="viridis", vmin=0, vmax=100, aspect="auto")
            axes.grid(False)
            axes.set(title=title(method), xlabel=", ".join(SYMBOLS[factor] for factor in across))
            for axis, labels in ((axes.xaxis, columns), (axes.yaxis, list(rows))):
                step = -(-len(labels) // _MOST_LABELS)
                axis.set_ticks(range(0, len(labels), step), labels[::step])
            axes.tick_params("x", labelrotation=90 if len(columns) > 3 else 0)
            if len(rows) <= _MOST_LABELS and len(columns) <= 20:
                for (row, column), value in np.ndenumerate(values):
                    ink = "white" if value < 60 else "black"
                    text = "–" if np.isnan(value) else f"{value:.0f}"
                    axes.text(column, row, text, ha="center", va="center", color=ink, fontsize=8)
        drawn.axes[0].set_ylabel(", ".join(SYMBOLS[factor] for factor in down))
        drawn.figure.colorbar(image, ax=drawn.axes, label=f"{MEASURES[measure]}, %", aspect=30, pad=0.01)
    return drawn.uri


def _curves(study: Study) -> str:
    """Each measure against each factor, averaged over the other factors."""
    measures = [measure for measure in _CURVES if study.comparable(measure)]
    if not (study.varied and measures):
        return ""
    panels = [(measure, factor) for measure in measures for factor in study.varied]
    size = (min(3.6, 11.6 / len(study.varied)), 2.0)
    with plot(len(panels), across=len(study.varied), size=size, sharey="row", sharex="col") as drawn:
        for axes, (measure, factor) in zip(drawn.axes, panels, strict=True):
            groups = _grouped([cell for cell in study.cells if cell[factor] is not None], [factor])
            usable = [study.comparable(measure, cells) for cells in groups.values()]
            places = [place for place, cells in enumerate(usable) if cells]
            for method in study.methods:
                means = [study.mean(usable[place], measure, method) for place in places]
                values, margins = [100 * m.value for m in means], [100 * m.margin() for m in means]
                axes.errorbar(
                    places,
                    values,
                    np.nan_to_num(margins),
                    fmt="o-",
                    markersize=3,
                    color=_COLOURS[method],
                    label=title(method),
                )
            step = -(-len(groups) // 8)
            axes.set_xticks(range(0, len(groups), step), list(groups)[::step])
            axes.set(xlabel=SYMBOLS[factor], ylabel=f"{MEASURES[measure]}, %", xmargin=0.1)
            axes.label_outer()
        drawn.figure.legend(*drawn.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return drawn.uri
