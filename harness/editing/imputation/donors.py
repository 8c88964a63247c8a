"""Ratio hot deck within classes: who may give, and what each recipient gets."""

from dataclasses import dataclass

import numpy as np

from harness.editing.screening import Screening
from harness.editing.survey import Survey
from native.methods.hotdeck import deduce, nearest_donors, prorate
from native.numerics.arrays import Booleans, Floats, Integers

MOST_DONORS_TRIED = 50
_HOLDS = 1e-13  # relative to the size of a rule's terms
_RARE = 0.01


@dataclass(frozen=True, kw_only=True, eq=False)
class Cleaning:
    screening: Screening
    flagged: Booleans  # (n,)
    judged: Booleans  # (n,)
    pooled: Booleans  # (n,), judged in a fit to all classes together


@dataclass(frozen=True, kw_only=True, eq=False)
class Imputation:
    values: Floats  # (n, p), the survey's with the gaps filled where that was possible
    deduced: Booleans  # (n, p)
    donated: Booleans  # (n, p)
    donors: Integers  # (n,), the donor's row, or -1
    prorated: Booleans  # (n,)
    passed_over: Booleans  # (n,), whether nearer donors could not satisfy the rules
    obstacles: Integers  # (n, p), the rule that the observed items make impossible, or -1


def clean(survey: Survey, screening: Screening) -> Cleaning:
    return Cleaning(
        screening=screening,
        flagged=screening.flagged,
        judged=screening.judged,
        pooled=screening.borrowed & (len(survey.class_names) > 1),
    )


def signed_items(survey: Survey) -> Booleans:
    """Items such as profit, in which a negative value is no rare slip."""
    negatives = (survey.values < 0).sum(axis=0)
    return np.asarray(negatives > np.maximum(1, _RARE * np.isfinite(survey.values).sum(axis=0)))


def possible_donors(survey: Survey, match: int) -> Booleans:
    """Complete records with a class and a positive matching value, that pass the rules and the check of signs."""
    values = survey.values
    sound = ((values >= 0) | ((values < 0) & signed_items(survey))).all(axis=1)
    return np.asarray(
        sound & (values[:, match] > 0) & (survey.classes >= 0) & (survey.rule_gaps == 0).all(axis=1)
    )


def scaled_donors(values: Floats, donors: Integers, sizes: Floats, match: int) -> Floats:
    """Each donor's record, scaled to a recipient's matching value."""
    return values[donors] * sizes[:, None] / values[donors, match, None]


def impute(survey: Survey, match: int, givers: Booleans) -> Imputation:
    values, obstacles = survey.values.copy(), np.full(survey.values.shape, -1)
    gaps = np.isnan(survey.values)
    incomplete = np.flatnonzero(gaps.any(axis=1))
    values[incomplete], obstacles[incomplete] = _consistent_deduction(survey, survey.values[incomplete])
    deduced = gaps & ~np.isnan(values)

    wanted = np.isnan(values) & (obstacles < 0)
    recipients = wanted.any(axis=1) & (values[:, match] > 0)
    donors, (prorated, passed_over) = np.full(len(survey), -1), np.zeros((2, len(survey)), dtype=np.bool_)
    for members in survey.members:
        pool, waiting = members[givers[members]], members[recipients[members]]
        ranked = np.empty((len(waiting), 0), dtype=np.int64)
        for attempt in range(min(MOST_DONORS_TRIED, len(pool))):
            if not len(waiting):
                break
            if attempt == ranked.shape[1]:  # nearly always the nearest will do
                count = MOST_DONORS_TRIED if attempt else 1
                ranked = pool[nearest_donors(values[pool, match], values[waiting, match], count=count)]
            offered = scaled_donors(survey.values, ranked[:, attempt], values[waiting, match], match)
            proposed = np.where(wanted[waiting], offered, values[waiting])
            adjusted = proposed.copy()
            off = _break_a_rule(survey, proposed, wanted[waiting])
            adjusted[off] = prorate(proposed[off], wanted[waiting][off], survey.rules)
            fits = ~_break_a_rule(survey, adjusted, wanted[waiting])
            done = waiting[fits]
            values[done], donors[done] = adjusted[fits], ranked[fits, attempt]
            prorated[done], passed_over[done] = off[fits], attempt > 0
            waiting, ranked = waiting[~fits], ranked[~fits]
    return Imputation(
        values=values,
        deduced=deduced,
        donated=wanted & ~np.isnan(values),
        donors=donors,
        prorated=prorated,
        passed_over=passed_over,
        obstacles=obstacles,
    )


def _consistent_deduction(survey: Survey, rows: Floats) -> tuple[Floats, Integers]:
    """Where two rules would give a cell different values, the row's deductions are withdrawn."""
    filled, obstacles = deduce(rows, survey.rules, signed_items(survey))
    deduced = np.isnan(rows) & ~np.isnan(filled)
    in_rules = np.any([rule.coefficients != 0 for rule in survey.rules], axis=0)
    for number, rule in enumerate(survey.rules):
        stuck = (obstacles[:, rule.columns] >= 0).any(axis=1)
        clash = (rule.broken(filled) | stuck) & deduced[:, rule.columns].any(axis=1)
        withdrawn = clash[:, None] & np.isnan(rows) & in_rules
        filled[withdrawn], obstacles[withdrawn] = np.nan, number
    return filled, obstacles


def _break_a_rule(survey: Survey, rows: Floats, movable: Booleans) -> Booleans:
    """The rows in which a rule that involves an imputed cell does not hold exactly."""
    unmet = np.zeros(len(rows), dtype=np.bool_)
    for rule in survey.rules:
        terms = rows[:, rule.columns] * rule.coefficients[rule.columns]
        off = np.abs(terms.sum(axis=1) - rule.constant) > _HOLDS * np.abs(terms).sum(axis=1)
        unmet |= off & movable[:, rule.columns].any(axis=1)
    return unmet
