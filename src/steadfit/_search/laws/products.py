"""The simplest laws, which need no search: a product of powers, and a clean line."""

from collections.abc import Iterator

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.tree import Constant, Expression, call, product
from steadfit._fitting.forward_selection import ForwardSelection
from steadfit._fitting.least_squares import regress
from steadfit._search.laws.sample import NOISY, Law, LawSample
from steadfit._search.laws.tuning import polished, tuned

# A start that leaves more than this share of the variance is not worth tuning.
_HOPELESS = 0.8
# A line is a law where its error is under this share of the spread.
_CLEAN_LINE = 0.05


def _stepwise(
    features: dict[Expression, Floats], target: Floats, weights: Floats, sample: LawSample
) -> tuple[float, dict[Expression, float]]:
    """A linear regression on the features that the BIC keeps: its intercept and slopes."""
    columns = np.array(list(features.values()))
    selection, names = ForwardSelection.among(columns, target, weights), list(features)
    chosen, deviance = selection.chosen, sample.deviance(1.0)
    while len(chosen) < len(sample) // 3 and selection.grow():
        before, deviance = deviance, sample.deviance(float(np.sum(selection.residuals() ** 2)))
        if before - deviance < sample.constant_price:
            break
        chosen = selection.chosen
    intercept, slopes = regress(columns[chosen], target, weights)
    return float(intercept), {names[i]: float(s) for i, s in zip(chosen, slopes, strict=True)}


def _products_and_line(sample: LawSample) -> Iterator[Expression]:
    plain: dict[Expression, Floats] = dict(sample.values.items())
    intercept, slopes = _stepwise(plain, sample.target, sample.weights, sample)
    line: Expression = Constant(intercept)
    for x, slope in slopes.items():
        line = call("add", line, call("mul", slope, x))
    # A noisy line is the business of another candidate, whose predictions are clipped.
    if sample.score(line, searched=False).error < _CLEAN_LINE:
        yield line

    logs = {x: np.log(np.abs(values)) for x, values in plain.items() if values.all()}
    if logs and sample.target.all():
        _, slopes = _stepwise(logs, np.log(np.abs(sample.target)), sample.ratio_weights, sample)
        # A column that is ever negative has only whole powers.
        powers = ((x, p if plain[x].min() > 0 else round(p)) for x, p in slopes.items())
        yield sample.scaled(product([call("pow", x, p) for x, p in powers]))


def best_product(sample: LawSample) -> Law | None:
    """By BIC, or None where none comes near the rows."""
    starts = (sample.score(each, searched=False) for each in _products_and_line(sample))
    laws = [
        tuned(law.expression, sample, searched=False) for law in starts if law.error**2 < _HOPELESS
    ]
    snapped = [polished(law, sample) if law.error < NOISY else law for law in laws]
    return min(snapped, key=lambda law: law.cost, default=None)
