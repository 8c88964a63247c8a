"""The report of `validate` and `bench`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from harness._support.results import Record
from harness._support.wording import duration
from harness.reports.figures import BLUE, GREEN, GREY, RED, plot
from harness.validation.summary import conclusion, summarise
from harness.validation.verdicts import Verdict

_MOST_DIAGNOSED = 25


def context(saved: Record) -> Record:
    pairs = [summarise(pair, saved) for pair in saved["pairs"]]
    for pair in pairs:
        pair["departure_effects"] = _departure_effects(pair)
        pair["r_versions"] = _r_versions(pair)
    return {
        "pairs": pairs,
        "families": list(dict.fromkeys(pair["family"] for pair in pairs)),
        "has_default": any(pair["default_changes"] is not None for pair in pairs),
        "diagnosed": [(pair, r) for pair in pairs for r in pair["comparisons"] if "diagnosis" in r][
            :_MOST_DIAGNOSED
        ],
        "conclusion": conclusion(saved),
        "distance_plot": _distance_plot(pairs),
        "time_plots": {series: _time_plot(pairs, series) for series in ("n", "p")},
        "datasets": {record["data"]: record for record in saved["timings"] + saved["comparisons"]},
    }


def _departure_effects(pair: Record) -> list[Record]:
    effects = []
    for name, description in pair["departures"].items():
        changes = [(r, r["departures"][name]) for r in pair["comparisons"] if name in r.get("departures", {})]
        counted = [(record, change) for record, change in changes if "flags_changed" in change]
        if counted:
            moved = [
                (record, change["flags_changed"]) for record, change in counted if change["flags_changed"]
            ]
            effects.append(
                {
                    "name": name,
                    "description": description,
                    "cases": len(counted),
                    "moved": sorted(moved, key=lambda item: -item[1] / item[0]["shape"][0]),
                    "scatter_change": max(change.get("scatter_change") or 0.0 for _, change in counted),
                }
            )
    return effects


def _r_versions(pair: Record) -> list[str]:
    sides = [(record["origin"], record.get("r") or record.get("reference")) for record in pair["judged"]]
    return sorted(
        {
            f"{origin}: " + ", ".join(f"{name} {version}" for name, version in side["versions"].items())
            for origin, side in sides
            if origin != "none" and side["versions"]
        }
    )


def _distance_plot(pairs: Sequence[Record]) -> str:
    shown = [pair for pair in pairs if any(record.get("points") for record in pair["comparisons"])]
    if not shown:
        return ""
    with plot(len(shown), size=(2.9, 2.8)) as drawn:
        for axes, pair in zip(drawn.axes, shown, strict=True):
            for record in pair["comparisons"]:
                if record.get("points"):
                    colour = {Verdict.IDENTICAL: BLUE, Verdict.DIFFERS: RED}.get(record["verdict"], GREY)
                    axes.plot(*np.transpose(record["points"]), ".", color=colour, markersize=3, alpha=0.5)
            axes.set(xscale="log", yscale="log", xlabel="R", ylabel="Python")
            axes.set_title(f"{pair['title']}\n{pair['reference']}")
            axes.axhline(1, color=GREY, linewidth=0.7, linestyle=":")
            axes.axvline(1, color=GREY, linewidth=0.7, linestyle=":")
            axes.axline((1, 1), (10, 10), color="black", linewidth=0.5)
    return drawn.uri


def _time_plot(pairs: Sequence[Record], series: str) -> str:
    curves = [(pair, [record for record in pair["timings"] if series in record["series"]]) for pair in pairs]
    curves = [(pair, records) for pair, records in curves if len(records) > 1]
    if not curves:
        return ""
    dimension = "np".index(series)
    with plot(len(curves), size=(2.9, 2.8)) as drawn:
        for axes, (pair, records) in zip(drawn.axes, curves, strict=True):
            records.sort(key=lambda record: record["shape"][dimension])
            sizes = [record["shape"][dimension] for record in records]
            _curve(axes, sizes, [record["reference"] for record in records], RED)
            _curve(axes, sizes, [next(iter(record["peers"]), {}) for record in records], GREEN)
            _curve(axes, sizes, [record["port"] for record in records], BLUE)
            for size, record in zip(sizes, records, strict=True):
                if run := record.get("recorded_run"):
                    axes.plot(
                        size, run["seconds"], "o", color=RED, fillstyle="none", label="one recorded run"
                    )
            axes.set(yscale="log", title=pair["title"], xlabel="rows" if series == "n" else "columns")
            axes.set_xscale("log" if series == "n" else "linear")
            axes.yaxis.set_major_formatter(lambda seconds, _: _round_duration(seconds))
            axes.yaxis.set_minor_formatter("")
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22))
    return drawn.uri


def _round_duration(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds >= 1 else duration(seconds).replace(".00", "").replace(".0", "")


def _curve(axes: Axes, sizes: Sequence[int], sides: Sequence[Record], colour: str) -> None:
    """The median round at each size, with a bar from the fastest round to the slowest."""
    timed = [(size, side) for size, side in zip(sizes, sides, strict=True) if "seconds" in side]
    if timed:
        at, found = zip(*timed, strict=True)
        axes.plot(
            at, [side["seconds"] for side in found], "o-", color=colour, markersize=3, label=found[0]["name"]
        )
        axes.vlines(
            at, [min(side["rounds"]) for side in found], [max(side["rounds"]) for side in found], colour
        )
