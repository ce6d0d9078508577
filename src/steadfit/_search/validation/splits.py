"""Which rows train and which are held out. Every candidate shares one set of splits."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from steadfit._arrays import Flags, Floats, Integers
from steadfit._model.rows import Rows

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Split:
    """A row may be on neither side. The final fit is a split that holds out none."""

    training: Flags
    held_out: Flags


@dataclass(frozen=True)
class Splits:
    """No row is held out twice, and some may be held out never."""

    folds: list[Split]
    groups: Integers  # rows that are not independent of one another have one number

    @cached_property
    def scored(self) -> Flags:
        return np.any([split.held_out for split in self.folds], axis=0)

    def gather(self, predictions: Iterable[Floats | float]) -> Floats:
        """From each fold's values for its held-out rows, one for every row; NaN if not scored."""
        gathered = np.full(len(self.groups), np.nan)
        for split, values in zip(self.folds, predictions, strict=True):
            gathered[split.held_out] = values
        return gathered


def duplicate_codes(rows: Rows) -> Integers:
    """Equal for rows that agree in every column and in the target."""
    table = pd.DataFrame(dict(enumerate([*rows.cells.values(), rows.target])))
    return pd.factorize(pd.util.hash_pandas_object(table, index=False))[0]


def random_splits(rows: Rows, groups: Integers | None, rng: np.random.Generator) -> Splits:
    """Rows of one group share a fold, and so do duplicates, unless that leaves too few folds."""
    given = np.arange(len(rows)) if groups is None else groups
    links = coo_array(
        (np.ones(len(rows)), (given, len(rows) + duplicate_codes(rows))), (2 * len(rows),) * 2
    )
    joined: Integers = np.unique(
        connected_components(links, directed=False)[1][given], return_inverse=True
    )[1]
    if joined.max() < min(FOLDS - 1, given.max()):
        joined = given
    sizes, order = np.bincount(joined), rng.permutation(joined.max() + 1)
    loads, fold_of_group = [0] * FOLDS, np.empty(len(sizes), int)
    for group in order[np.argsort(-sizes[order], kind="stable")]:
        fold_of_group[group] = fold = loads.index(min(loads))
        loads[fold] += int(sizes[group])
    held_out = [fold_of_group[joined] == fold for fold in np.unique(fold_of_group)]
    return Splits([Split(~rows, rows) for rows in held_out], joined)
