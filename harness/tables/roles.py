"""Reads the columns that options name: lists of them, sampling weights and classes."""

import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.errors import UsageError
from harness.tables.numerals import MISSING_WORDS
from harness.tables.table import Table, listed

_MOST_NOTES = 10


@dataclass(frozen=True, kw_only=True, eq=False)
class Classes:
    numbers: NDArray[np.int64]  # (n,), positions in `names`; -1 for a record without a class
    names: list[str]  # in order of first appearance; [""] when there are no classes
    notes: tuple[str, ...] = ()  # for the user, such as the spellings that were taken as one


def column_list(table: Table, given: str | Iterable[Hashable] | None) -> list[str]:
    """The table's own names for those given. Commas separate names, unless they are part of one."""
    names: list[str] = []
    for text in map(str, [given] if isinstance(given, str) else () if given is None else given):
        names += [text] if table.has(text) else filter(str.strip, text.split(","))
    return [table.find(name) for name in names]


def sampling_weights(table: Table, column: str) -> NDArray[np.float64]:
    column = table.find(column)
    weights = table.numbers(column)
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        found = "missing" if np.isnan(weights[row]) else f"{weights[row]:g}"
        remedy = "Every record needs a finite weight of zero or more."
        raise table.error(row, column, f"holds a weight that is {found}", remedy)
    if not weights.any():
        raise UsageError(
            f"Column {column!r} gives every record the weight zero, so every total would be zero.",
            "Name another column with --weights, or leave that option out.",
            column=column,
        )
    return weights


def read_classes(table: Table, by: Sequence[str]) -> Classes:
    """Number the records' classes, one for each combination of the columns' values."""
    if not by:
        return Classes(numbers=np.zeros(len(table), dtype=np.int64), names=[""])
    read = {name: _class_column(table, name) for name in map(table.find, by)}
    keys = [classes for classes, _ in read.values()]
    known = np.flatnonzero(np.logical_and.reduce([key.codes >= 0 for key in keys]))
    if not len(known):
        raise UsageError(
            f"No record has a value in {' and '.join(by)}.", "Name another column with --by.", column=by[0]
        )
    found = np.zeros(len(known), dtype=np.int64)
    for key in keys:
        found = pd.factorize(found * len(key.categories) + key.codes[known])[0]
    numbers = np.full(len(table), -1)
    numbers[known] = found
    # Classes are numbered as they appear, so the highest number so far rises at each one's first record.
    firsts = known[np.diff(np.maximum.accumulate(found), prepend=-1) > 0]
    return Classes(
        numbers=numbers,
        names=list(map(" / ".join, zip(*(key[firsts].tolist() for key in keys), strict=True))),
        notes=tuple(note for _, notes in read.values() for note in notes),
    )


def _class_column(table: Table, name: str) -> tuple[pd.Categorical, list[str]]:
    """Each cell in the first spelling of its class, if it has one; and what to tell the user."""
    encoded = table.labels(name).dictionary_encode()
    found = encoded.dictionary.to_pylist()
    missing = {"", *map(_plain, table.options.missing)}
    spellings = [text for text in found if _plain(text) not in missing and _plain(text, ".0") not in missing]
    classes = _grouped(spellings, _plain)
    firsts = {text: group[0] for group in classes for text in group}
    notes = [
        f"In {name}, {listed(shown)} are taken as one class."
        for group in classes
        if len(shown := dict.fromkeys(unicodedata.normalize("NFC", text) for text in group)) > 1
    ]
    names = [group[0] for group in classes]
    notes += [
        f"In {name}, {listed(group)} are taken as different classes. If they are one, spell them alike."
        for group in _grouped(names, _without_punctuation)
        if len(group) > 1
    ]
    notes += [
        f"In {name}, {text!r} is taken as a class. If it means missing, pass it to --missing."
        for text in names
        if text.lower() in MISSING_WORDS
    ]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"The spellings in {name} give {len(notes) - _MOST_NOTES:,} more such notes."]
    return pd.Categorical([firsts.get(text) for text in found])[np.asarray(encoded.indices)], notes


def _grouped(texts: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(key(text), []).append(text)
    return list(groups.values())


def _plain(text: str, ending: str = "") -> str:
    """A spelling that is the same for all Unicode forms, letter cases and spacings of a word."""
    visible = text if text.isascii() else "".join(sign for sign in text if unicodedata.category(sign) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split()).removesuffix(ending)


def _without_punctuation(text: str) -> str:
    letters = unicodedata.normalize("NFKD", _plain(text).replace("&", "and"))
    return "".join(filter(str.isalnum, letters)) or text
