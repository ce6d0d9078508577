"""Numbers such as −999, which some tables hold in place of a blank."""

import numpy as np

from steadfit._arrays import Floats

_NINES = (99, 999, 9999, 99999, 999999, 9999999, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99)
CODES = (*_NINES, *(-x for x in (9, *_NINES, 888, 8888, 777, 7777, 998, 997, 9998, 999.25)))

# A negative code lies further below the other values than this share of their range.
_GAP = 0.75
# Real values are more often large than negative, so a positive code is this many times any other.
_TIMES = 2.5


def is_far(code: float, low: float, high: float) -> bool:
    """Whether a code cannot be a value, in a column whose values run from `low` to `high`."""
    if code > 0:
        return code > _TIMES * max(high, -low)
    is_apart = low - code > _GAP * max(high - low, -low)
    if code == -9:  # which may well be a logarithm or a temperature
        return is_apart and low >= 0
    return is_apart or low >= 0


def missing_codes(cells: Floats) -> tuple[float, ...]:
    """The codes in a column that are far from its other values."""
    is_code = np.isin(cells, CODES)
    if not is_code.any():
        return ()
    values = np.unique(cells[~is_code & ~np.isnan(cells)])
    if len(values) < 2:
        return ()
    low, high, found = values[0], values[-1], []
    is_price_list = (values % 100 == 99).any()
    for code in sorted(np.unique(cells[is_code]).tolist(), key=abs):
        if is_far(code, low, high) and not (is_price_list and code > 0):
            found.append(code)
        else:
            low, high = min(low, code), max(high, code)
    return tuple(found)
