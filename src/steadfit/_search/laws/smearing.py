"""Duan's smearing: a law that was fitted in logs gives the median, and a factor gives the mean."""

import math
from dataclasses import replace

import numpy as np

from steadfit._columns.columns import spread
from steadfit._expression.rescaling import rescaled
from steadfit._expression.tree import call
from steadfit._search.laws.sample import Law, LawSample


def smeared(law: Law, sample: LawSample) -> Law:
    """The law with the factor in its fitted constants. If none can take it, the factor is one more
    constant, and is left out unless it earns the price of one."""
    if sample.scale != "log":
        return law
    with np.errstate(all="ignore"):
        ratios = sample.target / sample.output(law.expression)
    if not 0 < (factor := float(np.average(ratios, weights=sample.weights))) < math.inf:
        return law
    if (folded := rescaled(law.expression, factor)) is not None:
        return replace(law, expression=folded)
    error = spread(ratios, sample.weights) / math.sqrt(len(sample))
    is_clear = abs(factor - 1) > error * math.sqrt(sample.constant_price)
    return replace(law, expression=call("mul", factor, law.expression)) if is_clear else law
