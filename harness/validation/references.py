"""Where R's answers come from: a live R where there is one, else a recording."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness.catalogue.pair import Reference, Settings
from harness.data.dataset import Dataset
from harness.ports import Starter, UnreadableError, once
from harness.validation.recordings import SHIPPED, load_recording, recording_path, save_recording
from harness.validation.results import Origin
from rbridge import Outcome, RSession, Status

_TOO_SLOW = Outcome(
    status=Status.UNAVAILABLE, message="not run: R needs many minutes (validate --rerun-slow)."
)


def run_live(
    session: RSession,
    reference: Reference,
    data: Dataset,
    settings: Settings,
    repeats: int = 1,
    measure_memory: bool = False,
) -> Outcome:
    if reference.absent:
        return Outcome(status=Status.UNAVAILABLE, message=reference.absent)
    inputs = {**data.arrays, **settings, **reference.inputs, "threads": session.limits.threads}
    if data.column_names:
        inputs["column_names"] = tuple(data.column_names)
    outcome = session.run(reference.adapter, inputs, repeats=repeats, measure_memory=measure_memory)
    try:
        return (
            replace(outcome, answer=reference.decode(outcome.answer, data)) if outcome.answered else outcome
        )
    except UnreadableError as error:
        return replace(outcome, status=Status.UNREADABLE, answer={}, message=str(error))


def recording_of(folder: Path, reference: Reference, data: Dataset, settings: Settings) -> Path:
    return recording_path(folder, reference.name, data, {**settings, **reference.identity})


@dataclass(frozen=True)
class References:
    session: RSession
    recordings: Path = SHIPPED
    record_to: Path | None = None
    rerun_slow: bool = False

    def ask(
        self,
        reference: Reference,
        data: Dataset,
        settings: Settings,
        *,
        slow: bool = False,
        start: Starter = once,
    ) -> tuple[Outcome, Origin]:
        if not reference.takes_seed:
            settings = {name: value for name, value in settings.items() if name != "seed"}
        if slow and not self.rerun_slow:
            live = start(lambda *_: _TOO_SLOW)
        else:
            live = start(partial(run_live, self.session, reference, data, settings))
        if live.status is not Status.UNAVAILABLE:
            if self.record_to is not None:
                # What a script prints may be the data themselves, and recordings travel.
                kept = replace(live, printed="")
                save_recording(recording_of(self.record_to, reference, data, settings), kept)
            return live, "live"
        if recorded := load_recording(recording_of(self.recordings, reference, data, settings)):
            return recorded, "recorded"
        return replace(
            live, message=f"{live.message} There is no recording of these data and settings."
        ), "none"
