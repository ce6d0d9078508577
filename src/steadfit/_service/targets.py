"""What a file's target is: a measurement or its limit, yes or no, a count, or successes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from steadfit._columns.missing_codes import missing_codes
from steadfit._columns.numerals import text_of
from steadfit._columns.spelling import spelling_key
from steadfit._design.missing_codes import codes_note
from steadfit._errors import SteadfitError, refusal, rows_named, unknown
from steadfit._estimators.classifier import require_class_count
from steadfit._model.family import FAMILIES, GAUSSIAN, Family, Multinomial
from steadfit._notes import Mention, Note, Part
from steadfit._options.checking import require_taken_by
from steadfit._options.option import CLASSIFIER
from steadfit._options.table import Options
from steadfit._tables.table import Sheet

_SHARES = FAMILIES["binomial"]
# Above this median, counts are near enough to normal for an ordinary fit.
_SMALL_COUNT = 10


@dataclass(frozen=True)
class Target:
    values: pd.Series  # by row number, for the rows that have one
    event: Any = None  # the label whose chance is fitted, for yes or no
    has_several_classes: bool = False
    trials: pd.Series | None = None
    censored: pd.Series | None = None

    def without_limits(self, sheet: Sheet, *why: Part) -> Self:
        """The target without its censored rows, which a note on the sheet names."""
        if self.censored is None:
            return self
        limits, name = self.censored != 0, self.values.name
        rows = limits.index[limits]
        text = f"Left out {rows_named(rows)}, where {name!r} is only a limit: "
        sheet.notes.append(Note(text, *why, ".", kind="rows left out", column=name, rows=rows))
        return replace(self, values=self.values[~limits], censored=None)


def chosen_family(options: Options) -> Family | None:
    """The family that the options ask for or imply. None if the target's cells decide."""
    if options.trials is not None or options.pos_label is not None:
        return _SHARES
    return None if options.family is None else FAMILIES[options.family]


def read_target(sheet: Sheet, name: str, options: Options) -> Target:
    family, is_default = chosen_family(options), options.method == "formula"
    may_be_classes = is_default and family in (None, _SHARES) and options.trials is None
    are_classes = isinstance(family, Multinomial)
    if (may_be_classes or are_classes) and sheet.columns[name].holds_labels:
        return _classes(_present(sheet, name, numbers=None).astype(object), options.pos_label)
    target = _numbers(sheet, name, options)
    values, sides = target.values, target.censored
    if are_classes:
        return _numbered_classes(values, None)
    if sides is not None:
        if not is_default:
            method = Mention("method", options.method)
            return target.without_limits(sheet, method, " cannot fit limits")
        rows = sides.index[sides != 0]
        text = f"Read {name!r} as censored in {rows_named(rows)}, where it is only a limit."
        sheet.notes.append(Note(text, kind="censored", column=name, rows=rows))
        return target
    if may_be_classes and likely_family(values[~_is_code(values, options)]) == "binomial":
        values = values.loc[_rows_without_codes(sheet, options, values)]
        target = Target(values)
    likely = likely_family(values)
    if may_be_classes and (options.pos_label is not None or (likely == "binomial" and family)):
        return _numbered_classes(values, options.pos_label)
    if may_be_classes and likely == "binomial" and _suit_a_classifier(options):
        return _zeros_and_ones(sheet, values, options)
    if likely and is_default and family is None and options.exposure is None:
        meaning = {"binomial": "is yes or no", "poisson": "counts events"}[likely]
        sheet.notes.append(
            Note(
                f"{name!r} looks as if it {meaning}.",
                kind="likely family",
                column=name,
                remedy=("If so, use ", Mention("family", likely), "."),
            )
        )
    return target


def _suit_a_classifier(options: Options) -> bool:
    try:
        require_taken_by(options, [CLASSIFIER], "")
    except SteadfitError:
        return False
    return True


def _zeros_and_ones(sheet: Sheet, values: pd.Series, options: Options) -> Target:
    """A target of 0s and 1s as yes or no. It is refused with a form, whose meaning would change."""
    as_numbers = Mention("family", "gaussian")
    if options.forms:
        raise refusal(
            f"{values.name!r} holds only 0s and 1s, which changes what a form means.",
            kind="likely family",
            column=values.name,
            remedy=(
                *("Use ", Mention("family", "binomial"), " if it is yes or no, or "),
                *(as_numbers, " to fit the numbers themselves."),
            ),
        )
    text = f"Took {values.name!r} for yes or no, since it holds only 0s and 1s."
    remedy = ("To fit it as numbers, use ", as_numbers, ".")
    sheet.notes.append(Note(text, kind="yes or no", column=values.name, remedy=remedy))
    return _numbered_classes(values, None)


