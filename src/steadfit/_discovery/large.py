"""Large tables: the search sees a sample of the rows, and the final fit sees them all."""

import math
from dataclasses import replace

import numpy as np

from steadfit._arrays import Flags
from steadfit._discovery.brief import Brief
from steadfit._discovery.candidates import Evaluator, unbiased
from steadfit._discovery.demands import Referee
from steadfit._discovery.lessons import on_scale
from steadfit._engine.compiling import Deadline
from steadfit._formula.bounds import bounds
from steadfit._formula.equation import Equation, Term
from steadfit._formula.rows import Sample

# More rows than this no longer change which terms a short formula should have.
MOST_ROWS = 5000
# Under a time limit, a finished search of a sample beats a stunted one of all rows. A search takes
# about a second for each hundred rows.
_ROWS_A_SECOND, _LEAST_ROWS = 100, 200


def searched_rows(count: int, deadline: Deadline, rng: np.random.Generator) -> Flags:
    affordable = math.inf if deadline.seconds is None else _ROWS_A_SECOND * deadline.seconds
    return rng.permutation(count) < np.clip(affordable, _LEAST_ROWS, MOST_ROWS)


def refitted(draft: Equation, whole: Sample, brief: Brief) -> Equation:
    """The same terms, with coefficients, ranges and fills from all rows."""
    count, has_intercept = len(whole.target), bool(draft.intercept)
    draft = replace(draft, columns=whole.equation(0, draft.terms).columns)
    if (draft.low, draft.high) != (None, None):
        draft = draft.clipped(*bounds(brief.clip, whole.target))
    if not draft.terms:
        return replace(draft, intercept=whole.mean(whole.target))
    features, target = draft.transform(whole.values, count), on_scale(whole.target, draft.scale)
    means = has_intercept * (whole.weights @ features) / count
    features -= means
    units, mean = np.abs(features).max(axis=0), has_intercept * whole.mean(target)
    roots = np.sqrt(whole.weights)
    slopes = np.linalg.lstsq(features / units * roots[:, None], (target - mean) * roots)[0] / units
    terms = [
        Term(float(slope), term.expression) for slope, term in zip(slopes, draft.terms, strict=True)
    ]
    if not Referee(brief.demands, whole).accepts(terms):
        return draft
    fitted = replace(draft, intercept=float(mean - slopes @ means), terms=tuple(terms))
    return unbiased(fitted, whole, Evaluator(whole.values, count))
