"""What the model of the whole file expects of some records, in the survey's own units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from harness.editing.recipe import Recipe
from harness.editing.scales import BoxCox
from harness.editing.screening import FileModel, model_file
from harness.editing.survey import Survey
from native.numerics.arrays import Booleans, Floats, Integers


@dataclass(frozen=True, eq=False)
class Forecast:
    """The cells (k, p) of some records."""

    expected: Floats  # NaN where nothing can be said
    departures: Callable[[Floats], Floats]  # of any values from those, in standard deviations; 0 if unknown

    def overruled_by(self, other: Self, cells: Booleans) -> "Forecast":
        return Forecast(
            np.where(cells, other.expected, self.expected),
            lambda raw: np.where(cells, other.departures(raw), self.departures(raw)),
        )


class Norms:
    """The robust transform serves whatever flagged a record, so that all methods rank alike."""

    def __init__(self, survey: Survey, *, zeros_missing: bool = False) -> None:
        self.model: FileModel = model_file(survey, Recipe(zeros_missing=zeros_missing))
        self._values = survey.values
        scaled, columns = self.model.scaled, self.model.columns
        self._column_places = np.argsort(columns)
        self._curves = {
            j: amount.curve for j, amount in scaled.amounts.items() if isinstance(amount.curve, BoxCox)
        }
        plain = [j for j, amount in scaled.amounts.items() if not amount.is_departure]
        self.amounts: Booleans = np.isin(
            self._column_places, plain
        )  # (p,), the items that cannot be negative
        self.signed: Booleans = np.isin(self._column_places, list(scaled.signed))
        self.sized: Booleans = np.isin(
            self._column_places, [*plain, *scaled.balances]
        )  # that grow with a record

    def forecast(self, rows: Integers, raw: Floats) -> Forecast:
        """Each cell from the other sound cells of its record. `raw` (k, p) stands for the `rows`' values."""
        places = self.model.row_places[rows]
        # In the layout that `_on_scale` gives, column by column.
        expected, spreads = map(
            np.asfortranarray, self.model.whole.predict(places, self._on_scale(places, raw))
        )

        def departures(values: Floats) -> Floats:
            found = self._on_scale(places, values)
            found -= expected
            found /= spreads
            return np.nan_to_num(found[:, self._column_places], copy=False, posinf=1e6, neginf=-1e6)

        return Forecast(self._in_units(places, expected), departures)

    def misfits(self, rows: Integers, raw: Floats) -> Floats:
        """Squared distances (k,), on the amounts alone."""
        places = self.model.row_places[rows]
        return self.model.whole.misfits(places, self._on_scale(places, np.where(self.amounts, raw, np.nan)))

    def _on_scale(self, places: Integers, raw: Floats) -> Floats:
        scaled, values = self.model.scaled, raw[:, self.model.columns]
        for j, signed in scaled.signed.items():
            values[:, j] = np.where(scaled.usual[places, j], np.nan, signed.curve(values[:, j], places))
        for j, curve in self._curves.items():
            amount = scaled.amounts[j]
            sizes = np.abs(values[:, j] - amount.origin) if amount.is_departure else values[:, j]
            # A reported zero keeps the meaning that the screen gave it. Any other zero tells nothing.
            zeros = np.flatnonzero(sizes == 0)
            zeros = zeros[self._values[self.model.rows[places[zeros]], self.model.columns[j]] == 0]
            sizes = np.where(sizes > 0, sizes, np.nan)
            sizes[zeros] = amount.sizes[places[zeros]]
            values[:, j] = curve(sizes)
        return values

    def _in_units(self, places: Integers, values: Floats) -> Floats:
        scaled, raw = self.model.scaled, np.empty(values.shape)
        for j, signed in scaled.signed.items():
            raw[:, j] = signed.inverse(values[:, j], places)
        for j, curve in self._curves.items():
            amount = scaled.amounts[j]
            raw[:, j] = amount.origin if amount.is_departure else curve.inverse(values[:, j])
        return raw[:, self._column_places]
