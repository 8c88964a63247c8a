"""What `tune` prints."""

import math

from harness._support.wording import significant
from harness.tuning.optimum import Measures
from harness.tuning.results import Tuned, Tuning


def tuning_text(tuned: Tuned) -> str:
    lines = [tuned.columns_note] if tuned.columns_note else []
    lines += map(_line, tuned.tunings)
    for row in tuned.bounds or ():
        lines.append(f"H = {row.h:g} needs P_D ≥ {row.bounds[0]:.3f} (published {row.published:g})")
    return "\n".join(lines)


def _line(tuning: Tuning) -> str:
    def figures(found: Measures) -> str:
        measure = f"F {found.f:.3f}" if tuning.goal.by == "F" else f"H {found.h:.3f}"
        return f"{measure}, P_D {found.power:.3f}, P_F {found.false_alarm_rate:.3f}"

    finite = math.isfinite(tuning.threshold)
    threshold = significant(tuning.threshold, 4) if finite else "none: flag all or nothing"
    line = f"{tuning.title}: {tuning.unit} {threshold}, {figures(tuning.best)}"
    if tuning.published:
        line += f" (published: {', '.join(f'{figure:g}' for figure in tuning.published.values())})"
    if tuning.cross_validated:
        line += f"; cross-validated: {figures(tuning.cross_validated)}"
    left_out = {
        "failed fits": tuning.failed_fits,
        "rows without truth": tuning.without_truth,
        "unscored rows": tuning.unscored,
    }
    return line + "".join(f"; {count:,} {what} left out" for what, count in left_out.items() if count)
