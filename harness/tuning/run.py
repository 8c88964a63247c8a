"""Carries out `outlierbench tune`."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from harness._support.audit import audit_trail
from harness._support.progress import progress
from harness._support.results import Record
from harness._support.wording import significant
from harness.commands.options import split_commas
from harness.errors import UsageError
from harness.reports import require_report_folder, write_report
from harness.tuning.detectors import find_detector
from harness.tuning.model import Model, score_model
from harness.tuning.optimum import Goal, tune
from harness.tuning.source import reproduce_source
from native.compiler.threads import available_cores
from native.methods.thresholds import Criterion

_CRITERIA: dict[str, Criterion] = {"h": "H", "f": "F", "false-alarm": "false_alarm"}
_TABLE_OPTIONS = ("truth", "scores", "columns", "outlier_value")


def run_tuning(options: Mapping[str, Any]) -> None:
    require_report_folder(options["out"], [options["file"]])
    model = {field.name: options[field.name] for field in fields(Model) if options[field.name] is not None}
    goal = _goal(options)
    if options["file"] is not None:
        if model:
            raise UsageError(f"--{next(iter(model))} describes a model, and cannot be used with a FILE.")
        from harness.tuning.table import tune_table

        results = {"subject": "table", "file": options["file"].name, "tunings": tune_table(options, goal)}
    elif any(options[name] for name in _TABLE_OPTIONS):
        raise UsageError(
            "--truth, --scores, --columns and --outlier-value apply to a table. Name its FILE too."
        )
    elif model or any(options[name] is not None for name in ("detectors", "by", "bound", "positive")):
        results = {"subject": "model", "tunings": _tune_model(model, options, goal)}
    else:
        results = {"subject": "source", **reproduce_source(options["seed"])}
    audit = audit_trail(available_cores()) | {"seed": options["seed"]}
    saved, report = write_report("tuning", results | {"audit": audit}, options["out"])
    print(*map(_line, saved["tunings"]), sep="\n")
    for row in saved.get("bounds", ()):
        print(f"H = {row['h']:g} needs P_D ≥ {row['bounds'][0]:.3f} (published {row['published']:g})")
    print(f"Report: {report}")


def _goal(options: Mapping[str, Any]) -> Goal:
    by = (options["by"] or ("h" if options["bound"] is None else "false-alarm")).casefold()
    if by not in _CRITERIA:
        raise UsageError(f"--by takes H, F or false-alarm, not {options['by']!r}.")
    if options["bound"] is not None and by != "false-alarm":
        raise UsageError("--bound applies to --by false-alarm only.")
    if options["positive"] not in (None, "outliers", "regular"):
        raise UsageError(f"--positive takes outliers or regular, not {options['positive']!r}.")
    bound = Goal.false_alarm_bound if options["bound"] is None else options["bound"]
    return Goal(_CRITERIA[by], options["positive"] or "outliers", bound)


def _tune_model(given: Mapping[str, Any], options: Mapping[str, Any], goal: Goal) -> list[Record]:
    p, n = given.get("p", Model.p), given.get("n", Model.n)
    names = split_commas(options["detectors"]) or (["msd"] if p > 1 else ["tukey", "mad", "fqn"])
    detectors = [find_detector(name, p) for name in names]
    points = 50_000 if any(detector.multivariate for detector in detectors) else 1_000_000
    model = Model(**{"replicates": max(points // n, 10), **given})
    rng, tunings = np.random.default_rng(options["seed"]), []
    with progress(model.replicates * len(detectors), even_steps=True) as shown:
        for detector in detectors:
            scored, failed = score_model(model, detector, options["seed"], shown)
            described = {"title": detector.title, "unit": detector.unit, "model": asdict(model)}
            tunings.append(tune(scored, goal, rng) | described | {"failed_fits": failed})
    return tunings


def _line(tuning: Record) -> str:
    def figures(found: Record) -> str:
        name = {"false_alarm": "H"}.get(tuning["goal"]["by"], tuning["goal"]["by"])
        value = found["h"] if tuning["goal"]["by"] == "false_alarm" else found["value"]
        return f"{name} {value:.3f}, P_D {found['power']:.3f}, P_F {found['false_alarm_rate']:.3f}"

    threshold = (
        "none: flag all or nothing" if tuning["threshold"] is None else significant(tuning["threshold"], 4)
    )
    line = f"{tuning['title']}: {tuning['unit']} {threshold}, {figures(tuning['best'])}"
    if published := tuning.get("published"):
        line += f" (published: {', '.join(f'{figure:g}' for figure in published.values())})"
    if held_out := tuning.get("cross_validated"):
        line += f"; cross-validated: {figures(held_out)}"
    left_out = {
        "failed_fits": "failed fits",
        "without_truth": "rows without truth",
        "unscored": "unscored rows",
    }
    return line + "".join(
        f"; {tuning[key]:,} {what} left out" for key, what in left_out.items() if tuning.get(key)
    )
