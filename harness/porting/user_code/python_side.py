"""Calls a user's function or scikit-learn estimator, unedited. Runs in a worker process."""

import inspect
import random
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

import native
from harness.catalogue.data.dataset import Dataset
from harness.catalogue.port import Port, PortOutcome, Prepared
from harness.porting.user_code.annotations import for_arrow, hints_of
from harness.porting.user_code.changes import changed_inputs, with_globals
from harness.porting.user_code.detector_fields import FIELDS, read_result
from harness.porting.user_code.endings import failure_of, result_value
from harness.porting.user_code.mapping import Coding
from harness.porting.user_code.python_code import (
    PythonCode,
    PythonObject,
    UncallableError,
    require_signature,
)
from harness.porting.user_code.variables import WHOLE_TABLE, variables
from harness.porting.values.renaming import field_names
from rbridge import Outcome, Status
from rbridge.conversion import collected
from rbridge.outcome import Effects, from_answer
from rbridge.watching import redirected

# A covariance estimator flags nothing itself. It is cut where covMcd cuts.
_ESTIMATOR_LEVEL = 0.975
_ESTIMATOR_FIELDS = {
    "raw_location": "raw_location_",
    "raw_scatter": "raw_covariance_",
    "location": "location_",
    "scatter": "covariance_",
}


@dataclass(frozen=True, kw_only=True)
class UserPort(Port):
    """`function` takes no arguments, and returns the user's function or estimator."""

    is_ours = False

    named: PythonCode | PythonObject
    coding: Coding = field(default_factory=Coding)
    needs_flags: bool = False
    reads: Literal["nothing", "native", "anything"] = (
        "nothing"  # the results that `read` turns into a reference's numbers
    )
    offered: frozenset[str] = frozenset()  # what it is given even if its signature does not say so
    r_words: tuple[str, ...] | None = None  # those of R's call, for a function itself, which can have no call
    wanted: frozenset[str] = frozenset()  # the properties to read, if the result is an object
    changed_by_r: tuple[str, ...] = ()  # globals
    working: Path = field(default_factory=Path.cwd)  # the real folder that it starts in

    @property
    def code(self) -> PythonCode | None:
        """The call, unless the port is a bare name."""
        return self.named if isinstance(self.named, PythonCode) and self.named.is_call else None

    def expecting(self, r: Outcome) -> Self:
        wanted = field_names(r.value, self.coding.fields) | {*FIELDS, *r.answer}
        return replace(self, wanted=wanted, changed_by_r=tuple(r.effects.globals) if r.effects else ())

    def around(self, run: Callable[[], Outcome]) -> Outcome:
        return self.named.run_apart(run, self.working)

    def prepare(self, data: Dataset, settings: Mapping[str, Any]) -> Prepared:
        arguments = {
            name: redirected(value) for name, value in {**self.options, **self.coding.arguments}.items()
        }
        seed = settings.get("seed", 0) % 2**32
        if self.code:
            prepared = self._call(data, settings, arguments)
        elif names := self._like_r(data):
            given = variables(data, settings, self.coding, in_call=True, wanted=names.__contains__)
            function = self.function()
            call = partial(function, *_as_annotated(function, [given[name] for name in names]), **arguments)
            spelt = [*names, *(f"{name}={value!r}" for name, value in arguments.items())]
            prepared = Prepared(call, f"{self.named.title}({', '.join(spelt)})", given, call.func)
        else:
            prepared = self._bare_name(data, settings, arguments)
        lazy_call = prepared.call
        prepared = replace(prepared, call=lambda: collected(lazy_call()))
        # Code without a seed argument draws from these.
        random.seed(seed)
        np.random.seed(seed)
        if isinstance(self.named, PythonCode):
            return with_globals(prepared, vars(self.named.module), {}, self.changed_by_r)
        return with_globals(prepared, getattr(prepared.function, "__globals__", {}), {}, self.changed_by_r)

    def _like_r(self, data: Dataset) -> list[str]:
        """Choose variables for the required arguments: by their names, or else as in R's call, in order."""
        if self.r_words is None or data.frame is None or hasattr(self.function(), "fit"):
            return []
        try:
            parameters = inspect.signature(self.function()).parameters.values()
        except (TypeError, ValueError):
            return []
        positional = (p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD))
        required = [
            p.name for p in positional if p.default is p.empty and p.name not in self.coding.arguments
        ]
        table = {WHOLE_TABLE, *map(str, data.frame.columns)}
        if table & set(required) and set(required) <= {*table, *data.arrays, "seed"}:
            return required
        in_r = [word for word in dict.fromkeys(self.r_words) if word in table]
        return in_r if len(in_r) == len(required) and "x" not in required else []

    def _call(self, data: Dataset, settings: Mapping[str, Any], arguments: Mapping[str, Any]) -> Prepared:
        assert self.code is not None
        given = variables(data, settings, self.coding, in_call=True, wanted=self.code.variables.__contains__)
        compiled, scope, text = self.code.as_call(given, arguments)
        return Prepared(partial(eval, compiled, scope), text, given)

    def _bare_name(
        self, data: Dataset, settings: Mapping[str, Any], arguments: Mapping[str, Any]
    ) -> Prepared:
        target = self.function()
        if not (callable(target) or hasattr(target, "fit")):
            raise UncallableError(f"{self.named.title} is no function or estimator.")
        accepted = {"x", *self.offered}
        with suppress(TypeError, ValueError):
            accepted |= (
                set() if hasattr(target, "fit") else set(list(inspect.signature(target).parameters)[1:])
            )
        given = variables(
            data, settings, self.coding, in_call=False, wanted=(accepted - set(arguments)).__contains__
        )
        x = data.labelled if _is_native(target) and self.coding.input == "matrix" else given["x"]
        if hasattr(target, "fit"):
            estimator = _fresh_estimator(target, settings.get("seed", 0) % 2**32, arguments)
            return replace(Prepared.of(_fit_estimator, x, estimator=estimator), given=given)
        keywords = {name: value for name, value in given.items() if name != "x"} | dict(arguments)
        require_signature(target, 1, list(keywords))
        prepared, hints = Prepared.of(target, x, **keywords), hints_of(target)
        keywords = {name: for_arrow(value, hints.get(name)) for name, value in keywords.items()}
        return replace(prepared, call=partial(target, *_as_annotated(target, [x]), **keywords), given=given)

    def conclude(self, result: Any, prepared: Prepared, data: Dataset) -> PortOutcome:
        fresh = variables(
            data,
            {},
            self.coding,
            in_call=bool(self.code or self._like_r(data)),
            wanted=prepared.given.__contains__,
        )
        changed = changed_inputs(fresh, prepared.given)
        outcome = PortOutcome(
            status=Status.ANSWERED,
            warnings=result.notes if isinstance(result, native.Scores) else (),
            versions=self.named.versions(),
            changed=tuple(changed),
            effects=Effects(arguments=changed, globals=prepared.changed_globals()),
        )
        if self.reads == "anything" or (self.reads == "native" and _is_native(type(result))):
            with suppress(AttributeError):  # it is another method's result
                numbers = {name: array for name, array in self.read(result).items() if name in self.wanted}
                return replace(outcome, value=from_answer(numbers))
        outcome = replace(outcome, value=result_value(result, self.wanted))
        return read_result(outcome, self.coding, data, needs_flags=self.needs_flags)

    def failure(self, error: BaseException) -> PortOutcome:
        return failure_of(error)


