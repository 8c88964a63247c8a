"""A study's findings in sentences, for the terminal and the report's first screen."""

from collections import Counter

from harness._support.results import Record
from harness._support.wording import counted, duration, percent, significant
from harness.errors import ExitStatus
from harness.simulation.design import shown
from harness.simulation.draws import MEASURES
from harness.simulation.estimates import Study, title
from harness.simulation.paper import Support, compare_figures, judge_conclusions
from harness.validation.verdicts import Verdict

type Sentence = tuple[str, str]  # its tone in the report, and its text


def summary_text(saved: Record) -> str:
    study = Study(saved)
    return "\n".join([*rankings(study), *(text for _, text in findings(study, saved["check"]))])


def rankings(study: Study) -> list[str]:
    headings = {
        "total_rate": "By total rate, each method at its own level",
        "matched_power": f"By power at {100 * study.design['false_alarm_rate']:g}% false alarms",
    }
    found = {
        heading: study.ranking(measure) for measure, heading in headings.items() if len(study.methods) > 1
    }
    return [f"{heading}: {ranking['order']}." for heading, ranking in found.items() if ranking]


def findings(study: Study, check: Record | None) -> list[Sentence]:
    found = [_clean_data(study), _conclusions(study), _figures(study), _failures(study)]
    if check:
        found += [_agreement(check), _cost(check["cost"])]
    return [sentence for sentence in found if sentence]


def clean_cells(study: Study) -> dict[tuple[int, int], list[Record]]:
    """By n and p, the cells of normal data with no outliers, for which a level makes its promise."""
    sizes: dict[tuple[int, int], list[Record]] = {}
    for cell in study.cells:
        if (cell["alpha"], cell["eta"], cell["df"]) == (0, 0, "inf"):
            sizes.setdefault((cell["n"], cell["p"]), []).append(cell)
    return sizes


def _clean_data(study: Study) -> Sentence | None:
    for (n, p), cells in clean_cells(study).items():
        if fitted := study.comparable("false_positives", cells):
            rates = ", ".join(
                f"{title(method)} {percent(study.mean(fitted, 'false_positives', method).value)} "
                f"(nominally {100 * (1 - level):.3g}%)"
                for method, level in study.design["levels"].items()
            )
            return "neutral", f"Flagged in clean normal data at n = {n}, p = {p}: {rates}."
    return None


def _conclusions(study: Study) -> Sentence | None:
    counts = Counter(conclusion.support for conclusion in judge_conclusions(study))
    if set(counts) == {Support.NOT_TESTED}:
        return None
    listed = ", ".join(f"{counts[support]} {support}" for support in Support if counts[support])
    return "neutral", f"The paper's conclusions, on this design: {listed}."


def _figures(study: Study) -> Sentence | None:
    if not (figures := compare_figures(study)):
        return None
    outside = [
        f"{title(f['method'])} {MEASURES[f['measure']].lower()} at Df = {shown(f['df'])}, α = {shown(f['alpha'])}"
        for f in figures
        if not f["within"]
    ]
    text = f"The paper's figures: {len(figures) - len(outside)} of {len(figures)} within the spread of single draws."
    return ("warning", f"{text} Outside it: {'; '.join(outside)}.") if outside else ("good", text)


def _failures(study: Study) -> Sentence:
    draws = len(study.cells) * study.design["replicates"]
    failed = [f"{title(m)} {study.failed(m):,} of {draws:,}" for m in study.methods if study.failed(m)]
    if not failed:
        return "good", f"Failed fits: none of {draws * len(study.methods):,}."
    text = f"Failed fits: {', '.join(failed)}. A method's rates are those of its other draws."
    if left_out := len(study.cells) - len(study.comparable("total_rate")):
        text += f" The rankings leave out {counted(left_out, 'cell')} where the methods cannot be compared."
    return "warning", text


def _agreement(check: Record) -> Sentence:
    methods = check["methods"].values()
    verdicts = sum((Counter(method["verdicts"]) for method in methods), Counter[str]())
    listed = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in Verdict if verdicts[verdict])
    changed, rows = sum(m["r_only"] + m["python_only"] for m in methods), sum(m["rows"] for m in methods)
    tone = {ExitStatus.SUCCESS: "good", ExitStatus.DIFFERS: "bad"}.get(check["exit_status"], "warning")
    text = f"Fits checked against R on {counted(check['draws'], 'draw')}: {listed}."
    return tone, text + f" Our defaults change {changed:,} of {counted(rows, 'flag')}." * bool(rows)


def _cost(cost: Record | None) -> Sentence:
    if cost is None:
        return (
            "warning",
            "The cost against R was not measured: no draw was fitted by every method on both sides.",
        )
    met = cost["speed_up"] >= cost["target"]
    return "good" if met else "warning", (
        f"A draw costs {duration(cost['seconds'])} against R's {duration(cost['r_seconds'])}, one thread each: "
        f"{significant(cost['speed_up'])}× faster. The target of {cost['target']}× is {'met' if met else 'missed'}."
    )
