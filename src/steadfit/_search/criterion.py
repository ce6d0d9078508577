"""The one penalised criterion by which fits to the same rows are compared. Lower is better."""

import math

# Beyond the BIC, each constant costs this, since there are many shapes to be lucky with.
_CONSTANT_PRICE = 1.0
# A term that a search has picked was the best of thousands, and costs this much more.
_SEARCH_PRICE = 5.0
# A shape with many constants is tried only where there are so many rows for each.
ROWS_A_CONSTANT = 2.5
# A path of ever longer formulas goes this far past its best, in case the error falls again.
SPARE_TERMS = 2


def constant_price(rows: int) -> float:
    return math.log(rows) + _CONSTANT_PRICE


def penalised(misfit: float, constants: int, rows: int, searched_terms: int = 0) -> float:
    """The BIC with AICc's correction for few rows, given −2 × the log-likelihood."""
    spare = rows - constants - 1
    few_rows = 2 * constants * (constants + 1) / spare if spare > 0 else math.inf
    return misfit + constants * constant_price(rows) + few_rows + searched_terms * _SEARCH_PRICE


def misfit_of(unexplained: float, rows: int) -> float:
    """−2 × the log-likelihood of a least-squares fit that leaves that share of the variance, up to
    a constant. Errors under a billionth count as rounding, so exact fits compare by length."""
    return rows * math.log(unexplained + 1e-18)
