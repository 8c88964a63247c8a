"""Runs a user's port again for the diagnosis: edited, watched, or on some of the rows."""

import builtins
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

import native
from harness.catalogue.data.dataset import Dataset
from harness.catalogue.pair import Evidence, Pair, Settings
from harness.catalogue.port import PortOutcome, Prepared, Runnable, run_port, run_port_in
from harness.porting.core.declared import compare_case
from harness.porting.core.references import References
from harness.porting.core.running import Run, r_signs
from harness.porting.diagnosis.edits.applying import Change, Survey, edited_in_place, stopped_after
from harness.porting.diagnosis.edits.source import CALL, Source
from harness.porting.diagnosis.subject import Context, Rerun, Subject
from harness.porting.hazards import r_hazards, reachable_r, read_sources
from harness.porting.user_code.mapping import Coding
from harness.porting.user_code.python_code import PythonCode, PythonObject, unload
from harness.porting.user_code.python_side import UserPort
from harness.porting.user_code.r_side import UserReference
from harness.porting.user_code.variables import variables
from harness.porting.user_code.watched import RCall, WatchedCall
from harness.porting.verdicts import Judgement, Verdict
from native.numerics.arrays import Integers
from rbridge import Outcome, Status, Worker
from rbridge.conversion import from_python
from rbridge.sources import folder_of
from rbridge.watching import edited_texts, paused
from rbridge.whole.python_statements import statements_by_line, tree_of
from rbridge.whole.python_watcher import Record, Watcher

_KILLING_SECONDS = 10.0  # past its time, since compiled code cannot be interrupted
_MOST_WATCHED_CELLS = 200_000  # R gets them as source


@dataclass(frozen=True, kw_only=True)
class _Seen(PortOutcome):
    sources: tuple[Source, ...] = ()
    record: Record | None = None


@dataclass(frozen=True)
class _ChangedPort[Input]:
    port: Runnable[Input]
    change: Change
    seen: dict[str, Any] = field(default_factory=dict)  # the fields of `_Seen`

    def around(self, run: Callable[[], Outcome]) -> Outcome:
        if self.change.texts is None:
            return self.port.around(run)
        with _loading(self.change.texts):
            return self.port.around(run)

    def prepare(self, data: Input, settings: Settings) -> Prepared:
        prepared = self.port.prepare(data, settings)
        return replace(prepared, call=partial(self._call, prepared))

    def _call(self, prepared: Prepared) -> Any:
        change, code = self.change, getattr(prepared.function, "__code__", None)
        with ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings(action="ignore"))
            stack.enter_context(edited_in_place(change.texts or {}, prepared.function))
            if change.is_survey:
                survey = Survey()
                stack.callback(lambda: self.seen.update(sources=survey.sources(self._texts_in_no_file(code))))
                stack.enter_context(survey)
            if change.watch:
                with paused():
                    files = [code.co_filename] if code and os.path.isfile(code.co_filename) else []
                tree_of.cache_clear()  # a process may serve several versions of a file
                statements_by_line.cache_clear()
                watcher = Watcher(change.watch, also=files)
                stack.callback(lambda: self.seen.update(record=watcher.record()))
                stack.enter_context(watcher)
            if change.seconds is not None:
                stack.enter_context(stopped_after(change.seconds))
            return prepared.call()

    def _texts_in_no_file(self, code: Any) -> dict[str, str]:
        named = getattr(self.port, "named", None)
        if isinstance(named, PythonObject) and code:  # as from a notebook
            return {code.co_filename: "\n" * (code.co_firstlineno - 1) + named.source_text}
        return {CALL: named.text} if isinstance(named, PythonCode) else {}

    def conclude(self, result: Any, prepared: Prepared, data: Input) -> PortOutcome:
        return _Seen(**vars(self.port.conclude(result, prepared, data)), **self.seen)

    def failure(self, error: BaseException) -> PortOutcome:
        return _Seen(status=Status.FAILED, **self.seen)


@contextmanager
def _loading(texts: Mapping[str, str]) -> Iterator[None]:
    """Have the user's modules loaded anew from these texts, and afterwards from their files.

    An edit may name `np` and `native`, whatever the port imports.
    """
    unload()
    edited_texts.update(texts)
    vars(builtins).update(np=np, native=native)
    try:
        yield
    finally:
        edited_texts.clear()
        del vars(builtins)["np"], vars(builtins)["native"]
        unload()


def rerun_changed[Input](
    worker: Worker,
    port: Runnable[Input],
    data: Input,
    settings: Settings,
    change: Change,
    compare: Callable[[Outcome], Judgement],
) -> Rerun:
    """Run a port with one change, and `compare` its result with R's."""
    changed, limits = _ChangedPort(port, change), worker.limits
    if change.seconds is None or not worker.running:
        python = run_port_in(worker, changed, data, settings)
    else:
        grace = min(0, change.seconds + _KILLING_SECONDS - limits.seconds)
        python = worker.call(run_port, changed, data, settings, 1, False, limits.threads, grace=grace)
        if not worker.running:  # the next edit is to find a process that has loaded the libraries
            run_port_in(worker, port, data, settings)
    judgement = compare(python) if python.answered else Judgement(Verdict.DIFFERS)
    if not isinstance(python, _Seen):
        return Rerun(judgement)
    return Rerun(
        judgement, python.sources, python.record.steps() if python.record and python.answered else ()
    )


