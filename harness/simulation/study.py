"""A run of `simulate`, from its design to its report."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from harness._support.audit import audit_trail
from harness._support.files import require_writable
from harness._support.progress import progress
from harness._support.results import Record
from harness._support.wording import counted
from harness.errors import ExitStatus, UsageError
from harness.reports import require_report_folder, write_report
from harness.simulation.check import RCheck
from harness.simulation.checkpoints import Checkpoints, checkpoints
from harness.simulation.design import PAPER_GRID, Block, Design
from harness.simulation.draws import MEASURES
from harness.simulation.summary import summary_text
from harness.simulation.tally import cell_record
from harness.simulation.workers import RESUME, Workers, cluster_workers, local_workers
from harness.tables import table_bytes
from native.compiler.threads import available_cores
from rbridge import Limits, RSession

TABLE_FILE = "table.csv"


def run_study(
    design: Design,
    out: Path,
    *,
    design_file: Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    check_r: int = 0,
    r_seconds: float = 300,
) -> ExitStatus:
    if workers and scheduler:
        raise UsageError(
            "--workers counts processes here, and --scheduler uses a cluster's. Give one of them."
        )
    require_report_folder(out, [design_file])
    require_writable([out / TABLE_FILE], [design_file])
    with threadpool_limits(1), RSession(Limits(seconds=r_seconds, threads=1)) as session, ExitStack() as held:
        check = RCheck(design, check_r, session) if check_r else None
        processes = min(workers or available_cores(), sum(1 for _ in _blocks(design)))
        try:
            with cluster_workers(scheduler) if scheduler else local_workers(processes) as pool:
                store = held.enter_context(checkpoints(out, design))
                run = _run_blocks(design, store, pool)
            # The workers are gone by now, so nothing of the study disturbs the timing against R.
            results: Record = {"audit": audit_trail(pool.count), "design": design.record(), "run": run}
            results |= {"check": check.run() if check else None}
        except KeyboardInterrupt:
            print(f"Interrupted. {RESUME}", file=sys.stderr)
            raise
        cells = [
            cell_record(design, cell, (store.load(block.name) for block in design.blocks(number, cell)))
            for number, cell in enumerate(design.cells())
        ]
        table = {out / TABLE_FILE: table_bytes(_table(design, cells), ".csv")}
        saved, report = write_report("simulation", results | {"cells": cells}, out, table)
    print(summary_text(saved))
    print(f"Table: {out / TABLE_FILE}\nReport: {report}")
    return ExitStatus(saved["check"]["exit_status"]) if check else ExitStatus.SUCCESS


def _blocks(design: Design) -> Iterator[Block]:
    for number, cell in enumerate(design.cells()):
        yield from design.blocks(number, cell)


def _run_blocks(design: Design, store: Checkpoints, pool: Workers) -> Record:
    total = len(design.cells()) * design.replicates
    resumed = 0
    for block in _blocks(design):
        if store.has(block.name):
            resumed += store.load(block.name)["draws"]  # a damaged file is found now, not at the end
    plan = f"{counted(len(design.cells()), 'cell')} × {counted(design.replicates, 'draw')}"
    plan += f" × {counted(len(design.levels), 'method')} on {counted(pool.count, f'{pool.kind} worker')}."
    print(plan + f" Resuming after {counted(resumed, 'draw')}." * bool(resumed), file=sys.stderr, flush=True)
    began = time.perf_counter()
    with progress(total, done=resumed, even_steps=True) as shown:

        def save(name: str, tally: Record) -> None:
            store.save(name, tally)
            shown.advance(tally["draws"])
            shown.working_on("draws")

        pool.run(design, (block for block in _blocks(design) if not store.has(block.name)), save)
    seconds = time.perf_counter() - began
    return {"workers": pool.count, "backend": pool.kind, "seconds": seconds, "resumed_draws": resumed}


def _table(design: Design, cells: list[Record]) -> pd.DataFrame:
    """One row per cell and method."""
    rows = []
    for cell in cells:
        for name, found in cell["methods"].items():
            row = {factor: cell[factor] for factor in PAPER_GRID} | {"df": float(cell["df"])}
            row |= {"method": name, "level": design.levels[name], "draws": design.replicates}
            row["failed_fits"] = found["failed"]
            for measure in MEASURES:
                row[measure], row[f"{measure}_se"] = found[measure]
            rows.append(row | {"seconds": found["seconds"]})
    return pd.DataFrame(rows)
