"""Thousands of random cases per pair against a live R, counted by verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from zlib import crc32

import numpy as np

from harness._support.progress import Progress
from harness._support.results import Record
from harness.catalogue.pair import Pair
from harness.validation.comparison import compare
from harness.validation.references import References
from harness.validation.verdicts import Verdict

_KEPT_MISSES = 100


def stress(pair: Pair, numbers: Sequence[int], seed: int, references: References, shown: Progress) -> Record:
    """A case depends on the seed, the pair's name and its own number alone, so it can be run again by itself."""
    assert pair.random_case is not None
    bare = replace(pair, default=None, departures=())
    by_kind: dict[str, Counter[str]] = {}
    known: dict[str, list[int]] = {}
    versions: dict[str, str] = {}
    misses, largest = [], 0.0
    for number in numbers:
        shown.working_on(pair.name)
        case = pair.random_case(np.random.default_rng([seed, crc32(pair.name.encode()), number]))
        record = compare(bare, case, references)
        by_kind.setdefault(case.source.description, Counter())[record["verdict"]] += 1
        versions |= record["r"]["versions"]
        if record["verdict"] is Verdict.IDENTICAL:
            largest = max(largest, *(quantity["error"] for quantity in record["quantities"]))
        elif record["verdict"] is Verdict.KNOWN_DIFFERENCE:
            known.setdefault(record["known_difference"], []).append(number)
        elif record["verdict"] in (Verdict.DIFFERS, Verdict.NOT_COMPARED):
            misses.append(
                {key: record[key] for key in ("data", "settings", "explanation")} | {"number": number}
            )
        shown.advance()
    descriptions = {difference.name: difference.description for difference in pair.known}
    return {
        "name": pair.name,
        "title": pair.title,
        "reference": pair.reference.name,
        "versions": versions,
        "verdicts": sum(by_kind.values(), Counter()),
        "by_kind": dict(sorted(by_kind.items())),
        "largest_error": largest,
        "known": [
            {"name": name, "description": descriptions[name], "cases": found} for name, found in known.items()
        ],
        "misses": misses[:_KEPT_MISSES],
    }
