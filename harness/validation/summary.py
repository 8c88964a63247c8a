"""Each pair's records boiled down to one line, for the terminal and the report's first screen."""

from collections import Counter

from harness._support.results import Record
from harness._support.wording import counted, significant, times
from harness.errors import ExitStatus
from harness.validation.verdicts import AGREEMENT, Verdict

_LISTED_RECORDS = 5
_CONCLUSIONS = {
    ExitStatus.SUCCESS: "Every pair agrees with R, and no difference is unexplained.",
    ExitStatus.DIFFERS: "At least one result differs from R.",
    ExitStatus.NOT_PROVED: "Not proved: at least one pair has no case of agreement with R.",
}


def conclusion(saved: Record) -> str:
    return _CONCLUSIONS[saved["exit_status"]]


def summarise(pair: Record, saved: Record) -> Record:
    comparisons, timings = (
        [r for r in saved[part] if r["pair"] == pair["name"]] for part in ("comparisons", "timings")
    )
    # Timed answers are checked too. Beside a validation they are listed only if they fail.
    judged = comparisons + [r for r in timings if not comparisons or r["verdict"] == Verdict.DIFFERS]
    verdicts = Counter(record["verdict"] for record in judged)
    leading = (Verdict.DIFFERS, Verdict.EQUIVALENT, Verdict.IDENTICAL)
    compared = [record for record in judged if record["verdict"] in leading]
    # Runs with independent draws have no error to speak of.
    seed_for_seed = [record for record in compared if record["verdict"] != Verdict.EQUIVALENT]
    errors = [quantity["error"] for record in seed_for_seed for quantity in record["quantities"]]
    changed = [record for record in compared if "flags_changed" in record.get("default", {})]
    return pair | {
        "comparisons": comparisons,
        "timings": timings,
        "judged": judged,
        "verdict": next(str(verdict) for verdict in (*leading, *Verdict) if verdicts[verdict]),
        "verdicts": {str(verdict): verdicts[verdict] for verdict in Verdict if verdicts[verdict]},
        "origins": Counter(record["origin"] for record in judged if record["origin"] != "none"),
        "given_signs": any(record.get("given_signs") for record in comparisons),
        "largest_error": float("inf") if None in errors else max(errors, default=None),
        "default_changes": sum(record["default"]["flags_changed"] for record in changed) if changed else None,
        "default_rows": sum(record["shape"][0] for record in changed),
        "speed_ups": [record for record in timings if "speed_up" in record],
    }


def summary_text(saved: Record) -> str:
    lines = []
    for pair in (summarise(pair, saved) for pair in saved["pairs"]):
        origins = ", ".join(f"{count} {origin}" for origin, count in pair["origins"].items()) or "no R answer"
        verdicts = ", ".join(f"{count} {verdict}" for verdict, count in pair["verdicts"].items())
        lines.append(f"{pair['title']} against {pair['reference']}: {verdicts} ({origins})")
        if pair["speed_ups"]:
            shown = (f"{times(record['speed_up'])} at {record['data']}" for record in pair["speed_ups"])
            lines.append(f"    speed-up: {', '.join(shown)}")
        unproved = pair["verdict"] not in AGREEMENT
        worrying = [record for record in pair["judged"] if unproved and record["verdict"] == pair["verdict"]]
        worrying.sort(key=lambda record: record["data_kind"] != "user")
        lines += [
            f"    {line}" for text in list(dict.fromkeys(map(case_text, worrying)))[:5] for line in text
        ]
    if recorded := sum(record["origin"] == "recorded" for record in saved["comparisons"] or saved["timings"]):
        lines.append(f"{counted(recorded, 'case')} ran on recordings of R, not on a live R.")
    return "\n".join([*lines, conclusion(saved)])


def case_text(record: Record) -> tuple[str, ...]:
    lines = [f"{record['data']}: {record['explanation']}"]
    diagnosis = record.get("diagnosis", {})
    for finding in diagnosis.get("findings", ()):
        where = f" It begins at record {finding['record']}." if finding["record"] else ""
        lines.append(f"  {finding['cause']}: {finding['text']}{where}")
    if counts := diagnosis.get("changed_counts"):
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
        lines.append(f"  records that change side: {kinds}")
        cutoffs = {side: significant(cutoff) for side, cutoff in diagnosis["cutoffs"].items()}
        lines += [
            f"    {row['record']}: flagged by {row['flagged_by']} only; Python {significant(row['python'])} "
            f"(cutoff {cutoffs['python']}), R {significant(row['r'])} (cutoff {cutoffs['r']}); {row['kind']}"
            for row in diagnosis["changed"][:_LISTED_RECORDS]
        ]
    if saved := record.get("saved"):
        lines.append(f"  saved with {counted(saved['rows'], 'row')} in {saved['folder']}")
    return tuple(lines)
