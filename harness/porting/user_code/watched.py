"""Watches one call on each side, statement by statement, to find the lines whose values the other side never has."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.catalogue.rules import Rules
from harness.porting.diagnosis.edits.applying import Change
from harness.porting.diagnosis.results import LIKELY_LINE, Finding, Line
from harness.porting.locating import WrongOutput, locate
from harness.porting.locating.leads import strays
from harness.porting.user_code.reproduction import r_literal, r_loading, r_text
from native.numerics.arrays import Integers
from rbridge import CallFacts, Limits, RCode
from rbridge.scratch import Scratch
from rbridge.sources import folder_of
from rbridge.values import Value
from rbridge.whole.r_script import run_r_script
from rbridge.whole.steps import Place, Step

_COPY = "outlierbench-functions-"
# The watcher steps only into functions that `source` defines, and a script's main part must not run.
_KEEP_FUNCTIONS = """\
.keep_functions <- function(file, copy) {
  code <- parse(file, keep.source = TRUE, encoding = "UTF-8")
  kept <- character(length(readLines(file, warn = FALSE)))
  for (i in seq_along(code)) {
    words <- all.names(code[[i]])
    if (words[1] %in% c("<-", "=") && identical(words[3], "function")) {
      text <- as.character(attr(code, "srcref")[[i]])
      lines <- attr(code, "srcref")[[i]][[7]] + seq_along(text) - 1
      kept[lines] <- paste0(kept[lines], ifelse(nzchar(kept[lines]), "; ", ""), text)
    }
  }
  writeLines(kept, copy)
}"""


@dataclass(frozen=True)
class RCall:
    code: RCode
    facts: CallFacts
    text: str  # as it ran, after its `set.seed`
    variables: Mapping[str, Value]
    limits: Limits

    def steps(self, scratch: Path) -> Sequence[Step]:
        """Make the call in a new R, under watch. The last step is the call itself. None, if it fails."""
        home = folder_of(self.code.file)
        files = list(dict.fromkeys((home / name).resolve() for name in self.facts.sources))
        files += [self.code.file.resolve()] if self.code.file else []
        lines = [_KEEP_FUNCTIONS, ".start <- getwd()", *r_loading(self.code, self.facts), "setwd(.start)"]
        for number, file in enumerate(files):
            copy = r_text(f"{_COPY}{number}")
            lines += [f".keep_functions({r_text(file.as_posix())}, {copy})", f"source({copy})"]
        driver = scratch / "call" / "call.R"
        driver.parent.mkdir(exist_ok=True)
        # The values stand apart, since every word of a statement is compared with the port's.
        for number, (name, value) in enumerate(self.variables.items()):
            literal = driver.with_name(f"value-{number}")
            literal.write_text(r_literal(value), encoding="utf-8")
            lines.append(f"`{name}` <- base::dget({r_text(literal.as_posix())})")
        lines.append(re.sub(r"^(set\.seed\(\d+\)); |^", r"\1\n.result <- ", self.text, count=1))
        driver.write_text("\n".join(lines), encoding="utf-8")
        limits = replace(self.limits, folders=(*self.limits.folders, str(home)))
        run = run_r_script(driver, (), limits, watch=scratch)
        real = {f"{_COPY}{number}": file for number, file in enumerate(files)}
        places = (
            replace(step.place, file=real.get(step.place.file.name, step.place.file)) for step in run.steps
        )
        steps = [replace(step, place=place) for step, place in zip(run.steps, places, strict=True)]
        return steps if run.outcome.answered else ()


class WatchedCall:
    """One case of a pair. Its steps are kept in a private folder until it is closed."""

    def __init__(
        self,
        r_call: Callable[[Integers | None], RCall | None],
        python_steps: Callable[[Integers | None, Change], Sequence[Step]],
        rules: Rules,
    ) -> None:
        self._r_call, self._python_steps, self._rules = r_call, python_steps, rules
        self._scratch: Scratch | None = None
        self._r_steps: Sequence[Step] | None = None

    def close(self) -> None:
        if self._scratch:
            self._scratch.close()

    def _steps(self, rows: Integers | None, change: Change) -> tuple[Sequence[Step], Sequence[Step]]:
        """Watch both sides. R is spared where the port has no statements to choose between."""
        self._scratch = self._scratch or Scratch()
        python = self._python_steps(rows, replace(change, watch=self._scratch.path, seconds=None))
        if len({step.place for step in python}) < 3:  # the first is the function's head
            return (), ()
        if self._r_steps is None:
            call = self._r_call(rows)
            self._r_steps = call.steps(self._scratch.path) if call else ()
        return self._r_steps, python if self._r_steps else ()

    def strays(self, rows: Integers | None, change: Change) -> dict[Line, set[tuple[str, int]]]:
        r, python = self._steps(rows, change)
        return {
            _line(place): {
                (user.file.name, line) for user in users for line in range(user.line, user.last_line + 1)
            }
            for place, users in (strays(r, python, self._rules) if python else {}).items()
        }

    def likely_lines(self, rows: Integers | None, change: Change, fields: Sequence[str]) -> Iterator[Finding]:
        r, python = self._steps(rows, change)
        if not python:
            return
        names = [re.split(r"[.$]", name)[-1] if name != "result" else None for name in fields] or [None]
        wrong = [WrongOutput(r=r[-1].place, python=python[-1].place, column=name) for name in names]
        leads = locate(r, python, wrong, self._rules)
        if leads:
            first, line = leads[0], _line(leads[0].python)
            beside = _line(first.r).place if first.r and first.r.file != r[-1].place.file else ""
            if first.is_missing_step and beside:
                text = f"The step of {beside} seems to be missing before {line.place}."
            else:
                text = f"The port's values first depart from R's at {line.place}"
                text += f", beside {beside}." if beside else "."
            if others := [_line(lead.python).place for lead in leads[1:]]:
                text += f" Failing that, look at {'; '.join(others)}."
            yield Finding(LIKELY_LINE, text, lines=(line,))


def _line(place: Place) -> Line:
    lines = place.file.read_text("utf-8-sig", errors="replace").split("\n")
    return Line(place.file.name, place.line, "".join(lines[place.line - 1 : place.line]).strip())
