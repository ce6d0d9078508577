"""Finding the column that names subjects, each measured again and again.

Numbers alone cannot tell twelve patients from twelve treatments, so a column's name counts too.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from steadfit._arrays import Floats, Integers
from steadfit._columns.columns import Cells
from steadfit._columns.headers import IDENTIFIERS, LEVELS, SUBJECTS, UNITS, words_of
from steadfit._design.plain_fit import MOST_ROWS, plain_residuals, sampled
from steadfit._design.subject_labels import is_in_blocks, is_typed_once, subject_codes
from steadfit._model.rows import Rows

# The fewest subjects: where the name says so; where other signs do; and on their number alone.
_NAMED, _WITH_SIGNS, _MANY = 4, 8, 15
# Subjects are measured again if they number at most this share of the rows.
_MOST_SHARE = 0.9
# In a planned study, no subject has more than this multiple of the median number of rows.
_EVEN = 2.0
# Residuals cluster if their intraclass correlation is this large, and this unlikely by chance.
_LEAST_CORRELATION, _CHANCE = 0.15, 0.001
# Rows that share a number are of different subjects if this share of the variance between subjects
# is found between them too.
_UNLIKE = 0.5
_MOST_COMPARED = 30  # columns, when looking for those that repeat together


def find_subjects(rows: Rows, columns: Cells, free: Collection[str]) -> str | None:
    """The name of the `free` column that most likely names subjects, if any does."""
    possible = [name for name in free if _repeats(columns[name]) and not words_of(name) & LEVELS]
    if named := [name for name in possible if _is_named(name, columns[name])]:
        # Of pupils within classes, or visits within patients, the larger unit.
        return min(named, key=lambda x: (not words_of(x) & SUBJECTS, len(pd.unique(columns[x]))))
    for name in possible:
        labelled = ~pd.isna(columns[name])
        others = {other: cells[labelled] for other, cells in columns.items()}
        if _is_laid_out_as_subjects(name, others) and _cluster(rows, name, columns[name]):
            return name
    return None


def find_clusters(rows: Rows, unused: Cells, residuals: Callable[[], Floats]) -> str | None:
    """An `unused` column whose levels are clusters: a column of the form is constant within each,
    and the form's residuals differ between them.

    A policy that is set for each country is tried on as many units as there are countries, however
    many rows each has. `residuals` gives the form's own, since a flexible fit would hide that.
    """
    levels = {name: subject_codes(cells) for name, cells in unused.items() if _repeats(cells)}
    for name, codes in sorted(levels.items(), key=lambda each: each[1].max()):
        count, labelled = len(pd.Series(unused[name]).dropna().unique()), ~pd.isna(unused[name])
        traits = [x for x in rows.cells.values() if _is_trait(x[labelled], codes[labelled])]
        if count < _WITH_SIGNS or not traits:
            continue
        # Where the levels only label a form's doses, a smooth misfit is the form's own fault.
        doses = [x for x in traits if x.dtype != object and _are_alike(subject_codes(x), codes)]
        ranks = pd.Series(residuals()).rank().to_numpy()  # or a misfit at one end would look rough
        if _differ_by(ranks, doses[0] if doses else codes.astype(object)):
            return name
    return None


def numbered_within(rows: Rows, name: str, columns: Cells) -> tuple[str | None, bool]:
    """Another column in each of whose levels the subjects' numbers recur, as with mice 1 to 5 of
    each arm; and whether the rows show that one number then means different subjects."""
    codes = subject_codes(columns[name])
    if is_in_blocks(codes):
        return None, False
    for other, cells in columns.items():
        outer = subject_codes(cells)
        pairs = subject_codes(outer * (codes.max() + 1) + codes)
        is_nested = is_in_blocks(outer) and is_in_blocks(pairs) and _repeats(pairs)
        if is_nested and pairs.max() > 1.5 * codes.max():  # most numbers recur
            return other, _are_different_subjects(rows, name, codes, pairs)
    return None, False


def _are_different_subjects(rows: Rows, name: str, codes: Integers, pairs: Integers) -> bool:
    """Whether rows with one number but different `pairs` of number and level differ as much as
    different subjects do."""
    sample = sampled(len(rows))
    others = {other: rows.cells[other] for other in _unlike(rows.cells, name, pairs)}
    residuals = pd.Series(plain_residuals(replace(rows, cells=others).take(sample)))
    pairs, codes = pairs[sample], codes[sample]
    of_pair, of_number = (residuals.groupby(each).transform("mean") for each in (pairs, codes))
    freedom = 1 - len(np.unique(codes)) / len(np.unique(pairs))
    is_unlike = (of_pair - of_number).var() > _UNLIKE * freedom * of_pair.var()
    return is_unlike and _differ_by((residuals - of_number).to_numpy(), pairs.astype(object))


def names_of_subjects(cells: Cells, groups: Integers) -> list[str]:
    """The columns in which most groups have a label of their own, which would give them away.

    Those that match the groups exactly come first.
    """
    found = [
        name
        for name, column in cells.items()
        if (column.dtype == object or _names_an_identifier(name)) and _singles_out(column, groups)
    ]
    return sorted(found, key=lambda name: not _are_alike(subject_codes(cells[name]), groups))


def _singles_out(cells: np.ndarray, groups: Integers) -> bool:
    table = pd.DataFrame({"label": pd.factorize(cells)[0], "group": groups}).query("label >= 0")
    pairs = table.value_counts().reset_index()
    is_usual = 2 * pairs["count"] > pairs.groupby("group")["count"].transform("sum")
    is_own = ~pairs["label"].duplicated(keep=False)
    return bool((is_usual & is_own).sum() > max(pairs["group"].nunique() / 2, 1))


def names_subjects_once(name: str, cells: np.ndarray) -> bool:
    """Whether a column's name says subjects, and each is named only on its first row."""
    return _names_an_identifier(name) and is_typed_once(cells)


