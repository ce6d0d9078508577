"""A fit with `by` or with random constants, as tables: of its levels, and of its groups."""

from collections import Counter
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd

from steadfit._expression.derivatives import linear_parts
from steadfit._expression.tree import Label, Symbol
from steadfit._model.constants_table import constants_table
from steadfit._model.estimates import NOT_SETTLED, TOO_FEW_ROWS, Estimates
from steadfit._model.rows import Rows

FLAT, INCOMPLETE, NOT_CONVERGED = "flat", "incomplete", "not converged"
# Every note that a level can have, with its meaning.
LEVEL_NOTES = {
    TOO_FEW_ROWS: "fewer different inputs than constants",
    FLAT: "not clearly better than the level's mean",
    INCOMPLETE: "the rows stop short of the midpoint or of a plateau",
    NOT_SETTLED: "the rows leave a constant open",
    NOT_CONVERGED: "the constants were still moving",
}
_SUFFIXES = {"estimate": "", "error": "_error", "low": "_low", "high": "_high"}


def levels_table(estimates: Estimates) -> pd.DataFrame:
    """A row for each level: `level`, `rows`, four columns for each constant, `rss` and `note`.

    A shared constant is in every row. A level with too few rows has blanks. Without `by` there are
    no rows.
    """
    levels, constants = estimates.levels, constants_table(estimates)
    labels = pd.Series([each.level for each in levels], dtype=object)
    columns: list[tuple[str, Any]] = []
    for name, own in constants.groupby("name", sort=False):
        places = np.zeros(len(levels), int)
        if own["level"].notna().all():
            places = pd.Index(own["level"]).get_indexer(labels)
        columns += [(f"{name}{end}", own[x].to_numpy()[places]) for x, end in _SUFFIXES.items()]
    columns.append(("rss", np.array([each.rss for each in levels], float)))
    is_blank = [each.note == TOO_FEW_ROWS for each in levels]
    parts = [
        labels.rename("level"),
        pd.Series([each.rows for each in levels], name="rows", dtype=int),
        *(pd.Series(np.where(is_blank, np.nan, values), name=name) for name, values in columns),
        pd.Series([each.note for each in levels], name="note", dtype=object),
    ]
    return pd.concat(parts, axis=1)


def level_notes(estimates: Estimates) -> dict[Label | None, str]:
    """The note of each level of `by` that has one."""
    return {each.level: each.note for each in estimates.levels if each.note}


def levels_without_curve(estimates: Estimates) -> dict[Label | None, str]:
    """The levels whose constants mean nothing, with their notes.

    A flat line, or a flat exponential, still has a meaning: its slope or its rate is about zero. A
    curve of more constants can be flat in endless ways.
    """
    own = {Symbol(name) for name in estimates.varied}
    is_linear = bool(estimates.ratios) or linear_parts(estimates.expression, own) is not None
    has_shape = not is_linear and len(estimates.names) > 2
    notes = (TOO_FEW_ROWS, FLAT) if has_shape else (TOO_FEW_ROWS,)
    return {level: note for level, note in level_notes(estimates).items() if note in notes}


def levels_not_compared(estimates: Estimates) -> set[Label | None]:
    """The levels that tests leave out for having no curve; flat ones stay if no pair would."""
    left_out = levels_without_curve(estimates)
    has_pair = len(estimates.levels) - len(left_out) >= 2
    return {level for level, note in left_out.items() if has_pair or note == TOO_FEW_ROWS}


def note_counts(estimates: Estimates) -> dict[str, int]:
    """How many levels have each note."""
    counts = Counter(each.note for each in estimates.levels)
    return {note: counts[note] for note in LEVEL_NOTES if counts[note]}


def random_table(estimates: Estimates) -> pd.DataFrame:
    table = pd.DataFrame(map(astuple, estimates.random), columns=["name", "scale", "deviation"])
    return table.astype({"deviation": float})


def subjects_table(estimates: Estimates, rows: Rows) -> pd.DataFrame:
    """Each group's own value of each random constant, under the group's name in `rows`."""
    labels = {}
    if rows.groups is not None and rows.group_labels is not None:
        labels = dict(zip(rows.groups.tolist(), rows.group_labels, strict=True))
    found = [
        (labels[number], constant.name, value)
        for number, values in estimates.subjects.items()
        for constant, value in zip(estimates.random, values, strict=True)
    ]
    return pd.DataFrame(found, columns=["group", "name", "estimate"]).astype({"estimate": float})
