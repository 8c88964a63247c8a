"""Progress on standard error: a bar on a terminal, an occasional line elsewhere."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

_SECONDS_BETWEEN_LINES = 15.0


class Progress:
    def __init__(self, display: bars.Progress, total: int, done: int) -> None:
        self._display = display
        self._task = display.add_task("", total=total, completed=done)
        self._began = self._last_line = time.monotonic()
        self._total, self._done_before, self.done = total, done, done

    def working_on(self, text: str) -> None:
        self._display.update(self._task, description=text)
        now = time.monotonic()
        if self._display.disable and now - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = now
            line = f"{self.done:,} of {self._total:,} done"
            if (done_now := self.done - self._done_before) and self._shows_estimate:
                line += f", about {(now - self._began) / done_now * (self._total - self.done):.0f} s left"
            self._display.console.print(f"{line}: {text}", markup=False, highlight=False, soft_wrap=True)

    def advance(self, steps: int = 1) -> None:
        self.done += steps
        self._display.advance(self._task, steps)

    @property
    def _shows_estimate(self) -> bool:
        return any(isinstance(column, bars.TimeRemainingColumn) for column in self._display.columns)


@contextmanager
def progress(total: int, *, done: int = 0, even_steps: bool = False) -> Iterator[Progress]:
    """The time remaining is shown only for `even_steps`, where it can be estimated."""
    console = Console(stderr=True)
    clock = bars.TimeRemainingColumn() if even_steps else bars.TimeElapsedColumn()
    text = bars.TextColumn("{task.description}", markup=False)
    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), clock, text)
    # Redrawing seldom keeps the display from competing with what is being timed.
    with bars.Progress(
        *columns, console=console, transient=True, refresh_per_second=1, disable=not console.is_terminal
    ) as display:
        yield Progress(display, total, done)
