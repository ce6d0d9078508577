"""Choosing the terms that several classes share, and rounding their constants."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.digits import round_within
from steadfit._expression.operators import Values, evaluate
from steadfit._expression.tree import Expression, features_in
from steadfit._fitting.multinomial import MultinomialFit, MultinomialProblem
from steadfit._model.class_equation import ClassEquation
from steadfit._model.equation import Term
from steadfit._model.family import Multinomial
from steadfit._model.rounding import ROUNDING_SHARE
from steadfit._model.rows import Sample
from steadfit._search.validation.plan import TrainingSet

# The score test only ranks terms roughly, so this many of its best are fitted in each step.
_FITTED_TRIALS = 3
# A term must keep this share of its variance beside the others, or they would cancel.
_OWN_SHARE = 0.02


class SharedTerms:
    """Forward selection by the multinomial deviance. Regressor 0 is the intercept; the `plain`
    columns follow, and then the `bent` terms, which cost more."""

    def __init__(
        self,
        plain: Sequence[Expression],
        bent: Sequence[Expression],
        values: Values,
        targets: Floats,
        weights: Floats,
    ) -> None:
        self._terms = list(dict.fromkeys([*plain, *bent]))
        outputs = np.array([evaluate(term, values) for term in self._terms])
        units = np.abs(outputs).max(axis=1).clip(1e-300)
        scaled = outputs / units[:, None]
        means, deviations = scaled.mean(axis=1), scaled.std(axis=1).clip(1e-12)
        self._means, self._deviations = units * means, units * deviations
        standardised = (scaled - means[:, None]) / deviations[:, None]
        regressors = np.vstack([np.ones(len(weights)), standardised])
        self._correlations = regressors @ regressors.T / len(weights)
        self._problem = MultinomialProblem(regressors, targets, weights)
        self._total_weight = float(weights.sum())
        self._is_bent = np.arange(len(regressors)) > len(plain)
        self._columns = [set(), *({x.column for x in features_in(t)} for t in self._terms)]

    def path(self, training: TrainingSet, bend_price: float) -> Iterator[MultinomialFit]:
        """Fits of one term, then two, and so on; of those, the ones with the required columns.
        A term that is not plain must lower a row's deviance by `bend_price` more."""
        costs = bend_price * self._total_weight * self._is_bent
        missing, fit = set(training.settings.constraints.required), self._problem.fit([0])
        for _ in range(training.settings.most_terms(training.support)):
            ranked = np.argsort(costs - self._problem.gains(fit), kind="stable").tolist()
            sets = ([*fit.chosen, x] for x in ranked if not missing or missing & self._columns[x])
            likeliest = islice(filter(self._is_distinct, sets), _FITTED_TRIALS)
            if not (trials := [self._problem.fit(each, fit) for each in likeliest]):
                return
            fit = min(trials, key=lambda each: each.deviance + costs[each.chosen[-1]])
            missing -= self._columns[fit.chosen[-1]]
            if not missing:
                yield fit

    def _is_distinct(self, chosen: list[int]) -> bool:
        correlations = self._correlations[np.ix_(chosen, chosen)] + 1e-9 * np.eye(len(chosen))
        return bool(np.linalg.inv(correlations).diagonal().max() < 1 / _OWN_SHARE)

    def equation(self, fit: MultinomialFit, sample: Sample) -> ClassEquation:
        """In the columns' own units, with the terms that matter most first."""
        coefficients = np.c_[np.zeros(len(fit.chosen)), fit.coefficients]
        order = 1 + np.argsort(-self._problem.losses(fit)[1:], kind="stable")
        places = np.array(fit.chosen)[order] - 1
        terms = [self._terms[place] for place in places]
        ordered = coefficients[[0, *order]]
        return class_equation(sample, terms, ordered, self._means[places], self._deviations[places])


def class_equation(
    sample: Sample, terms: list[Expression], standardised: Floats, means: Floats, deviations: Floats
) -> ClassEquation:
    """The equation with short constants, from the coefficients of terms that were standardised by
    these means and deviations. Their shape is (1 + terms, classes), with the intercepts first.
    Rounding one moves a typical chance by up to `ROUNDING_SHARE` of itself."""
    family = sample.family
    assert isinstance(family, Multinomial)
    coefficients = []
    for at_means, *effects in (standardised - standardised[:, [family.reference]]).T.tolist():
        pairs = zip(effects, deviations.tolist(), strict=True)
        slopes = [round_within(effect / size, ROUNDING_SHARE / size) for effect, size in pairs]
        intercept = round_within(at_means - float(means @ slopes), ROUNDING_SHARE)
        coefficients.append((intercept, *slopes))
    shared = sample.equation(0.0, (Term(1.0, term) for term in terms), family.scale)
    return ClassEquation(
        **vars(shared),
        classes=family.classes,
        reference=family.reference,
        coefficients=tuple(coefficients),
    )
