"""Declares a user's pair, from what --port and --against name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import native
from harness.catalogue import select_pairs
from harness.catalogue.data.dataset import DataSource
from harness.catalogue.pair import Case, Check, Evidence, Pair, Reference, Settings
from harness.catalogue.policy import Claim, Policy
from harness.catalogue.quantities import Quantity
from harness.errors import UsageError
from harness.options.groups import Roles
from harness.porting.core.privacy import BETWEEN_SOURCES
from harness.porting.core.user_table import UserTable, user_table
from harness.porting.hazards import read_sources
from harness.porting.user_code.detector_fields import FIELDS, QUANTITIES
from harness.porting.user_code.mapping import Coding, Conventions
from harness.porting.user_code.python_code import PythonCode, PythonObject
from harness.porting.user_code.python_side import UserPort
from harness.porting.user_code.r_side import UserReference, user_reference
from harness.porting.user_code.variables import WHOLE_TABLE
from harness.tables import Table
from rbridge import RCode, RSession
from rbridge.outcome import Answer

# A word that is no function, package, argument's name or part of a list.
_R_VARIABLE = re.compile(r"(?<![\w.$@:])[\w.]+(?![\w.]|\s*(?:\(|::|=[^=]))")


@dataclass(frozen=True)
class UserPair:
    pair: Pair
    conventions: Conventions
    built_in: Pair | None  # the catalogue's pair that one of the two sides comes from
    r_is_built_in: bool
    r_script: Path | None
    code_text: str  # of both sides. What stands in it is no one's data
    settings: Settings  # that a built-in side cannot run without
    built_in_inputs: Sequence[DataSource]  # of a built-in side that takes no table

    def under(self, **policy: Any) -> "UserPair":
        """Return the pair with these parts of its policy replaced."""
        return replace(self, pair=replace(self.pair, policy=replace(self.pair.policy, **policy)))

    def called(self, name: str) -> "UserPair":
        return replace(self, pair=replace(self.pair, name=name))

    @property
    def calls(self) -> tuple[PythonCode | None, RCode | None]:
        """Each side's call, or None for a bare name."""
        port, reference = self.pair.port, self.pair.reference
        assert isinstance(port, UserPort)
        r = reference.code if isinstance(reference, UserReference) else None
        return port.code, r if r and r.is_call else None

    def named_columns(self, names: Sequence[str]) -> list[str] | None:
        """Those of a table's columns that the two calls name. None if a side needs the matrix of measurements."""
        python, r = self.calls
        if python is None or r is None:
            return None
        words = python.variables | set(_R_VARIABLE.findall(r.text))
        if "x" in words and "x" not in names:
            return None
        return [] if WHOLE_TABLE in words else [name for name in names if name in words]


def declare(port: Any, against: str, conventions: Conventions, msd_source: Path | None = None) -> UserPair:
    """Declare a pair. `port` is "FILE.py:NAME", "MODULE:NAME", either as a call, a method of ours, or a function."""
    r_is_built_in = ":" not in against and "(" not in against
    built_in_r = (
        _built_in(against, "--against", "FILE.R:FUNCTION, PACKAGE::FUNCTION", msd_source)
        if r_is_built_in
        else None
    )
    port_is_built_in = isinstance(port, str) and ":" not in port
    built_in_port = _built_in(port, "--port", "FILE.py:FUNCTION") if port_is_built_in else None
    built_in = built_in_r or built_in_port
    reference: Reference
    if built_in_r:
        reference = _with_arguments(built_in_r, conventions.against)
        script = msd_source if built_in_r.name == "msd/original" else None
    else:
        reference = user_reference(
            RCode.parse(against), conventions.against, needs_flags=_is_detector(built_in_port)
        )
        script = reference.code.file
    user_port = _user_port(port, built_in_port, built_in_r, conventions.port)
    if isinstance(reference, UserReference) and reference.code.is_call and not isinstance(port, str):
        user_port = replace(user_port, r_words=tuple(_R_VARIABLE.findall(reference.code.text)))
    settings, built_in_inputs = _built_in_inputs(built_in, conventions)
    quantities = _quantities(built_in_r, by_signs_alone=port_is_built_in)
    pair = Pair(
        name="own",
        title=user_port.named.title,
        family="Your code",
        port=user_port,
        reference=reference,
        quantities=quantities,
        cases=(),
        seeded=built_in_r.seeded if built_in_r else True,
        takes_signs=True,
        takes_weights=built_in_r.takes_weights if built_in_r else True,
        checks=tuple(_lent(check, built_in_r, reference) for check in built_in_r.checks)
        if built_in_r
        else (),
        policy=Policy(
            Claim.MAIN_FIELD if built_in_r else Claim.WHOLE_OUTCOME,
            conventions.rules,
            main_field=_main_field(built_in_r),
            first_fields=() if built_in_r else FIELDS,
        ),
    )
    named = user_port.named
    text, file = (named.source_text, None) if isinstance(named, PythonObject) else (named.text, named.file)
    return UserPair(
        pair,
        conventions,
        built_in,
        r_is_built_in,
        r_script=script,
        code_text=BETWEEN_SOURCES.join(
            [text, *_code_in(file), against, *_code_in(script), repr(conventions)]
        ),
        settings=settings,
        built_in_inputs=built_in_inputs,
    )


