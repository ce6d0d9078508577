"""One partition of the rows, which every candidate shares."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from steadfit._arrays import Flags, Integers
from steadfit._formula.rows import Rows

FOLDS = 5


@dataclass(frozen=True)
class Folds:
    of_row: Integers
    groups: Integers  # rows that are not independent of one another have one number

    def __len__(self) -> int:
        return int(self.of_row.max()) + 1

    def held_out(self, fold: int) -> Flags:
        """Past the last fold no row is held out: that is the final fit."""
        return self.of_row == fold


def twin_numbers(rows: Rows) -> Integers:
    """Equal for rows that agree in every column and in the target."""
    table = pd.DataFrame(dict(enumerate([*rows.cells.values(), rows.target])))
    return pd.factorize(pd.util.hash_pandas_object(table, index=False))[0]


def make_folds(rows: Rows, groups: Integers | None, rng: np.random.Generator) -> Folds:
    """Rows of one group share a fold, and so do duplicates, unless that leaves too few folds."""
    given = np.arange(len(rows)) if groups is None else groups
    links = coo_array(
        (np.ones(len(rows)), (given, len(rows) + twin_numbers(rows))), (2 * len(rows),) * 2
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
    return Folds(fold_of_group[joined], joined)