def traits_of_unnamed_subjects(rows: Rows) -> list[str]:
    """Two columns that repeat together, like age and weight, and so hint at unnamed subjects."""
    codes = {
        name: found
        for name, cells in rows.cells.items()
        if cells.dtype != object
        and _WITH_SIGNS <= (found := pd.factorize(cells)[0]).max() + 1 <= len(rows) / 2
    }
    for first, second in combinations(list(codes)[:_MOST_COMPARED], 2):
        if not np.array_equal(codes[first], codes[second]):
            continue
        steps = np.diff(rows.cells[second][np.argsort(rows.cells[first])])
        if steps.min() < 0 < steps.max():  # or they are one setting, like a dose and its log
            others = {name: x for name, x in rows.cells.items() if name not in (first, second)}
            is_clustered = _cluster(replace(rows, cells=others), first, codes[first].astype(object))
            return [first, second] if is_clustered else []
    return []


def _repeats(cells: np.ndarray) -> bool:
    present = cells[~pd.isna(cells)]
    is_label = cells.dtype == object or not (present % 1).any()
    return is_label and _NAMED <= len(pd.unique(present)) <= _MOST_SHARE * len(present)


def _names_an_identifier(name: str) -> bool:
    nouns = words_of(name) - IDENTIFIERS
    return "id" in nouns or (bool(nouns) and nouns <= SUBJECTS | UNITS)


def _is_named(name: str, cells: np.ndarray) -> bool:
    """Whether the name says that these are subjects, and the cells allow it."""
    codes = subject_codes(cells[~pd.isna(cells)])
    words, counts = words_of(name), np.bincount(codes)
    if not _names_an_identifier(name) or len(counts) < (
        _NAMED if words & SUBJECTS else _WITH_SIGNS
    ):
        return False
    if cells.dtype == object:  # a few words with many rows each are levels: a subject may be Latin
        return _is_numbered(cells) or bool(counts.mean() <= 2 * len(counts))
    # A few numbers with uneven counts are an amount, such as the size of a litter.
    return bool(
        words & {"id", *IDENTIFIERS}
        or len(counts) >= _MANY
        or counts.max() <= _EVEN * counts.min()
        or is_in_blocks(codes)
    )


