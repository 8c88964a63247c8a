"""A saved call as the subject of a search. R runs each input, and the port replays it like a saved call."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from harness.porting.captures.calls import Replayed, Replayer
from harness.porting.captures.columns import CallData
from harness.porting.captures.reproducing import LOCAL_FUNCTION
from harness.porting.core.judge import judge
from harness.porting.search.attempts import Attempt
from harness.porting.search.inputs import Input, RowWeights, Setting
from harness.porting.user_code.reproduction import r_text
from harness.porting.verdicts import Verdict
from rbridge import Outcome, RCode, RSession, Status
from rbridge.capture import Argument, Call, Capture, Ending, Variable
from rbridge.capture.records import Key
from rbridge.conversion import from_python
from rbridge.outcome import Effects
from rbridge.values import Opaque, Value, Vector, named_list, vector

_GLOBALS = "saved_globals."


@dataclass(frozen=True)
class _Extended(Capture):
    """A capture with further values, whose keys are negative."""

    further: list[Value] = field(default_factory=list)

    def value(self, key: Key) -> Value:
        return self.further[-key - 1] if key < 0 else super().value(key)

    def key_for(self, value: Value) -> Key:
        self.further.append(value)
        return -len(self.further)


@dataclass(frozen=True)
class VariedCall:
    saved: Replayed
    session: RSession

    @property
    def bar(self) -> str:
        return self.saved.replayer.worker.outside or self.session.outside

    @cached_property
    def given(self) -> dict[str, Argument]:
        """The arguments that the call sets, by the names of the variables that will hold them."""
        given = (argument for argument in self.saved.call.arguments if not argument.is_default)
        return {f"dots.{place}" if one.in_dots else one.name: one for place, one in enumerate(given, 1)}

    @cached_property
    def data(self) -> CallData:
        return CallData.of(self._values)

    @property
    def script(self) -> Path | None:
        run = self.saved.replayer.capture.run
        return None if run.package else Path(run.folder, run.script)

    @property
    def single_texts(self) -> list[str]:
        """The texts that it is given one by one, such as a folder's name."""
        values = (*self._values.values(), *self._globals.values())
        return [v.data[0] for v in values if isinstance(v, Vector) and v.kind == "character" and len(v) == 1]

    def call_text(self, added: Mapping[str, object]) -> str:
        """Write R's call. An argument is a variable, unless the function reads it as code."""
        parts = []
        for variable, argument in self.given.items():
            value = self._values.get(variable)
            code = value.text if isinstance(value, Opaque) and value.text else _quoted(variable)
            parts.append(f"{_quoted(argument.name)} = {code}" if argument.name else code)
        parts += [f"{_quoted(name)} = {_quoted(name)}" for name in added]
        return f"{self._function}({', '.join(parts)})"

    def attempt(self, given: Input, *, is_kept: bool) -> Attempt[Replayed] | None:
        added = {name: _as_r(setting, given) for name, setting in given.arguments.items()}
        changed = self.data.under(given)
        r = self.in_r(changed, added)
        if r.status in (Status.UNAVAILABLE, Status.UNCALLABLE, Status.UNREADABLE):
            return None
        replayer, call = self._as_saved(changed, added, r)
        replayed = replayer.replay(call, self.saved.habit)
        judgement, python = replayed.judgement, replayed.python
        if (
            judgement.verdict is Verdict.DIFFERS
            and python
            and python.status is Status.ANSWERED
            and r.answered
        ):
            inputs, of_r = replayed.inputs(), replayer.r_outcome(call)  # a replayed call keeps no values
            judgement = replace(
                judgement, sides=judge(replayer.run(inputs, of_r), of_r, replayer.policy).sides
            )
        ending = (python.status, python.message) if python else (Status.UNAVAILABLE, "")
        return Attempt(replayed, judgement, r, *ending)

    def in_r(
        self, changed: Mapping[str, Value], added: Mapping[str, Value], *, counts_branches: bool = False
    ) -> Outcome:
        """Run R's function with the call's saved globals, and its place in the random stream."""
        code = self.call_text(added)
        if code.startswith("eval(find_function("):
            code = f"{LOCAL_FUNCTION}\n{code}"
        variables = {name: value for name, value in self._values.items() if not isinstance(value, Opaque)}
        r = self.session.call(
            RCode(f"{{ base::list2env({_GLOBALS}, base::globalenv()); {code} }}", self.script),
            {**variables, **changed, **added, _GLOBALS: named_list(self._globals)},
            seed=1,
            counts_branches=counts_branches,
        )
        if r.effects is None:
            return r
        assigned = {
            k: v for k, v in r.effects.globals.items() if k not in self._globals or v != self._globals[k]
        }
        return replace(r, effects=replace(r.effects, globals=assigned))

    @cached_property
    def _values(self) -> dict[str, Value]:
        value = self.saved.replayer.capture.value
        return {
            name: value(argument.key) for name, argument in self.given.items() if argument.key is not None
        }

    @cached_property
    def _globals(self) -> dict[str, Value]:
        call, value = self.saved.call, self.saved.replayer.capture.value
        found = {one.name: value(one.key) for one in call.globals if one.key is not None and not one.unsaved}
        found = {name: value for name, value in found.items() if not isinstance(value, Opaque)}  # formulas
        return found if call.random_state is None else found | {".Random.seed": value(call.random_state)}

    @cached_property
    def _function(self) -> str:
        name, package = self.saved.call.function, self.saved.replayer.capture.run.package
        outer, _, inner = name.rpartition("/")
        if package:
            return f"{package.name}:::{_quoted(name)}"
        if outer and not name.endswith("%"):
            return f"eval(find_function(body({_quoted(outer.partition('/')[0])}), {r_text(inner)}))"
        if "::" in name:
            return re.sub(r"::+(.*)", lambda found: f":::{_quoted(found[1])}", name)
        return "$".join(map(_quoted, name.split("$")))

    def _as_saved(
        self, changed: Mapping[str, Value], added: Mapping[str, Value], r: Outcome
    ) -> tuple[Replayer, Call]:
        """Make the call that a capture would hold, had the script made it."""
        replayer, call, effects = self.saved.replayer, self.saved.call, r.effects or Effects()
        capture = _Extended(**{part.name: getattr(replayer.capture, part.name) for part in fields(Capture)})

        def variables(values: Mapping[str, Value]) -> tuple[Variable, ...]:
            return tuple(Variable(name=name, key=capture.key_for(value)) for name, value in values.items())

        arguments = [
            replace(argument, key=capture.key_for(changed[name])) if name in changed else argument
            for name, argument in self.given.items()
        ]
        arguments += [Argument(name=one.name, key=one.key, expression=one.name) for one in variables(added)]
        arguments += [
            argument for argument in call.arguments if argument.is_default and argument.name not in added
        ]
        files = {
            name: None if data is None else vector("raw", np.frombuffer(data, np.uint8))
            for name, data in effects.files.items()
        }
        made = replace(
            call,
            arguments=tuple(arguments),
            ending=Ending.RETURNED if r.answered else Ending.ERROR,
            result=capture.key_for(r.value),
            error=r.message,
            repeats=0,
            changed_arguments=variables(effects.arguments),
            changed_globals=variables(effects.globals),
            files=variables(files),
        )
        return replace(replayer, capture=capture, binder=replayer.binder.reading(capture)), made


def _quoted(name: str) -> str:
    return "`{}`".format(name.replace("\\", "\\\\").replace("`", "\\`"))


def _as_r(setting: Setting, given: Input) -> Value:
    if isinstance(setting, RowWeights):
        return vector("double", given.weights)
    return from_python(setting) if isinstance(setting, bool | str) else vector("double", setting)
