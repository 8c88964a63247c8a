"""The child's side of a `Worker`: answer requests until the parent goes."""

import os
import pickle
import shutil
import sys
import threading
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from typing import IO

import psutil

from rbridge.outcome import Outcome, Status
from rbridge.worker import kill_descendants


def serve(folder: str, *modules: str) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # The code that runs here must neither read the requests nor print into the replies.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    waiting: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_receive, args=(requests, waiting, folder), daemon=True).start()
    for module in modules:
        import_module(module)
    while True:
        try:
            function, arguments = pickle.loads(waiting.get())
            outcome = function(*arguments)
        except MemoryError:
            outcome = Outcome(status=Status.OUT_OF_MEMORY, message="it needs more memory than there is")
        pickle.dump(outcome, replies)
        replies.flush()


def _receive(requests: IO[bytes], waiting: SimpleQueue[bytes], folder: str) -> None:
    """Runs beside the work, so that a killed parent is noticed in the middle of a long call."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            waiting.put(pickle.load(requests))
    kill_descendants(psutil.Process())
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    serve(*sys.argv[1:])
