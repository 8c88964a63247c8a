"""A Python result as an R value that remembers what its pandas index was."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pandas as pd

from harness.validation.values.tree import INDEX_NAME, INDEX_NUMBERS
from rbridge.conversion.for_r import _Walk
from rbridge.values import List, Value, Vector, text


def as_value(thing: Any, wanted: Collection[str] = ()) -> Value:
    """Of an object's properties, those named in `wanted` are read."""
    return _Marking(wanted).value(thing)


class _Marking(_Walk):
    def value(self, thing: Any) -> Value:
        found = super().value(thing)
        if not (isinstance(thing, pd.Series | pd.DataFrame) and isinstance(found, Vector | List)):
            return found
        if thing.index.name is not None:
            return replace(found, attributes={**found.attributes, INDEX_NAME: text(str(thing.index.name))})
        if thing.index.dtype.kind in "iu":
            return replace(found, attributes={**found.attributes, INDEX_NUMBERS: text()})
        return found
