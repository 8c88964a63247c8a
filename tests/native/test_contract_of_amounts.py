"""What the methods for skewed amounts and selective editing promise, whatever they compute."""

import pickle
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import native
from native.compiler import threads


class Method(NamedTuple):
    function: object
    inputs: tuple  # the data first, then the other arrays by their keywords

    def __call__(self, arrays):
        first, *others = self.inputs
        return self.function(arrays[first], **{name: arrays[name] for name in others})


METHODS = {
    "robust_power": Method(native.robust_power, ("table",)),
    "yeo-johnson": Method(partial(native.robust_power, family="yeo-johnson"), ("table",)),
    "adjusted_boxplot": Method(native.adjusted_boxplot, ("vector",)),
    "skewed_boxplot": Method(partial(native.skewed_boxplot, rule="adjusted"), ("vector", "weights")),
    "hb": Method(native.hb, ("vector", "current")),
    "lognormal model": Method(native.contamination_model, ("table", "X")),
    "normal model": Method(partial(native.contamination_model, model="normal"), ("table", "X")),
    "influence": Method(native.influence, ("table", "predicted", "weights")),
}
EVERY = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def survey(n=200):
    """Whole numbers, so that every container holds them exactly. The first row is grossly wrong."""
    rng = np.random.default_rng(0)
    size = np.exp(rng.normal(10, 0.5, (n, 1)))
    true = size * np.exp(rng.normal(0, 0.2, (n, 3)))
    table = true * np.exp(rng.normal(0, 0.01, (n, 3)))
    table[0] *= [100, 30, 200]
    arrays = {"table": table, "vector": table[:, 0], "current": true[:, 1], "X": size, "predicted": true}
    return {name: values.round() for name, values in (arrays | {"weights": rng.uniform(1, 9, n)}).items()}


def as_pandas(values, **options):
    return pd.DataFrame(values, **options) if values.ndim == 2 else pd.Series(values, **options)


def read_only(values):
    values.setflags(write=False)
    return values


CONTAINERS = {
    "list": np.ndarray.tolist,
    "integers": lambda values: values.astype(np.int64),
    "Fortran order": np.asfortranarray,
    "strided": lambda values: np.repeat(values, 2, axis=0)[::2],
    "read-only": read_only,
    "masked": np.ma.masked_invalid,
    "labelled": native.labelled,
    "pandas": as_pandas,
    "nullable": partial(as_pandas, dtype="Int64"),
}


@EVERY
@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_result(method, container):
    result = method({name: container(values) for name, values in survey().items()})
    np.testing.assert_equal(vars(result), vars(method(survey())))


@EVERY
def test_the_input_is_untouched_and_the_result_is_its_own(method):
    arrays = survey()
    result = pickle.loads(pickle.dumps(original := method(arrays)))
    np.testing.assert_equal(arrays, survey())
    for values in arrays.values():
        values[:] = 1
    np.testing.assert_equal(vars(original), vars(result))
    assert not any(
        value.flags.writeable for value in vars(original).values() if isinstance(value, np.ndarray)
    )
    assert result.outliers[0]
    assert_array_equal(result.outliers, result.squared_distances > result.cutoff)


@EVERY
def test_an_empty_row_keeps_its_place_and_is_not_scored(method):
    arrays = survey()
    rest = method({name: np.delete(values, 5, axis=0) for name, values in arrays.items()})
    arrays["table"][5] = arrays["vector"][5] = arrays["predicted"][5] = np.nan
    result = method(arrays)
    assert np.flatnonzero(~result.scored).tolist() == [5]
    assert np.isnan(result.squared_distances[5]) and not result.outliers[5]
    assert_allclose(np.delete(result.squared_distances, 5), rest.squared_distances, rtol=1e-9)


@EVERY
@pytest.mark.parametrize("unit", [1e-30, 1e-5, 1e3, 1e30])
def test_neither_the_unit_nor_the_order_of_rows_matters(method, unit):
    arrays, order = survey(), np.random.default_rng(1).permutation(200)
    before = method(arrays)
    after = method(
        {name: values[order] * (1 if name == "weights" else unit) for name, values in arrays.items()}
    )
    assert_allclose(after.squared_distances, before.squared_distances[order], rtol=1e-6, atol=1e-12)
    assert_array_equal(after.outliers, before.outliers[order])


@EVERY
def test_the_thread_count_changes_no_bit(method):
    arrays = survey(threads.CELLS_FOR_THREADS // 3 + 77)
    with native.thread_limit(1):
        alone = method(arrays)
    with native.thread_limit(3):
        np.testing.assert_equal(vars(method(arrays)), vars(alone))


@EVERY
def test_an_infinite_value_is_named(method):
    arrays = survey()
    arrays["table"][7, 1] = arrays["vector"][7] = np.inf
    with pytest.raises(native.NonFiniteError, match="firm 107") as caught:
        method(
            {
                name: as_pandas(values, index=pd.RangeIndex(100, 300, name="firm"))
                for name, values in arrays.items()
            }
        )
    assert caught.value.row == 7 and caught.value.remedy


@EVERY
@pytest.mark.parametrize("data", [[], 3.0, ["a", "b"], np.ones((2, 2, 2)), [[np.nan]] * 9])
def test_unusable_data_give_a_typed_error(method, data):
    with pytest.raises(native.InputError) as caught:
        method(survey() | {"table": data, "vector": data})
    assert caught.value.cause and caught.value.remedy


@pytest.mark.parametrize(
    ("method", "name"), [(method, name) for method in METHODS.values() for name in method.inputs[1:]]
)
def test_arrays_for_other_rows_are_refused(method, name):
    frames = {key: as_pandas(values) for key, values in survey().items()}
    with pytest.raises(native.InputError, match="rows"):
        method(frames | {name: frames[name][1:]})
    with pytest.raises(native.InputError, match="index"):
        method(frames | {name: frames[name][::-1]})
