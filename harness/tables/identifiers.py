"""Tells identifiers, codes and dates from measurements, though all are written in digits."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.tables.cells import EXACT_DIGITS, holds_numbers, matching
from harness.tables.numerals import typed_part

# Patterns for a name in lower case, with single spaces between its words.
_NAMES = {
    "a column of row names": r"column 1|unnamed 0|row ?names?|row|index|obs",
    "named like an identifier": (
        r"(.* )?(id|ident|identifier|identifiant|uuid|siren|siret|ruref)( .*)?"
        r"|(hh|p|u|case|resp|unit|firm|ent|pers|person|rec|row|org)(id|no|num)\d*"
        r"|(.* )?(no|key|ref|serial|phone)|.*(nr|nummer)"
        r"|((unit|case|record|row|serial|business|enterprise|firm|org|vat|tax|reference|phone) )?num(ber)?"
    ),
    "named like a code": (
        r".*code|(.* )?(nace|isic|sic|naics|nuts|zip|stratum|strata|psu) ?\d*( .*)?|(.* |size)?class"
        r"|region|sector|activity|industry|canton|municipality|province|district|sex|gender"
    ),
    "named like a date": r"(.* )?(date|datum)|date .*|(survey |ref |reference )?(year|quarter|month|period)",
    "named like a sampling weight": r"((sampling|sample|survey|design|final) )?(weights?|wgt)",
}
_LONG_RUN = 20  # with fewer rows, amounts can rise throughout, or be equally long, by chance


def reason_in_name(name: str) -> str | None:
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))
    return next((reason for reason, pattern in _NAMES.items() if re.fullmatch(pattern, words)), None)


def reason_in_spelling(column: pd.Series) -> str | None:
    """Why the cells would be harmed by reading them as numbers."""
    if holds_numbers(column):
        return None
    texts = typed_part(column)
    if matching(texts.filter(pc.starts_with(texts, "0")), r"0\d[\d.]*").any():
        return "codes with leading zeros"
    long = texts.filter(pc.greater(pc.binary_length(texts), EXACT_DIGITS))
    return "codes too long for amounts" if matching(long, r"\d+").any() else None


def reason_in_values(values: NDArray[np.float64], *, first_column: bool) -> str | None:
    if len(values) < 3 or not np.array_equal(values, np.floor(values)) or values.min() < 0:
        return None
    ordered = np.sort(values)
    steps, low, high = np.diff(ordered), ordered[0], ordered[-1]
    if (steps == 1).all():
        return "a row counter"
    if low >= 1900_01_01 and high <= 2099_12_31:
        month, day = np.divmod(values % 10_000, 100)
        if ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all():
            return "dates"
    # A spreadsheet counts days from 1900. Amounts do not keep to two years' worth of 2009 to 2036.
    if len(values) >= 5 and low >= 40_000 and high <= 50_000 and high - low <= 731:
        return "dates"
    if first_column and len(values) >= _LONG_RUN and (steps > 0).all():
        equally_long = low >= 10_000 and len(f"{low:.0f}") == len(f"{high:.0f}")
        if equally_long or np.array_equal(values, ordered):
            return "serial numbers"
    return None
