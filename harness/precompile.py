"""Compiles every kernel into numba's cache: `python -m harness.precompile`."""

import numpy as np

from harness.catalogue import all_pairs
from harness.data.accounts import accounts
from harness.ports import run_port
from native.methods.drivers import driving_items
from native.methods.power import common_power
from native.methods.relations import find_relations
from rbridge import RSession


def compile_kernels() -> None:
    """The catalogue's synthetic cases reach every regime of every method."""
    no_r = RSession(disabled=True)
    for pair in all_pairs():
        for case in pair.cases:
            if case.source.kind == "synthetic" and not case.full_only:
                run_port(pair.port, case.source.load(no_r), case.settings)
    find_relations(accounts(100))
    common_power(accounts(100)).transform(accounts(100))
    driving_items(np.full((1, 2), 9.0), np.zeros(2), np.eye(2), 1.0)


if __name__ == "__main__":
    print("Compiling the kernels; this happens once.", flush=True)
    compile_kernels()