def _numbered_classes(values: pd.Series, event: str | None) -> Target:
    return _classes(values.map(text_of) if (values % 1).any() else values.map(int), event)


def likely_family(values: pd.Series) -> str | None:
    """The family that a column of 0s and 1s, or of small counts, suggests. Otherwise None."""
    if set(values) == {0, 1}:
        return "binomial"
    is_count = values.min() == 0 and values.median() <= _SMALL_COUNT and not (values % 1).any()
    return "poisson" if is_count else None


def read_source_target(sheet: Sheet, name: str, own: Target, options: Options) -> pd.Series:
    """A source's target, as labels if the table's `own` target has those, and else as numbers."""
    if isinstance(own.event, str):
        return _present(sheet, name, numbers=False).rename(own.values.name)
    return _numbers(sheet, name, options).without_limits(sheet, "a source needs values").values


def _present(sheet: Sheet, name: str, *, numbers: bool | None) -> pd.Series:
    values = sheet.column(name, numbers=numbers)
    blank = values.isna()
    if blank.all():
        raise SteadfitError(f"{sheet.label} has no usable rows: none has a value of {name!r}.")
    if len(rows := values.index[blank & ~values.index.isin(sheet.left_out)]):
        text = f"Left out {rows_named(rows)}, with no {name!r}."
        sheet.notes.append(Note(text, kind="rows left out", column=name, rows=rows))
    return values[~blank]


def _numbers(sheet: Sheet, name: str, options: Options) -> Target:
    sheet.columns[name], sides = sheet.columns[name].at_limits()
    values = _present(sheet, name, numbers=True)
    if (sides := sides[values.index]).any():
        if (chosen_family(options) or GAUSSIAN).is_discrete:
            raise SteadfitError(
                f"In {sheet.label}, {name!r} is only a limit in "
                f"{rows_named(sides.index[sides != 0])}. Counts, shares and yes or no cannot be "
                "censored."
            )
        return Target(values, censored=sides)
    if options.trials is None:
        return Target(values)
    column = sheet.name(options.trials)
    trials = sheet.column(column)[values.index]
    is_possible = (values >= 0) & (values <= trials)  # as 99 of 100 is
    rows = _rows_without_codes(sheet, options, values, trials, spared=is_possible)
    return _shares(sheet, values.loc[rows], trials.loc[rows])


def _is_code(values: pd.Series, options: Options) -> pd.Series:
    return values.isin(() if options.keep_all else missing_codes(values.to_numpy(float)))


def _rows_without_codes(
    sheet: Sheet, options: Options, *columns: pd.Series, spared: Any = np.False_
) -> pd.Index:
    """The rows in which none of the columns has a code such as −999. A note names the others."""
    coded = [x[flags] for x in columns if (flags := _is_code(x, options) & ~spared).any()]
    rows = columns[0].index
    lacking = rows.isin([row for x in coded for row in x.index])
    if coded:
        found = {str(x.name): tuple(x.unique()) for x in coded}
        sheet.notes.append(codes_note(found, rows[lacking], rows[lacking]))
    return rows[~lacking]


def _shares(sheet: Sheet, successes: pd.Series, trials: pd.Series) -> Target:
    name, column = successes.name, str(trials.name)
    as_shares = (
        *("For shares, use ", Mention("family", "binomial")),
        *(", with the trials as ", Mention("sample_weight"), "."),
    )
    is_count = (successes >= 0) & np.isclose(successes, successes.round())
    for bad, fault, remedy in (
        (~(trials > 0), f"{column!r} is not above 0", ("A row needs at least one trial.",)),
        (successes > trials, f"{name!r} exceeds {column!r}", ("Successes cannot exceed trials.",)),
        (~is_count, f"{name!r} is not a count of successes", as_shares),
    ):
        if bad.any():
            rows = trials.index[bad]
            text = f"In {sheet.label}, {fault} in {rows_named(rows)}."
            raise refusal(text, kind="impossible target", column=name, rows=rows, remedy=remedy)
    return Target((successes / trials).rename(share_name(name, column)), trials=trials)


def share_name(successes: str, trials: str) -> str:
    """What the formula calls a target that is one column out of another."""
    return f"{successes} / {trials}"


def _classes(labels: pd.Series, event: str | None) -> Target:
    classes = {spelling_key(str(label)): label for label in labels.unique().tolist()}
    require_class_count(repr(labels.name), [classes[key] for key in sorted(classes)])
    if len(classes) > 2:
        return Target(labels, has_several_classes=True)
    key = max(classes) if event is None else spelling_key(event)
    if key not in classes:
        raise unknown("class", event, map(str, classes.values()), repr(labels.name))
    return Target(labels, classes[key])