def _is_numbered(cells: np.ndarray) -> bool:
    return all(re.search(r"\d", str(label)) for label in pd.unique(cells[~pd.isna(cells)]))


def _is_laid_out_as_subjects(name: str, columns: Cells) -> bool:
    """Whether a column has many levels of few rows each, with traits of their own or the layout of
    a planned study."""
    cells, codes = columns[name], subject_codes(columns[name])
    counts = np.bincount(codes)
    if len(counts) < _WITH_SIGNS or not 2 <= np.median(counts) <= 2 * len(counts):
        return False
    is_even = counts.max() <= _EVEN * np.median(counts)
    in_blocks = is_in_blocks(codes)
    has_traits = any(_is_trait(x, codes) for other, x in columns.items() if other != name)
    if cells.dtype == object:
        is_planned = is_even or in_blocks or _is_numbered(cells)
        return bool(is_planned and (has_traits or len(counts) >= _MANY))
    is_serial = np.nanmax(cells) - np.nanmin(cells) < 1.25 * len(counts)
    is_planned = (in_blocks and len(counts) >= _MANY) or (has_traits and (in_blocks or is_even))
    return bool(is_serial and is_planned)


def _is_trait(cells: np.ndarray, codes: Integers) -> bool:
    """Whether a column differs between subjects, but never within one."""
    own = pd.factorize(cells, use_na_sentinel=False)[0]
    of_subject = np.zeros(codes.max() + 1, int)
    of_subject[codes] = own
    return bool((of_subject[codes] == own).all() and np.bincount(own).max() < 0.9 * len(own))


def _are_alike(first: Integers, second: Integers) -> bool:
    return np.array_equal(pd.factorize(first)[0], pd.factorize(second)[0])


def _cluster(rows: Rows, name: str, cells: np.ndarray) -> bool:
    """Whether the residuals of a fit without the column `name` are alike within its levels."""
    codes = subject_codes(cells)
    sample = np.argsort(codes, kind="stable")[:MOST_ROWS]
    others = {other: rows.cells[other] for other in _unlike(rows.cells, name, codes)}
    return _differ_by(plain_residuals(replace(rows, cells=others).take(sample)), cells[sample])


def _differ_by(residuals: Floats, cells: np.ndarray) -> bool:
    """Whether the residuals differ between a column's levels, other than smoothly along numbers."""
    in_order = subject_codes(cells) if cells.dtype == object else cells
    codes = np.unique(in_order, return_inverse=True)[1]
    means = np.bincount(codes, residuals) / np.bincount(codes)
    # A smooth effect of a number, such as an hour's, is no difference between subjects.
    if cells.dtype != object and np.mean(np.diff(means) ** 2) < means.var():
        return False
    return _differ(residuals, means, codes)


def _unlike(cells: Cells, name: str, codes: Integers) -> Iterator[str]:
    """The names of the columns other than `name`, less those that could identify its subjects."""
    for other, column in cells.items():
        is_own = _is_trait(column, codes) and len(pd.unique(column)) > (codes.max() + 1) / 2
        if other != name and not is_own:
            yield other


def _differ(residuals: Floats, means: Floats, codes: Integers) -> bool:
    """Whether the residuals' means clearly differ between groups, by a one-way ANOVA."""
    count, freedom = len(means), len(codes) - len(means)
    if min(count - 1, freedom) < 1:
        return False
    between = np.sum((means[codes] - residuals.mean()) ** 2) / (count - 1)
    within = np.sum((residuals - means[codes]) ** 2) / freedom + 1e-300
    correlation = (between - within) / (between + (len(codes) / count - 1) * within)
    chance = fdtrc(count - 1, freedom, between / within)
    return bool(correlation > _LEAST_CORRELATION and chance < _CHANCE)
