"""Finding repeated measurements of one sample, which must be held out together."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from steadfit._arrays import Integers
from steadfit._columns.cells import MOST_CODES
from steadfit._columns.columns import spread
from steadfit._model.rows import Rows
from steadfit._search.evidence import SAME_QUANTITY

# A row has copies if its next neighbour is this many times further than the last of them.
_GAP = 4.0
_MOST_COPIES = 25
# The table has copies if, beyond twice what chance gives, this share of its rows have.
_LEAST_SHARE = 0.15
_LEAST_ROWS = 15
# Copies are near in every column, so a few show them. The search for neighbours is slow in many.
_MOST_COLUMNS = 16


class NearCopies(NamedTuple):
    columns: list[str]
    pairs: Integers  # (2, pairs) of rows


def _measured_columns(rows: Rows) -> pd.DataFrame:
    """The numeric columns with many different values, unlike the levels of an experiment."""
    numeric = pd.DataFrame({n: cells for n, cells in rows.cells.items() if cells.dtype != object})
    counts, distinct_rows = numeric.nunique(), len(numeric.drop_duplicates())
    measured = numeric.loc[:, (counts > MOST_CODES) & (counts**2 > 2 * distinct_rows)]
    return measured.fillna(measured.median())


def near_copies(rows: Rows) -> NearCopies | None:
    """The pairs of rows that lie far closer together than chance explains; None if few do."""
    table, count = _measured_columns(rows), len(rows)
    if count < _LEAST_ROWS or table.shape[1] < 2:
        return None
    ranks = table.rank().to_numpy().T - (count + 1) / 2
    lengths = np.linalg.norm(ranks, axis=1)
    if np.abs(ranks @ ranks[0] / lengths).min() > SAME_QUANTITY * lengths[0]:  # a dose and its log
        return None
    places = np.array([(v - v.mean()) / spread(v) for v in table.to_numpy().T[:_MOST_COLUMNS]]).T
    most = min(_MOST_COPIES, count // 5)
    # The nearest point to a row is itself, or a duplicate that will do as well.
    distances, neighbours = KDTree(places).query(places, range(2, 2 * most + 2))
    # Rounding makes rows equal that are up to a step apart.
    step = np.linalg.norm([np.diff(np.unique(column)).min() for column in places.T])
    distances = np.maximum(distances, step)
    gaps = distances[:, 1 : most + 1] / distances[:, :most]
    has_copies = gaps.max(axis=1) > _GAP
    # Among points scattered in d dimensions, the gap after k of them has chance _GAP^(−kd).
    growth = float(np.median(np.log(distances[:, -1] / distances[:, most - 1])))
    dimensions = np.clip(math.log(2) / (growth + 1e-9), 1, places.shape[1])
    if has_copies.mean() < _LEAST_SHARE + 2 / (_GAP**dimensions - 1):
        return None
    radii = distances[np.arange(count), gaps.argmax(axis=1)]
    usual = np.quantile(radii[has_copies], 0.9)
    close = distances <= np.where(has_copies, np.maximum(radii, usual), usual)[:, None]
    return NearCopies(list(table), np.array([close.nonzero()[0], neighbours[close]]))
