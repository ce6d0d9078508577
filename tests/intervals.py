import numpy as np

from steadfit._likelihood.new_rows import new_row_intervals
from steadfit._model.rows import Rows


def intervals_of(errors, weights=None):
    """The intervals of a formula that missed its held-out rows by these errors."""
    places = np.arange(len(errors))
    rows = Rows(
        "y", {}, errors, np.ones(len(errors)) if weights is None else weights, places, places
    )
    return new_row_intervals(rows, np.zeros(len(errors)))
