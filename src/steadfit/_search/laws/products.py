"""The simplest laws, which need no search: a product of powers, and a clean line."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.tree import Constant, Expression, Numeric, call, product
from steadfit._fitting.forward_selection import ForwardSelection
from steadfit._fitting.least_squares import regress
from steadfit._model.family import Scale
from steadfit._search.laws.sample import NOISY, Law, LawSample
from steadfit._search.laws.tuning import polished, tuned
from steadfit._search.validation.plan import TrainingSet

# A start that leaves more than this share of the variance is not worth tuning.
_HOPELESS = 0.8
# A line is a law where its error is under this share of the spread.
_CLEAN_LINE = 0.05
# With more columns, a search for a law finds only coincidences.
MOST_COLUMNS = 12
# A law needs few rows, and its search is slow on many. The final tuning uses them all.
MOST_ROWS = 256


def law_sample(training: TrainingSet, scale: Scale, most_rows: int | None = None) -> LawSample:
    """A training set's rows for a search for laws, converted to its `standard_units`."""
    own, units = own_sample(training, scale, most_rows), training.standard_units
    values = {x: units.standard(x, each) for x, each in own.values.items()}
    return replace(own, values=values, target=units.standard_target(own.target))


def own_sample(training: TrainingSet, scale: Scale, most_rows: int | None = None) -> LawSample:
    """At most so many of a training set's rows for fitting a law, in the table's own units."""
    sample = training.sample
    rows = np.sort(training.rng("law rows").permutation(len(training.rows))[:most_rows])
    values = {x: v[rows] for x, v in sample.values.items() if np.ptp(v[rows])}
    if len(values) > MOST_COLUMNS:  # levels take part only where there is room
        values = {x: v for x, v in values.items() if isinstance(x, Numeric)}
    weights = sample.weights[rows] / sample.weights[rows].mean()
    return LawSample(values, sample.target[rows], weights, scale)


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


def fit_product(scale: Scale, training: TrainingSet) -> Law | None:
    """The better of a product of powers and a clean line; None if neither comes near the rows."""
    sample = law_sample(training, scale)
    if not sample.values:
        return None
    starts = (sample.score(each, searched=False) for each in _products_and_line(sample))
    laws = [
        tuned(law.expression, sample, searched=False) for law in starts if law.error**2 < _HOPELESS
    ]
    snapped = [polished(law, sample) if law.error < NOISY else law for law in laws]
    return min(snapped, key=lambda law: law.cost, default=None)
