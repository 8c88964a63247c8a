"""Declares a user's pair, from what --port and --against name."""

import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import asdict

from harness.catalogue import select_pairs
from harness.catalogue.pair import Pair, Reference
from harness.catalogue.quantities import FLAGS, Quantity, absolute, distances, moments, relative
from harness.data.dataset import Dataset
from harness.errors import UsageError
from harness.own.mapping import FIELDS, Coding, Conventions
from harness.own.python_side import OwnPort, load
from harness.ports import Port
from rbridge.outcome import Answer

_QUANTITIES = (
    absolute("initial_weights", per_row=True),
    *moments("initial_"),
    absolute("eigenvectors"),
    *moments("raw_"),
    absolute("weights", per_row=True),
    *moments(),
    distances(),
    relative("cutoff"),
    FLAGS,
)


@dataclass(frozen=True)
class OwnPair:
    pair: Pair
    conventions: Conventions
    built_in: Pair | None  # the catalogue's pair that one of the two sides comes from
    r_is_built_in: bool
    python_source: str  # the lines that load the port as `port`, for a script that reproduces a case
    r_source: str


def declare(port: Any, against: str, conventions: Conventions, msd_source: Path | None = None) -> OwnPair:
    """`port` is "FILE.py:NAME", "MODULE:NAME", one of our methods, or a function or estimator itself."""
    r_is_built_in = ":" not in against
    theirs = _built_in(against, "--against", "FILE.R:FUNCTION", msd_source) if r_is_built_in else None
    ours = (
        _built_in(port, "--port", "FILE.py:FUNCTION") if isinstance(port, str) and ":" not in port else None
    )
    reference = (
        _with_arguments(theirs, conventions.against)
        if theirs
        else _own_reference(against, conventions.against)
    )
    title, own_port, python_source = _own_port(port, ours, conventions.port)
    pair = Pair(
        name="own",
        title=title,
        family="Your code",
        port=own_port,
        reference=reference,
        quantities=tuple(_quantities(conventions, by_signs_alone=ours is not None)),
        cases=(),
        seeded=theirs.seeded if theirs else True,
        takes_signs=True,
        takes_weights=theirs.takes_weights if theirs else True,
    )
    script = reference.inputs.get("file", msd_source if against.casefold() == "msd/original" else None)
    r_source = "" if script is None else f"source({_r_text(str(script))}, chdir = TRUE)"
    return OwnPair(pair, conventions, theirs or ours, r_is_built_in, python_source, r_source)


def _built_in(name: str, option: str, own_form: str, msd_source: Path | None = None) -> Pair:
    try:
        return select_pairs([name], msd_source, for_table=True)[0]
    except (UsageError, IndexError) as error:
        raise UsageError(f"{option} takes {own_form} or a built-in method. {error}") from None


def _quantities(conventions: Conventions, *, by_signs_alone: bool) -> Iterator[Quantity]:
    for quantity in _QUANTITIES:
        if quantity.name in conventions.tolerances:
            tolerance = conventions.tolerances[quantity.name]
            yield replace(quantity, tolerance=tolerance, reason=f"{tolerance:g}, set in the mapping file.")
        elif not (by_signs_alone and quantity.name == "eigenvectors"):
            yield quantity


def _with_arguments(built_in: Pair, coding: Coding) -> Reference:
    if coding != Coding(arguments=coding.arguments):
        raise UsageError("A built-in reference needs no mapping. Leave only `arguments` in [against].")
    known = {name for case in built_in.cases for name in case.settings} - {"seed"}
    if unknown := sorted(coding.arguments.keys() - known):
        raise UsageError(
            f"{built_in.name} has no argument {unknown[0]!r}. Choose from: {', '.join(sorted(known))}."
        )
    reference = built_in.reference
    return replace(
        reference,
        inputs={**reference.inputs, **coding.arguments},
        identity=coding.arguments,
        takes_seed=built_in.seeded,
    )


def _own_reference(against: str, coding: Coding) -> Reference:
    source, _, name = against.rpartition(":")
    script = _existing(source, "--against")
    inputs = {"file": str(script.resolve()), "name": name, "as_frame": coding.input == "data frame"}
    inputs |= {"fields": FIELDS, "paths": tuple(coding.paths.values())}
    inputs |= {f"argument.{key}": value for key, value in coding.arguments.items()}
    # Line ends differ between checkouts of one script.
    digest = sha256(b"\n".join(script.read_bytes().splitlines())).hexdigest()
    return Reference(
        name=f"{script.name}:{name}",
        adapter="own:own_function",
        note=f"The script's SHA-256 begins {digest[:16]}.",
        inputs=inputs,
        identity={"script": digest, "coding": asdict(coding)},
        decode=partial(_decode_r, coding),
    )


def _decode_r(coding: Coding, answer: Answer, data: Dataset) -> Answer:
    return coding.decode({name: np.atleast_1d(values) for name, values in answer.items()}, data)


def _own_port(port: Any, built_in: Pair | None, coding: Coding) -> tuple[str, Port, str]:
    if built_in is not None:
        # "msd" is our default; "msd/RMSD" the variant that copies that reference.
        chosen = built_in.port if "/" in port else built_in.default or built_in.port
        port, options = f"native:{chosen.function.__name__}", chosen.options
    elif not isinstance(port, str):
        title = getattr(port, "__name__", type(port).__name__)
        return title, OwnPort(partial(pickle.loads, _by_value(port)), coding=coding), ""
    else:
        options = {}
    source, _, name = port.rpartition(":")
    if source.endswith(".py"):
        script = _existing(source, "--port").resolve()
        lines = (
            f"sys.path.insert(0, {str(script.parent)!r})\nport = runpy.run_path({str(script)!r})[{name!r}]"
        )
        return f"{script.name}:{name}", OwnPort(partial(load, source, name), options, coding=coding), lines
    lines = f"port = getattr(importlib.import_module({source!r}), {name!r})"
    return f"{source}.{name}", OwnPort(partial(load, source, name), options, coding=coding), lines


def _by_value(target: Any) -> bytes:
    """A function in a test module or a notebook cannot be imported by the worker, so its code travels."""
    import cloudpickle

    module = sys.modules.get(getattr(target, "__module__", ""))
    with ExitStack() as stack:
        if module is not None and module.__name__.rpartition(".")[2].startswith(("test", "conftest")):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        pickled: bytes = cloudpickle.dumps(target)
    return pickled


def _existing(source: str, option: str) -> Path:
    if not Path(source).is_file():
        raise UsageError(f"{option} names the file {source}, which does not exist.")
    return Path(source)


def _r_text(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
