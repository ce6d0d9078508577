"""What a file's target is: a measurement or its limit, yes or no, a count, or successes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from steadfit._columns.numerals import text_of
from steadfit._columns.spelling import spelling_key
from steadfit._errors import SteadfitError, listed, rows_named, unknown
from steadfit._estimators.checks import check_choice
from steadfit._model.family import FAMILIES, GAUSSIAN, Family
from steadfit._service.choices import Choices
from steadfit._tables.table import Sheet

_SHARES = FAMILIES["binomial"]
# Above this median, counts are near enough to normal for an ordinary fit.
_SMALL_COUNT = 10


@dataclass(frozen=True)
class Target:
    values: pd.Series  # by row number, for the rows that have one
    event: Any = None  # the label whose chance is fitted, for yes or no
    trials: pd.Series | None = None
    censored: pd.Series | None = None

    def without_limits(self, sheet: Sheet, why: str) -> Self:
        if self.censored is None:
            return self
        limits = self.censored != 0
        sheet.notes.append(
            f"Left out {rows_named(limits.index[limits])}, where {self.values.name!r} is only a "
            f"limit: {why}."
        )
        return replace(self, values=self.values[~limits], censored=None)


def chosen_family(choices: Choices) -> Family | None:
    """None where the flags leave it to the target's cells."""
    family = None
    if choices.family is not None:
        family = FAMILIES[check_choice("family", choices.family, FAMILIES)]
    if choices.trials is not None and choices.weight is not None:
        raise SteadfitError("Give --trials or --weight, not both: a row's trials are its weight.")
    if choices.trials is not None and choices.event is not None:
        raise SteadfitError("Give --trials or --event, not both: --event is for yes or no.")
    for flag in ("family", "exposure", "trials", "event"):
        if getattr(choices, flag) is not None and choices.method != "formula":
            raise SteadfitError(f"--{flag} does not go with --method {choices.method}.")
    for flag in ("trials", "event"):
        if getattr(choices, flag) is not None:
            if family not in (None, _SHARES):
                raise SteadfitError(f"--{flag} does not go with --family {choices.family}.")
            return _SHARES
    return family


def read_target(sheet: Sheet, name: str, choices: Choices) -> Target:
    family, is_default = chosen_family(choices), choices.method == "formula"
    may_be_classes = is_default and family in (None, _SHARES) and choices.trials is None
    if may_be_classes and sheet.columns[name].holds_labels:
        return _yes_or_no(_present(sheet, name, numbers=None).astype(object), choices.event)
    target = _numbers(sheet, name, choices)
    values, sides = target.values, target.censored
    if sides is not None:
        if not is_default:
            return target.without_limits(sheet, f"--method {choices.method} cannot fit limits")
        where = rows_named(sides.index[sides != 0])
        sheet.notes.append(f"Read {name!r} as censored in {where}, where it is only a limit.")
        return target
    likely = likely_family(values)
    if (
        may_be_classes
        and family is not None
        and (likely == "binomial" or choices.event is not None)
    ):
        labels = values.map(text_of) if (values % 1).any() else values.map(int)
        return _yes_or_no(labels, choices.event)
    if likely and is_default and family is None and choices.exposure is None:
        meanings = {"binomial": "means yes or no", "poisson": "counts events"}
        sheet.notes.append(f"If {name!r} {meanings[likely]}, pass --family {likely}.")
    return target


def likely_family(values: pd.Series) -> str | None:
    """Where a column of numbers may not be a measurement."""
    if set(values) == {0, 1}:
        return "binomial"
    is_count = values.min() == 0 and values.median() <= _SMALL_COUNT and not (values % 1).any()
    return "poisson" if is_count else None


def read_source_target(sheet: Sheet, name: str, own: Target, choices: Choices) -> pd.Series:
    """Read as the table's own target was."""
    if isinstance(own.event, str):
        return _present(sheet, name, numbers=False).rename(own.values.name)
    return _numbers(sheet, name, choices).without_limits(sheet, "a source needs values").values


def _present(sheet: Sheet, name: str, *, numbers: bool | None) -> pd.Series:
    values = sheet.frame({name: numbers})[name]
    blank = values.isna()
    if blank.all():
        raise SteadfitError(f"{sheet.label} has no usable rows: none has a value of {name!r}.")
    if blank.any():
        sheet.notes.append(f"Left out {rows_named(values.index[blank])}, with no {name!r}.")
    return values[~blank]


def _numbers(sheet: Sheet, name: str, choices: Choices) -> Target:
    sheet.columns[name], sides = sheet.columns[name].at_limits()
    values = _present(sheet, name, numbers=True)
    if (sides := sides[values.index]).any():
        if (chosen_family(choices) or GAUSSIAN).is_discrete:
            raise SteadfitError(
                f"In {sheet.label}, {name!r} is only a limit in "
                f"{rows_named(sides.index[sides != 0])}. Counts, shares and yes or no cannot be "
                "censored."
            )
        return Target(values, censored=sides)
    return Target(values) if choices.trials is None else _shares(sheet, values, choices.trials)


def _shares(sheet: Sheet, successes: pd.Series, column: str) -> Target:
    name, column = successes.name, sheet.name(column)
    trials = sheet.frame({column: True})[column][successes.index]
    for bad, fault, advice in (
        (~(trials > 0), f"{column!r} is not above 0", "A row needs at least one trial"),
        (successes > trials, f"{name!r} exceeds {column!r}", "Successes cannot exceed trials"),
        (
            (successes < 0) | ~np.isclose(successes, successes.round()),
            f"{name!r} is not a count of successes",
            "For shares, pass --family binomial, and the trials as --weight",
        ),
    ):
        if bad.any():
            where = rows_named(trials.index[bad])
            raise SteadfitError(f"In {sheet.label}, {fault} in {where}. {advice}.")
    return Target((successes / trials).rename(f"{name} / {column}"), trials=trials)


def _yes_or_no(labels: pd.Series, event: str | None) -> Target:
    classes = {spelling_key(str(label)): label for label in labels.unique().tolist()}
    names = listed(repr(classes[key]) for key in sorted(classes))
    if len(classes) == 1:
        raise SteadfitError(f"{labels.name!r} has only one class ({names}), and it takes two.")
    if len(classes) > 2:
        raise SteadfitError(
            f"{labels.name!r} has {len(classes):,} classes ({names}), and one formula gives one "
            "chance. It must be numeric, or have two classes: fit one against the rest."
        )
    key = max(classes) if event is None else spelling_key(event)
    if key not in classes:
        raise unknown("class", event, map(str, classes.values()), repr(labels.name))
    return Target(labels, classes[key])
