"""The registry, and the detectors of `native` that the commands do not offer. All keep the same contract."""

from harness import detectors
from harness.detectors import Detector

FURTHER = (
    Detector(
        name="ogk",
        title="OGK",
        function="ogk",
        pairs=("ogk/rrcov",),
        estimator="OgkDetector",
        level=0.975,
        least_rows=20,
        rows_per_item=5,
    ),
    Detector(
        name="trc",
        title="TRC",
        function="trc",
        pairs=("trc/modi",),
        estimator="TrcDetector",
        level=0.95,
        least_rows=20,
        rows_per_item=5,
        takes_weights=True,
        takes_gaps=True,
    ),
    Detector(
        name="mrcd",
        title="MRCD",
        function="mrcd",
        pairs=("mrcd/rrcov",),
        estimator="MrcdDetector",
        level=0.975,
        least_rows=10,
        rows_per_item=0,
    ),
    Detector(
        name="ddc",
        title="DDC",
        function="ddc",
        pairs=("ddc/cellWise",),
        level=0.99,
        least_rows=20,
        rows_per_item=0,
        takes_gaps=True,
        takes_seed=True,
    ),
    Detector(
        name="cellmcd",
        title="cellMCD",
        function="cell_mcd",
        pairs=("cellmcd/cellWise",),
        estimator="CellMcdDetector",
        level=0.99,
        least_rows=30,
        rows_per_item=5,
        takes_gaps=True,
        takes_seed=True,
    ),
)
DETECTORS = {detector.name: detector for detector in FURTHER} | detectors.DETECTORS
