"""Edit rules, from text and to text."""

import re
from collections.abc import Sequence

import numpy as np

from harness.errors import UsageError
from harness.tables import Table
from native.methods.relations import Relation

_EXAMPLE = 'Write a rule as sums and differences of columns, such as --rule "a + b = c - d".'


def parse_rule(text: str, table: Table) -> dict[str, float]:
    """Each column's sign once all terms stand on the left."""
    # Names that hold an operator, such as "non-wage costs", are matched whole.
    awkward = sorted((name for name in table.names if re.search("[-+=−]", name)), key=len, reverse=True)
    term = "|".join([*map(re.escape, awkward), r"[^-+=−\s][^-+=−]*?"])
    pattern = re.compile(rf"\s*(==?|)\s*([-+−]?)\s*({term})\s*(?=[-+=−]|$)", re.IGNORECASE)
    signs: dict[str, float] = {}
    side, place = 1.0, 0
    while found := pattern.match(text, place):
        equals, sign, name = found.groups()
        if equals and (side < 0 or not place):
            break
        side, place = -1.0 if equals else side, found.end()
        if name != "0":
            try:
                name = table.find(name)
            except UsageError as error:
                raise UsageError(f"In the rule {text!r}: {error}", _EXAMPLE) from None
            if name in signs:
                raise UsageError(
                    f"The rule {text!r} names {name!r} twice.", "Name each column once.", column=name
                )
            signs[name] = -side if sign in ("-", "−") else side
    if place < len(text) or side > 0 or len(signs) < 2:
        raise UsageError(f"Cannot read the rule {text!r}.", _EXAMPLE)
    return signs


def describe(relation: Relation, names: Sequence[str]) -> str:
    """As an equation without minus signs, the shorter side first."""
    sides = []
    for sign in (1, -1):
        terms = []
        for column in np.flatnonzero(sign * relation.coefficients > 0).tolist():
            factor = f"{abs(relation.coefficients[column]):.6g}"
            terms.append(names[column] if factor == "1" else f"{factor} × {names[column]}")
        sides.append(terms + [f"{abs(relation.constant):.6g}"] * bool(sign * relation.constant < 0))
    return " = ".join(" + ".join(side) or "0" for side in sorted(sides, key=len))
