"""The plot of the error left in each total, for the reports that rank their flagged records."""

from matplotlib.ticker import MaxNLocator

from harness._support.results import Record
from harness._support.wording import shortened
from harness.editing.review.summary import LEAST_SHARE
from harness.reports.figures import GREY, plot, series_style

_PLOTTED_TOTALS = 12
_LINEAR_RECORDS = 40


def error_plot(priorities: Record | None) -> str:
    if not priorities or not priorities["suspects"]:
        return ""
    reviewed, needed, left = priorities["reviewed"], priorities["needed"], priorities["left"]
    names = sorted(left, key=lambda name: -max(left[name]))[:_PLOTTED_TOTALS]
    with plot(size=(7.2, 3.3)) as drawn:
        axes = drawn.axes[0]
        for number, name in enumerate(names):
            # Rounded curves would hide one another.
            shift = 1.0 if priorities["exact"] else 0.95**number
            percentages = [100 * max(share, LEAST_SHARE) * shift for share in left[name]]
            axes.step(
                reviewed, percentages, where="post", linewidth=1.3, markersize=0, **series_style(number)
            )
        axes.axhline(100 * priorities["tolerated"], color=GREY, linewidth=1, linestyle="--")
        axes.axvline(needed, color="black", linewidth=1)
        axes.text(
            needed,
            1.01,
            f"stop after {needed:,}",
            transform=axes.get_xaxis_transform(),
            ha="center",
            va="bottom",
        )
        axes.set(xlabel="records reviewed", ylabel="error left, % of the total", yscale="log")
        if reviewed[-1] > _LINEAR_RECORDS:
            axes.set_xscale("symlog", linthresh=1, linscale=0.3)
            axes.set_xlim(0, reviewed[-1])
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        drawn.figure.legend(axes.lines[: len(names)], map(shortened, names), loc="outside right upper")
    return drawn.uri
