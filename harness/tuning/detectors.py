"""The detectors that can be tuned. A threshold is on the distance, not its square: k for a boxplot."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import native
from harness.errors import UsageError
from native.numerics.arrays import Floats


@dataclass(frozen=True)
class Detector:
    title: str
    unit: str
    fit: Callable[[Floats], native.Detection]
    multivariate: bool = False


DETECTORS = {
    "tukey": Detector("Tukey boxplot", "k", native.boxplot),
    "mad": Detector("MAD boxplot", "k", partial(native.boxplot, scale="mad")),
    "fqn": Detector("FQn boxplot", "k", partial(native.boxplot, scale="fqn")),
    "qn": Detector("Qn boxplot", "k", partial(native.boxplot, scale="qn")),
    "grubbs": Detector("Grubbs", "G", native.grubbs),
    "msd": Detector("MSD", "distance", native.msd, multivariate=True),
    "bacon": Detector("BACON", "distance", native.bacon, multivariate=True),
    "mcd": Detector("Fast-MCD", "distance", native.mcd, multivariate=True),
    "nnve": Detector("NNVE", "distance", native.nnve, multivariate=True),
}


def find_detector(name: str, columns: int) -> Detector:
    detector = DETECTORS.get(name.casefold())
    if detector is None:
        raise UsageError(f"No detector {name!r}. Choose from: {', '.join(DETECTORS)}.")
    if columns > 1 and not detector.multivariate:
        raise UsageError(
            f"The detector {name} takes one variable, not {columns}. Choose one with --columns, "
            "or use msd, bacon, mcd or nnve."
        )
    return detector
