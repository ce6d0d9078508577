"""Which subject each row belongs to, from a column as people type it."""

import numpy as np
import pandas as pd

from steadfit._arrays import Integers
from steadfit._columns.missing_codes import missing_codes


def subject_codes(cells: np.ndarray) -> Integers:
    """A number for each subject. A row with a blank is a subject of its own."""
    codes = pd.factorize(cells)[0]
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def is_in_blocks(codes: Integers) -> bool:
    """Whether the rows of each level follow one another."""
    return bool(np.count_nonzero(np.diff(codes)) <= codes.max())


def is_typed_once(cells: np.ndarray) -> bool:
    """Whether each label stands only on the first of several rows, with blanks below it."""
    blank = pd.isna(cells)
    return bool(blank.mean() >= 0.5 and not blank[0] and pd.Series(cells[~blank]).is_unique)


def filled_labels(cells: np.ndarray, *, keeps_codes: bool) -> np.ndarray:
    """A column of subjects' labels, with each blank filled that the rows around it settle."""
    if cells.dtype != object and not keeps_codes:
        cells = np.where(np.isin(cells, missing_codes(cells)), np.nan, cells)
    blank = pd.isna(cells)
    if blank.all() or not blank.any():
        return cells
    places = pd.Series(np.arange(len(cells))).mask(blank)
    above, below = (
        cells[x.to_numpy(int)] for x in (places.ffill().bfill(), places.bfill().ffill())
    )
    if is_typed_once(cells):
        return above
    is_inside = places.ffill().notna() & places.bfill().notna() & (above == below)
    return np.where(is_inside & is_in_blocks(pd.factorize(cells[~blank])[0]), above, cells)
