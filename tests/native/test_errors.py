"""Errors say what to do and where, and keep the data to themselves. test_contract.py covers the detectors."""

import ast
import pickle
from pathlib import Path

import numpy as np
import pytest

import native
from native import errors

FIRMS = [f"firm{i}" for i in range(60)]


def test_every_error_is_given_a_remedy():
    lacking = [
        f"{path.name}:{node.lineno}"
        for path in Path(native.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call)
        and isinstance(getattr(errors, ast.unparse(node.func).removeprefix("native."), None), type)
        and len(node.args) + sum(keyword.arg == "remedy" for keyword in node.keywords) < 2
    ]
    assert not lacking


def table(value, rows=7):
    x = np.random.default_rng(0).uniform(1, 2, (60, 4))
    x[rows, 1] = value
    return native.labelled(x, ["sales", "wages", "staff", "stock"], FIRMS)


def variable(value, rows=7):
    return native.labelled(np.asarray(table(value, rows))[:, 1], ["wages"], FIRMS)


@pytest.mark.parametrize(
    ("call", "column", "row"),
    [
        (lambda: native.mad(table(7.654e200)), 1, 7),
        (lambda: native.qn(table(np.nan), axis=None), 1, 7),
        (lambda: native.fqn(table(np.nan, slice(None)), omit_missing=True), 1, None),
        (lambda: native.boxplot(variable(np.inf)), 0, 7),
        (lambda: native.grubbs(variable(7.654, slice(None))), 0, None),
        (lambda: native.box_cox(variable(-7.654)), None, 7),
        (lambda: native.bacon(table(1), weights=variable(-7.654)), None, 7),
        (lambda: native.mcd(table(7.654e145)), 1, 7),
        (lambda: native.nnve(table(7.654e120)), None, 7),
        (lambda: native.confusion(variable(7.654, slice(None)), np.ones(60)), None, 0),
        (lambda: native.roc(variable(np.nan), np.arange(60) < 5), None, 7),
        (lambda: native.skew_t_density(table(np.nan), np.eye(4)), 1, 7),
        (lambda: native.msd(pickle.loads(pickle.dumps(table(np.inf)))), 1, 7),
        (lambda: native.msd([["Smith 7.654", 1]]), None, None),
    ],
)
def test_an_error_has_its_place_and_no_value(call, column, row):
    with pytest.raises(native.InputError) as caught:
        call()
    error = caught.value
    assert (error.column, error.row) == (column, row)
    assert (column is None or "column 'wages'" in error.cause) and (
        row is None or f"row firm{row}" in error.cause
    )
    assert "654" not in str(error) and error.__context__ is None


@pytest.mark.parametrize("rows", [slice(45), slice(None)], ids=["note", "error"])
def test_an_exact_relation_is_named_without_its_constant(rows):
    x = table(1)
    x[rows, 1] = 7654 - x[rows, 0]
    try:
        (said,) = native.mcd(x).notes
    except native.SingularError as error:
        said = str(error)
    assert "× column 'sales' + 0.707107 × column 'wages' = constant" in said


def test_every_public_name_loads():
    lazy = {name for names in native._HOMES.values() for name in names}
    assert lazy <= set(native.__all__) <= set(dir(native))
    assert all(getattr(native, name).__name__ == name for name in native.__all__)
    assert not hasattr(native, "msd2")
