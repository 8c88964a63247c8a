"""Says why two answers differ, and which records change side."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from harness.catalogue.pair import Evidence
from harness.validation.diagnosis import cutoffs, estimates, rows
from harness.validation.diagnosis.records import changed_records, cutoffs_of, totals_by_class
from harness.validation.diagnosis.results import Diagnosis, Finding
from harness.validation.verdicts import Judgement
from native.numerics.arrays import Floats

_CAUSES = (
    estimates.transposition,
    estimates.eigenvector_signs,
    estimates.square_root,
    estimates.constant_ratio,
    estimates.rounding,
    estimates.subsets_and_factors,
    rows.inverted_flags,
    rows.shifted_rows,
    rows.reordered_rows,
    rows.undefined_values,
    cutoffs.quantile_definition,
    cutoffs.other_level,
    cutoffs.ties,
)


def diagnose(
    evidence: Evidence, judgement: Judgement, r_flags: Sequence[Floats] = (), more: Iterable[Finding] = ()
) -> Diagnosis:
    """`r_flags` are R's flags under other seeds; `more` are findings that the caller made."""
    x = evidence.data.x
    evidence = replace(evidence, data=replace(evidence.data, arrays={"x": x.reshape(len(x), -1)}))
    parted = [quantity.name for quantity in judgement.quantities if not quantity.agrees]
    shared = [name for name in parted if name in evidence.ours.answer and name in evidence.theirs.answer]
    with np.errstate(all="ignore"):
        findings = [finding for cause in _CAUSES if shared for finding in cause(evidence, shared)]
    stage, findings = parted[0] if parted else "", [*findings, *more]
    if not evidence.has_flags:
        return Diagnosis(stage=stage, findings=tuple(findings))
    changed = changed_records(evidence, r_flags)
    return Diagnosis(
        stage=stage,
        findings=tuple(findings),
        changed=changed,
        changed_counts=dict(Counter(record.kind for record in changed)),
        cutoffs=cutoffs_of(evidence),
        totals=totals_by_class(evidence),
    )
