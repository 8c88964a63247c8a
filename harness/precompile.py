"""Compiles every kernel into numba's cache: `python -m harness.precompile`."""

import numpy as np
import pandas as pd

import harness
import native
from harness.catalogue import all_pairs
from harness.catalogue.data.accounts import ITEMS, accounts, with_nonresponse
from harness.catalogue.port import run_port
from harness.editing.detect.procedure import Procedure
from harness.editing.detect.screening import score_array
from native.methods.power.common import common_power
from native.methods.power.fit import robust_power
from native.numerics.subsample import CELLWISE_SUBSAMPLE, cellwise_subsample
from native.rstream import RStream, seeded_stream
from rbridge import RSession


def compile_kernels() -> None:
    """The catalogue's synthetic cases reach every regime of every method."""
    no_r = RSession(disabled=True)
    for pair in all_pairs():
        for case in pair.cases:
            if case.source.kind == "synthetic" and not case.full_only:
                run_port(pair.port, case.source.load(no_r), case.settings)
    score_array(with_nonresponse(accounts(100), 0.1), Procedure())
    harness.detect(pd.DataFrame(with_nonresponse(accounts(100), 0.1), columns=ITEMS))
    harness.impute(pd.DataFrame(with_nonresponse(accounts(100), 0.5), columns=ITEMS))
    cellwise_subsample(np.zeros(CELLWISE_SUBSAMPLE + 1), seeded_stream(1))
    common_power(accounts(100)).transform(accounts(100))
    robust_power(np.arange(30_000.0)[:, None], variant="cellWise")  # long enough for its subsample
    native.mad(accounts(100))
    native.mcd(np.arange(20.0)[:, None])  # one column, whose windows tie
    for replace in (False, True):
        RStream(1).sample(300, replace=replace, prob=RStream(1).sample(300))


if __name__ == "__main__":
    print("Compiling the kernels; this happens once.", flush=True)
    compile_kernels()
