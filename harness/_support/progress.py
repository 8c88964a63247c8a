"""How a job tells how far it has come. Nothing is shown unless the command line has set a display."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar


class Progress:
    """Counts in silence."""

    def __init__(self, total: int, done: int = 0, even_steps: bool = False) -> None:
        # The time remaining can be estimated only for `even_steps`.
        self.total, self.done, self.even_steps = total, done, even_steps

    def working_on(self, text: str) -> None:
        pass

    def advance(self, steps: int = 1) -> None:
        self.done += steps


type Display = Callable[[int, int, bool], AbstractContextManager[Progress]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def progress(total: int, *, done: int = 0, even_steps: bool = False) -> AbstractContextManager[Progress]:
    display = _display.get()
    return display(total, done, even_steps) if display else nullcontext(Progress(total, done, even_steps))


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
