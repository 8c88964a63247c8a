"""The detectors of the study, at the paper's settings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import native


@dataclass(frozen=True)
class Method:
    title: str
    detect: Callable[..., native.Detection]
    paper_level: float
    pair: str  # in the catalogue
    seeded: bool = False
    takes_tail: bool = False  # its argument is alpha = 1 - level
    r_takes_level: bool = True

    def settings(self, level: float, seed: int) -> dict[str, Any]:
        threshold = {"alpha": round(1 - level, 15)} if self.takes_tail else {"level": level}
        return threshold | ({"seed": seed} if self.seeded else {})


METHODS = {
    "msd": Method("MSD", native.msd, 0.999, "msd/RMSD", seeded=True),
    "bacon": Method("BACON", native.bacon, 0.99, "bacon/modi", takes_tail=True),
    "mcd": Method("Fast-MCD", native.mcd, 0.975, "mcd/rrcov", seeded=True, r_takes_level=False),
    "nnve": Method("NNVE", native.nnve, 0.999, "nnve/covRobust"),
}