def r_source_of(call: str, texts: Iterable[str]) -> str:
    """Give the names, numbers and texts of as much of R's code as a call can reach."""
    tokens = (token for statement in reachable_r(call, texts) for token in statement)
    return " ".join(f'"{token.text}"' if token.kind == "text" else token.text for token in tokens)


def unaccepted(found: Judgement) -> Judgement:
    """Show the diagnosis an accepted difference as the difference that it is."""
    return replace(found, verdict=Verdict.DIFFERS) if found.verdict is Verdict.ACCEPTED else found


def delivered(evidence: Evidence) -> set[str]:
    """Name the variables that reached either side."""
    python, facts = evidence.python, evidence.r.facts
    to_python = python.delivered if isinstance(python, PortOutcome) else None
    return {*(to_python or ()), *(facts.delivered if facts else evidence.data.arrays)}


def subject_of(
    pair: Pair,
    run: Run,
    agreeing: Sequence[Evidence],
    references: References,
    worker: Worker,
    *,
    is_safe_to_vary: bool = False,
) -> Subject:
    evidence, data, reference = run.evidence, run.evidence.data, pair.reference
    samples: dict[bytes, Evidence] = {}

    def against(case: Evidence, given: Dataset, change: Change) -> Rerun:
        if not case.r.answered:
            return Rerun(Judgement(Verdict.DIFFERS))
        settings = {**case.settings, **r_signs(pair, case.r)}
        if given is data:
            worker.keep(data)
        return rerun_changed(
            worker,
            _with_its_call(pair.port_for(case.r), evidence, change),
            given,
            settings,
            change,
            lambda python: compare_case(pair, replace(case, python=python)),
        )

    def rerun(rows: Integers | None, change: Change) -> Rerun:
        return against(evidence, data if rows is None else data.take(rows), change)

    def rerun_both(rows: Integers, change: Change) -> Judgement:
        if (key := rows.tobytes()) not in samples:
            sample = data.take(rows)
            r, _ = replace(references, record_to=None).ask(reference, sample, evidence.settings)
            samples[key] = replace(evidence, data=sample, r=r)
        return against(samples[key], samples[key].data, change).judgement

    def rerun_other(case: Evidence, change: Change) -> Judgement:
        return against(case, case.data, change).judgement

    def r_call(rows: Integers | None) -> RCall | None:
        given, facts = data if rows is None else data.take(rows), evidence.r.facts
        cells = given.x.size if given.frame is None else given.frame.size
        if not (isinstance(reference, UserReference) and facts) or cells > _MOST_WATCHED_CELLS:
            return None
        sent = reference.variables(given, evidence.settings)
        values = {name: value for name, value in sent.items() if name in facts.delivered}
        return RCall(reference.code, facts, evidence.r.call, values, references.session.limits)

    given = variables(
        data, {}, Coding(), in_call=data.frame is not None, wanted=delivered(evidence).__contains__
    )
    is_past_a_limit = evidence.python.status in (Status.TIMED_OUT, Status.OUT_OF_MEMORY)
    may_rerun = evidence.r.answered and not (is_past_a_limit or worker.outside or references.session.outside)
    r_code = _r_code(pair, evidence)
    may_ask_r = run.origin == "live" and (is_safe_to_vary or not r_hazards(*r_code))
    named = getattr(pair.port, "named", None)
    watch = WatchedCall(r_call, lambda rows, change: rerun(rows, change).steps, pair.policy.rules)
    return Subject(
        unaccepted(run.judgement),
        {name: from_python(thing) for name, thing in given.items()},
        rerun if may_rerun else None,
        rerun_both if may_ask_r else None,
        [partial(rerun_other, case) for case in agreeing],
        Context(
            entry=named.text if isinstance(named, PythonCode) else "",
            r_source=r_source_of(*r_code),
            columns=list(map(str, (data.column_names or ()) if data.frame is None else data.frame.columns)),
            is_safe_to_vary=is_safe_to_vary,
        ),
        watch if may_rerun and may_ask_r and isinstance(reference, UserReference) else None,
    )


def _r_code(pair: Pair, evidence: Evidence) -> tuple[str, list[str]]:
    """Give R's call, and the texts of its files."""
    if not isinstance(pair.reference, UserReference):
        return "NULL", []
    code, facts = pair.reference.code, evidence.r.facts
    files = [folder_of(code.file) / name for name in (facts.sources if facts else ())]
    return code.text, read_sources([*files, *filter(None, [code.file])])


def _with_its_call(port: Runnable[Dataset], evidence: Evidence, change: Change) -> Runnable[Dataset]:
    """Give the port its edited call. A library's function that is named alone stands for its call on `x`."""
    if not (isinstance(port, UserPort) and isinstance(port.named, PythonCode)):
        return port
    text, name = port.named.text, port.named.text.rpartition(".")[2]
    is_bare = (
        port.named.file is None and port.named.source != "native" and evidence.python.call == f"{name}(x)"
    )
    if is_bare and evidence.data.frame is None and not port.named.is_call:
        text = f"{text}(x)"
    return replace(port, named=replace(port.named, text=(change.texts or {}).get(CALL, text)))