def _as_annotated(function: Any, positional: list[Any]) -> list[Any]:
    hints = iter(hints_of(function).values())
    return [for_arrow(thing, next(hints, None)) for thing in positional]


def _is_native(thing: Any) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("native.")


def _fresh_estimator(target: Any, seed: int, arguments: Mapping[str, Any]) -> Any:
    from sklearn.base import clone

    estimator = target() if inspect.isclass(target) else clone(target)
    seeds = {name: seed for name in estimator.get_params() if name.rpartition("__")[2] == "random_state"}
    return estimator.set_params(**seeds | dict(arguments))


def _fit_estimator(x: Any, estimator: Any) -> dict[str, Any]:
    from native.numerics.mahalanobis import chi2_quantile  # which loads numba

    flags = estimator.fit_predict(x) == -1 if hasattr(estimator, "fit_predict") else None
    if flags is None:
        estimator.fit(x)
    # Only what the fit has made: a parameter such as `weights` is no result.
    result = {name: value for name, value in vars(estimator).items() if name.endswith("_") and name[0] != "_"}
    result |= {name: result[fitted] for name, fitted in _ESTIMATOR_FIELDS.items() if fitted in result}
    if hasattr(estimator, "mahalanobis"):
        result["squared_distances"] = estimator.mahalanobis(x)
        if flags is None:
            result["cutoff"] = chi2_quantile(_ESTIMATOR_LEVEL, x.shape[1])
            flags = result["squared_distances"] >= result["cutoff"]
    return result if flags is None else result | {"outliers": flags}
