"""Compiles every kernel into numba's cache: `python -m harness.precompile`."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from harness.catalogue import all_pairs
from harness.ports import run_port
from native.threads import available_cores
from rbridge import RSession


def compile_method(method: str) -> None:
    """The catalogue's synthetic cases reach every regime, and so every kernel."""
    no_r = RSession(disabled=True)
    for pair in all_pairs():
        for case in pair.cases:
            if pair.method == method and case.source.kind == "synthetic" and not case.full_only:
                run_port(pair.port, case.source.load(no_r), case.settings)


if __name__ == "__main__":
    print("Compiling the kernels; this happens once.", flush=True)
    with ProcessPoolExecutor(min(4, available_cores()), get_context("spawn")) as pool:
        list(pool.map(compile_method, dict.fromkeys(pair.method for pair in all_pairs())))