def table_for(pairs: Sequence[UserPair], table: Table, roles: Roles, *, redact: bool) -> UserTable:
    """Take as much of the table as these pairs use."""
    each = [user.named_columns(table.names) for user in pairs]
    named = None if None in each else list(dict.fromkeys(name for names in each for name in names or ()))
    return user_table(table, roles, redact=redact, whole=any(any(user.calls) for user in pairs), named=named)


def _built_in(name: str, option: str, other_forms: str, msd_source: Path | None = None) -> Pair:
    try:
        return select_pairs([name], msd_source)[0]
    except UsageError as error:
        raise UsageError(f"{option} takes {other_forms} or a built-in method.", str(error)) from None


def _is_detector(pair: Pair | None) -> bool:
    return pair is not None and any(quantity.name == "outliers" for quantity in pair.quantities)


def _main_field(reference: Pair | None) -> str:
    return "outliers" if reference is None or _is_detector(reference) else reference.quantities[-1].name


def _quantities(reference: Pair | None, *, by_signs_alone: bool) -> tuple[Quantity, ...]:
    """A detector's fields in their order, then whatever else a built-in reference declares."""
    declared = {quantity.name: quantity for quantity in (reference.quantities if reference else ())}
    usual = [q for q in QUANTITIES if not (by_signs_alone and q.name == "eigenvectors")]
    if reference is not None and not reference.takes_tables:
        usual = []
    found = [declared.get(q.name, q) for q in usual]
    found += [quantity for name, quantity in declared.items() if not usual or name not in FIELDS]
    return tuple(replace(quantity, may_be_undefined=True) for quantity in found)


def _lent(check: Check, built_in: Pair, reference: Reference) -> Check:
    """Fit a check of one of our pairs to a user's port, which always has a seed among its settings."""

    def answer(evidence: Evidence) -> Answer:
        settings = {
            name: value for name, value in evidence.settings.items() if built_in.seeded or name != "seed"
        }
        return check.answer(replace(evidence, settings={**settings, **reference.identity}))

    return Check(check.name, answer)


def _quick_cases(pair: Pair) -> list[Case]:
    return [case for case in pair.cases if case.source.kind == "synthetic" and not case.full_only]


def _built_in_inputs(built_in: Pair | None, conventions: Conventions) -> tuple[Settings, list[DataSource]]:
    """The settings of its first case, and the quick cases that share them."""
    if built_in is None or built_in.takes_tables:
        return {}, []
    cases = _quick_cases(built_in)
    chosen = {name: value for name, value in cases[0].settings.items() if name != "seed"}
    sources = (case.source for case in cases if {**case.settings, "seed": 0} == {**chosen, "seed": 0})
    changed = {name: value for name, value in conventions.against.arguments.items() if name in chosen}
    return chosen | changed, list(dict.fromkeys(sources))


def _with_arguments(built_in: Pair, coding: Coding) -> Reference:
    if coding != Coding(arguments=coding.arguments, ignore=coding.ignore):
        raise UsageError("A built-in reference needs no mapping.", "Leave only `arguments` in [against].")
    known = {name for case in built_in.cases for name in case.settings} - {"seed"}
    if unknown := sorted(coding.arguments.keys() - known):
        raise UsageError(
            f"{built_in.name} has no argument {unknown[0]!r}.",
            f"Choose from: {', '.join(sorted(known)) or 'none'}.",
        )
    reference = built_in.reference
    inputs = {**reference.inputs, **coding.arguments}
    return replace(reference, inputs=inputs, identity=coding.arguments, takes_seed=built_in.seeded)


def _user_port(port: Any, built_in_port: Pair | None, built_in_r: Pair | None, coding: Coding) -> UserPort:
    options: Settings = {}
    offered: set[str] = set()
    if built_in_port is not None:
        # "msd" is our default; "msd/RMSD" the variant that copies that reference.
        chosen = built_in_port.port if "/" in port else built_in_port.default or built_in_port.port
        name, options = chosen.function.__name__, chosen.options
        port = f"{'native' if name in native.__all__ else chosen.function.__module__}:{name}"
        if not built_in_port.takes_tables:
            first = _quick_cases(built_in_port)[0]
            offered = {*first.settings, *first.source.load(RSession(disabled=True)).others}
    named = PythonCode.parse(port) if isinstance(port, str) else PythonObject.of(port)
    user_port = UserPort(
        named.target,
        options,
        named=named,
        coding=coding,
        offered=frozenset(offered),
        needs_flags=_is_detector(built_in_r),
    )
    if built_in_r is None or coding.fields or coding.describes_flags:
        return user_port
    return replace(
        user_port,
        read=(built_in_port or built_in_r).port.read,
        reads="anything" if built_in_port else "native",
    )


def _code_in(file: Path | None) -> list[str]:
    """Read a file, and the helpers that it sources or imports. One that defines no function may be data."""
    texts = read_sources([file] if file else [])
    return [*texts[:1], *(text for text in texts[1:] if re.search(r"\bfunction *\(|\bdef \w", text))]
