"""A script's functions against their ports."""

from harness._support.results import Record
from harness.own.replay import summary
from harness.own.replay.results import ReplayResults
from harness.own.replay.tree import call_tree
from harness.validation.results import restored


def context(saved: Record) -> Record:
    results = restored(saved, ReplayResults)
    return {"results": results, "tree": call_tree(results.functions), "summary": summary}
