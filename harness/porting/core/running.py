"""The one way to run a case: R, then the port, then the verdict."""

from dataclasses import dataclass, replace
from functools import partial

from harness.catalogue.data.dataset import Dataset
from harness.catalogue.pair import Evidence, Pair, Settings
from harness.catalogue.policy import Claim
from harness.catalogue.port import Call, Port, PortOutcome, Starter, once, run_port, run_port_in
from harness.porting.core.declared import judge_case
from harness.porting.core.references import References
from harness.porting.core.results import Origin
from harness.porting.verdicts import Judgement, Verdict
from native.numerics.eigen import leading_signs
from rbridge import Outcome, Worker


@dataclass(frozen=True)
class Run:
    evidence: Evidence
    judgement: Judgement
    origin: Origin  # of R's answer
    given_signs: bool  # whether the port was handed the signs of R's eigenvectors


def run_case(
    pair: Pair,
    data: Dataset,
    settings: Settings,
    references: References,
    *,
    slow: bool = False,
    worker: Worker | None = None,
    start_r: Starter = once,
    start_port: Starter = once,
    last: Run | None = None,
) -> Run:
    """The port runs in `worker`, or else in this process. The starters make each side's first call.

    `last` is a run of the same pair and data under another seed.
    """
    r, origin = references.ask(pair.reference, data, settings, slow=slow, start=start_r)
    chosen = {**settings, **r_signs(pair, r)}
    port = port_call(pair.port_for(r), data, chosen, worker, references.session.limits.threads)
    evidence = Evidence(
        data,
        settings,
        python=start_port(port),
        r=r,
        rerun_r=lambda other, others: references.ask(pair.reference, other, others, slow=slow)[0],
    )
    given_signs = isinstance(evidence.python, PortOutcome) and "signs" in (evidence.python.delivered or ())
    if last and _is_same_agreement(pair, last, evidence):
        # The values may be large, so the two runs share them.
        python, r = (
            replace(evidence.python, value=last.evidence.python.value),
            replace(r, value=last.evidence.r.value),
        )
        return Run(replace(evidence, python=python, r=r), last.judgement, origin, given_signs)
    return Run(evidence, judge_case(pair, evidence), origin, given_signs)


def _is_same_agreement(pair: Pair, last: Run, evidence: Evidence) -> bool:
    """Whether each side has done just what it did in a run that agreed, which need not be judged again."""
    if pair.policy.claim is not Claim.WHOLE_OUTCOME or last.judgement.verdict is not Verdict.IDENTICAL:
        return False
    sides = ((evidence.python, last.evidence.python), (evidence.r, last.evidence.r))
    return all(
        now.answered and now.value == before.value and now.effects == before.effects for now, before in sides
    )


def port_call(port: Port, data: Dataset, settings: Settings, worker: Worker | None, threads: int) -> Call:
    if worker is None:
        return partial(run_port, port, data, settings, threads=threads)
    if not port.is_ours:  # it is given copies
        worker.keep(data)
    return partial(run_port_in, worker, port, data, settings)


def r_signs(pair: Pair, r: Outcome) -> Settings:
    """The signs, and only the signs, of the eigenvectors that R used."""
    if not (pair.takes_signs and "eigenvectors" in r.answer):
        return {}
    return {"signs": tuple(int(sign) for sign in leading_signs(r.answer["eigenvectors"]))}
