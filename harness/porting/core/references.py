"""Where R's answers come from: a live R where there is one, else a recording."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness._support.wording import listed
from harness.catalogue.data.dataset import Dataset
from harness.catalogue.pair import Reference, Settings
from harness.catalogue.port import Call, Starter, once
from harness.errors import UsageError
from harness.porting.core.recordings import SHIPPED, load_recording, recording_path, save_recording
from harness.porting.core.results import Origin
from rbridge import Outcome, RSession, Status
from rbridge.branches import BranchCount

_TOO_SLOW = Outcome(
    status=Status.UNAVAILABLE, message="not run: R needs many minutes (validate --rerun-slow)."
)


@dataclass(frozen=True)
class References:
    session: RSession
    recordings: Path = SHIPPED
    record_to: Path | None = None
    rerun_slow: bool = False

    def call(self, reference: Reference, data: Dataset, settings: Settings) -> Call:
        """Give the live call, whose outcome is neither read nor recorded."""
        return partial(reference.call, self.session, data, _taken_by(reference, settings))

    def ask(
        self,
        reference: Reference,
        data: Dataset,
        settings: Settings,
        *,
        slow: bool = False,
        start: Starter = once,
    ) -> tuple[Outcome, Origin]:
        settings = _taken_by(reference, settings)
        if slow and not self.rerun_slow:
            live = start(lambda *_: _TOO_SLOW)
        else:
            live = start(self.call(reference, data, settings))

        def paths(folder: Path) -> list[Path]:
            keys = ({**settings, **identity} for identity in reference.identities(data))
            return [recording_path(folder, reference.name, data, key) for key in keys]

        if live.status is not Status.UNAVAILABLE:
            if self.record_to is not None:
                save_recording(paths(self.record_to)[0], live)
            return reference.read(live, data), "live"
        if self.session.outside:
            return live, "none"
        recorded = next(filter(None, map(load_recording, paths(self.recordings))), None)
        if recorded is None:
            return replace(
                live, message=f"{live.message} There is no recording of these data and settings."
            ), "none"
        if changed := reference.outdated_by(recorded, self.session):
            verb = "has" if len(changed) == 1 else "have"
            raise UsageError(
                f"{listed(changed)} {verb} changed since {self.recordings} was recorded.",
                "Record again where R runs, with --record.",
            )
        if recorded.effects:
            self.session.outside = recorded.effects.outside  # so no further run was recorded
        return reference.read(recorded, data), "recorded"

    def record_branches(
        self, reference: Reference, data: Dataset, settings: Settings, count: BranchCount
    ) -> None:
        """Add its count to the recording that `ask` has made of a case, if it has made one."""
        if self.record_to is not None:
            key = {**settings, **reference.identities(data)[0]}
            path = recording_path(self.record_to, reference.name, data, key)
            if recorded := load_recording(path):
                save_recording(path, replace(recorded, branches=count))


def _taken_by(reference: Reference, settings: Settings) -> Settings:
    return {name: value for name, value in settings.items() if reference.takes_seed or name != "seed"}
