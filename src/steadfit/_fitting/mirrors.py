"""Of the sets of constants that give one named curve, the set that means what its names say."""

from dataclasses import replace

import numpy as np

from steadfit._expression.operators import evaluate
from steadfit._expression.parsing import Parser
from steadfit._expression.tree import Symbol, symbols_in
from steadfit._fitting.curves import CURVES, Mirror, curve_expression
from steadfit._fitting.form_fit import FormFit, with_top_above
from steadfit._fitting.forms import Form
from steadfit._fitting.objective import bounds_of, with_estimates
from steadfit._model.estimates import Parameter

# A plateau this many times the targets' size has run away. In the mirror image the curve would be
# the difference of two such numbers, and lose its digits.
_RUNAWAY = 1e7


def own_names(form: Form) -> dict[Symbol, Symbol]:
    """A named curve's constants as the form has them: numbered, or with the plateaus swapped."""
    listed = symbols_in(curve_expression(str(form.curve)))
    return dict(zip(listed, symbols_in(form.expression), strict=True))


def as_named(fit: FormFit) -> FormFit:
    """The same fit, with each level turned to the meant one of its mirror images."""
    parameters, farthest = fit.parameters, _RUNAWAY * fit.data.likelihood.unit
    for mirror in CURVES[fit.form.curve].mirrors if fit.form.curve else ():
        parameters = _turned(parameters, mirror, own_names(fit.form), farthest)
    fit = replace(fit, parameters=parameters)
    free = {p.name: p.estimate for p in parameters if p.name not in fit.options.bounds}
    is_one_curve = fit.form.curve and all(each.level is None for each in parameters)
    if is_one_curve and "bottom" in free and free.get("top", 0) < -farthest:
        return with_top_above(fit, "bottom", "top")
    return fit


def _turned(
    parameters: tuple[Parameter, ...], mirror: Mirror, names: dict[Symbol, Symbol], farthest: float
) -> tuple[Parameter, ...]:
    """Unchanged if that would break a bound, or part what the levels share."""
    place_of = {(each.name, each.level): place for place, each in enumerate(parameters)}
    levels = [*{each.level for each in parameters} - {None}] or [None]
    places = {
        symbol: [place_of.get((own.name, x), place_of.get((own.name, None), -1)) for x in levels]
        for symbol, own in names.items()
    }
    before = np.array([each.estimate for each in parameters])
    values, after = {symbol: before[own] for symbol, own in places.items()}, before.copy()
    is_wrong = evaluate(Parser(mirror.condition, (), {}).parse(), values)
    if "top" in mirror.changes:
        is_wrong = np.logical_and(is_wrong, np.abs(values[Symbol("top")]) < farthest)
    for name, text in mirror.changes.items():
        symbol = Symbol(name)
        wanted = np.where(is_wrong, evaluate(Parser(text, (), {}).parse(), values), values[symbol])
        after[places[symbol]] = wanted
        if (after[places[symbol]] != wanted).any():
            return parameters
    low, high = bounds_of(parameters)
    is_allowed = ((low <= after) & (after <= high)).all()
    return with_estimates(parameters, after) if is_allowed else parameters
