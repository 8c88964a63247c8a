"""The report of `tune`."""

import numpy as np
from matplotlib.axes import Axes

import native
from harness._support.results import Record
from harness.reports.figures import BLUE, GREEN, GREY, RED, plot


def context(saved: Record) -> Record:
    by_title: dict[str, list[Record]] = {}
    for tuning in saved["tunings"]:
        by_title.setdefault(tuning["title"], []).append(tuning)
    return {"plots": {title: _draw(tunings) for title, tunings in by_title.items()}}


def _draw(tunings: list[Record]) -> str:
    with plot(2, size=(4.4, 3.0)) as drawn:
        _measures_against_threshold(drawn.axes[0], tunings)
        _roc(drawn.axes[1], tunings)
    return drawn.uri


def _measures_against_threshold(axes: Axes, tunings: list[Record]) -> None:
    curve = {name: np.array(values, dtype=np.float64) for name, values in tunings[-1]["curve"].items()}
    shown = curve["power"] >= min(0.05, tunings[-1]["best"]["power"])
    axes.plot(curve["threshold"][shown], curve["h"][shown], color=BLUE, label="H")
    positive = tunings[-1]["goal"]["positive"]
    axes.plot(curve["threshold"][shown], curve["f"][shown], color=GREEN, label=f"F, {positive} as positive")
    for tuning in tunings:
        if tuning["threshold"] is not None:
            axes.axvline(tuning["threshold"], color=RED, linewidth=0.8)
    axes.set(xlabel=f"threshold ({tunings[0]['unit']})", ylim=(0, 1.02))
    axes.legend()


def _roc(axes: Axes, tunings: list[Record]) -> None:
    steps = np.linspace(0, 1, 101)
    false_alarm_rate, power = np.meshgrid(steps, steps)
    h = native.h_measure(power, false_alarm_rate)
    lines = axes.contour(steps, steps, h, levels=[0.5, 0.6, 0.7, 0.8, 0.9], colors=GREY, linewidths=0.5)
    axes.clabel(lines, fmt="H = %g", fontsize=7)
    curve = tunings[0]["curve"]
    axes.plot(curve["false_alarm_rate"], curve["power"], color=BLUE, label=f"area {tunings[0]['area']:.3f}")
    for tuning, marker in zip(tunings, "os", strict=False):
        best, label = tuning["best"], f"best by {tuning['goal']['by'].replace('_', ' ')}"
        axes.plot(best["false_alarm_rate"], best["power"], marker, color=RED, label=label, clip_on=False)
    axes.set(xlabel="false alarm rate", ylabel="detection power", xlim=(-0.01, 1), ylim=(0, 1.01))
    axes.grid(False)
    axes.legend(loc="lower right")
