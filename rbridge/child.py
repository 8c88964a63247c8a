"""The child's side of a `Worker`: answer requests until the parent goes."""

import gc
import os
import pickle
import sys
from importlib import import_module

from rbridge.outcome import Outcome, Status


def serve(*modules: str) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # The code that runs here must neither read the requests nor print into the replies.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    gc.disable()  # libraries make many lasting objects, which the collector would search again and again
    for module in modules:
        import_module(module)
    gc.freeze()
    gc.enable()
    while requests.peek(1):
        try:
            function, arguments = pickle.loads(pickle.load(requests))
            outcome = function(*arguments)
        except MemoryError:
            outcome = Outcome(status=Status.OUT_OF_MEMORY, message="it needs more memory than there is")
        pickle.dump(outcome, replies)
        replies.flush()


if __name__ == "__main__":
    serve(*sys.argv[1:])
