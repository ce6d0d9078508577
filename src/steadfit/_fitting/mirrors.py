"""Of the sets of constants that give one named curve, the set that means what its names say."""

from dataclasses import replace

import numpy as np

from steadfit._expression.operators import evaluate
from steadfit._expression.parsing import Parser
from steadfit._expression.tree import Symbol, symbols_in
from steadfit._fitting.curves import CURVES, Mirror, curve_expression
from steadfit._fitting.form_fit import FormFit
from steadfit._fitting.forms import Form
from steadfit._fitting.objective import bounds_of, with_estimates
from steadfit._model.estimates import Parameter


def own_names(form: Form) -> dict[Symbol, Symbol]:
    """A named curve's constants as the form has them: numbered, or with the plateaus swapped."""
    listed = symbols_in(curve_expression(str(form.curve)))
    return dict(zip(listed, symbols_in(form.expression), strict=True))


def as_named(fit: FormFit) -> FormFit:
    """The same fit, with each level turned to the meant one of its mirror images."""
    parameters = fit.parameters
    for mirror in CURVES[fit.form.curve].mirrors if fit.form.curve else ():
        parameters = _turned(parameters, mirror, own_names(fit.form))
    return replace(fit, parameters=parameters)


def _turned(
    parameters: tuple[Parameter, ...], mirror: Mirror, names: dict[Symbol, Symbol]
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
    for name, text in mirror.changes.items():
        symbol = Symbol(name)
        wanted = np.where(is_wrong, evaluate(Parser(text, (), {}).parse(), values), values[symbol])
        after[places[symbol]] = wanted
        if (after[places[symbol]] != wanted).any():
            return parameters
    low, high = bounds_of(parameters)
    is_allowed = ((low <= after) & (after <= high)).all()
    return with_estimates(parameters, after) if is_allowed else parameters
