"""Large tables: the search sees a sample of the rows, and the final fit sees them all."""

import math
from dataclasses import replace

import numpy as np

from steadfit._arrays import Flags
from steadfit._model.clipping import bounds
from steadfit._model.equation import Equation
from steadfit._model.limits import with_limits
from steadfit._model.rows import Sample
from steadfit._progress import Deadline
from steadfit._search.constraints import ConstraintCheck
from steadfit._search.path_evaluation import Evaluator, unbiased, with_coefficients
from steadfit._search.settings import Settings

# More rows than this no longer change which terms a short formula should have.
MOST_ROWS = 5000
# Under a time limit, a finished search of a sample beats a stunted one of all rows. A search takes
# about a second for each hundred rows.
_ROWS_A_SECOND, _LEAST_ROWS = 100, 200


def searched_rows(count: int, deadline: Deadline, rng: np.random.Generator) -> Flags:
    affordable = math.inf if deadline.seconds is None else _ROWS_A_SECOND * deadline.seconds
    return rng.permutation(count) < np.clip(affordable, _LEAST_ROWS, MOST_ROWS)


def refitted(draft: Equation, whole: Sample, settings: Settings) -> Equation | None:
    """The draft's terms, with coefficients, ranges and fills from the `whole` table; None if those
    coefficients would break a constraint."""
    count = len(whole.target)
    draft = replace(draft, columns=whole.equation(0, draft.terms).columns)
    draft = with_limits(draft, whole.values)  # which widens them to all rows
    if settings.clip:
        draft = draft.clipped(*bounds(settings.clip, whole.target))
    rows, family = Evaluator(whole.values, count), whole.family.on(draft.scale)
    fitted = with_coefficients(draft, rows, family, whole.target, whole.weights)
    if not ConstraintCheck(settings.constraints, whole).accepts(list(fitted.terms)) and draft.terms:
        return None
    return unbiased(fitted, whole, rows)
