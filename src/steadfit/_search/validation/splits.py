"""Which rows train and which are held out. Every candidate shares one set of splits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from steadfit._arrays import Flags, Floats, Integers
from steadfit._model.rows import Rows
from steadfit._search.validation.near_copies import near_copies

FOLDS = 5
# Up to this many rows, five folds would leave too little to fit, so each group is a fold.
_LEAVE_ONE_OUT = 12


@dataclass(frozen=True, eq=False)
class Split:
    """Which rows train and which are held out. A row may be neither; the final fit holds out
    none."""

    training: Flags
    held_out: Flags


@dataclass(frozen=True)
class Splits:
    """The folds of a cross-validation. No row is held out twice, and some may be held out never."""

    folds: list[Split]
    groups: Integers  # rows that are not independent of one another have one number
    copied_columns: Sequence[str] = ()  # in which the rows of those groups are near copies
    times: Floats | None = None  # where the splits go forward in them

    @cached_property
    def scored(self) -> Flags:
        return np.any([split.held_out for split in self.folds], axis=0)

    def gather(self, predictions: Iterable[Floats | float]) -> Floats:
        """From each fold's values for its held-out rows, one for every row; NaN if not scored.

        A row's value may itself be an array, such as the chances of several classes.
        """
        by_fold = list(predictions)
        each_row = max(np.shape(values)[1:] for values in by_fold)
        gathered = np.full((len(self.groups), *each_row), np.nan)
        for split, values in zip(self.folds, by_fold, strict=True):
            gathered[split.held_out] = values
        return gathered


def duplicate_codes(rows: Rows) -> Integers:
    """A number for each row, equal for rows that agree in every column and in the target."""
    table = pd.DataFrame(dict(enumerate([*rows.cells.values(), rows.target])))
    return pd.factorize(pd.util.hash_pandas_object(table, index=False))[0]


def _dependent_rows(rows: Rows) -> tuple[Integers, list[str]]:
    """Groups of duplicates and near copies, unless they are too few to make folds of."""
    count, copies = len(rows), near_copies(rows)
    codes = np.arange(count) if rows.family.is_discrete else duplicate_codes(rows)
    firsts = np.unique(codes, return_index=True)[1]
    pairs = np.hstack([[np.arange(count), firsts[codes]], *([copies.pairs] if copies else [])])
    links = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (count, count))
    found, groups = connected_components(links, directed=False)
    return (groups, copies.columns if copies else []) if found >= FOLDS else (np.arange(count), [])


def random_splits(rows: Rows, groups: Integers | None, rng: np.random.Generator) -> Splits:
    """Deal the rows into folds at random, keeping each group together.

    Without given `groups`, duplicates and near copies make them.
    """
    given, copied = _dependent_rows(rows) if groups is None else (groups, [])
    joined = np.unique(given, return_inverse=True)[1]
    sizes, order = np.bincount(joined), rng.permutation(joined.max() + 1)
    loads, fold_of_group = (
        [0] * (len(sizes) if len(rows) <= _LEAVE_ONE_OUT and not rows.is_binary else FOLDS),
        np.empty(len(sizes), int),
    )
    if rows.family.is_discrete:  # dealt out in the order of their targets, they are stratified
        order = order[np.argsort(np.bincount(joined, rows.target)[order], kind="stable")]
    for group in order[np.argsort(-sizes[order], kind="stable")]:
        fold_of_group[group] = fold = loads.index(min(loads))
        loads[fold] += int(sizes[group])
    held_out = [fold_of_group[joined] == fold for fold in np.unique(fold_of_group)]
    return Splits([Split(~rows, rows) for rows in held_out], joined, copied)
