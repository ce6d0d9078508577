"""Of the sets of constants that give one named curve, the set that means what its names say."""

from dataclasses import replace

import numpy as np

from steadfit._arrays import Flags, Floats
from steadfit._expression.operators import evaluate
from steadfit._expression.parsing import Parser
from steadfit._expression.tree import Label, Symbol, symbols_in
from steadfit._fitting.curves import CURVES, Mirror, curve_expression
from steadfit._fitting.form_fit import FormFit, with_top_above
from steadfit._fitting.forms import Form
from steadfit._fitting.objective import Objective, bounds_of, with_estimates

# Two sets of constants give the same curve if no mean differs by this share of the largest target.
_SAME = 1e-9


def own_names(form: Form) -> dict[Symbol, Symbol]:
    """Each constant of a named curve, with the form's symbol for it: numbered, or swapped."""
    listed = symbols_in(curve_expression(str(form.curve)))
    return dict(zip(listed, symbols_in(form.expression), strict=True))


def as_named(fit: FormFit) -> FormFit:
    """The same curves, with a named curve's constants changed to mean what their names say."""
    if fit.form.curve is None:
        return fit
    for mirror in CURVES[fit.form.curve].mirrors:
        fit = _mirrored(fit, mirror)
    # Where no mirror image would do, the plateaus of a single curve can still exchange names.
    names = own_names(fit.form)
    plateaus = sorted(names[x].name for x in (Symbol("bottom"), Symbol("top")) if x in names)
    is_one_curve = all(each.level is None for each in fit.parameters)
    if is_one_curve and len(plateaus) == 2 and fit.options.bounds.keys().isdisjoint(plateaus):
        return with_top_above(fit, *plateaus)
    return fit


def _mirrored(fit: FormFit, mirror: Mirror) -> FormFit:
    """The fit with the mirror's changes in each level that needs them and keeps its fitted means.

    The means move where levels share a changed constant, or where a plateau has run so far away
    that the mirror image loses its digits. The fit is unchanged if a bound would be broken.
    """
    objective = Objective(fit.form.expression, fit.parameters, fit.data)
    codes, levels = np.zeros(len(fit.data), int), list[Label | None]([None])
    if fit.data.levels is not None:
        codes, levels = fit.data.level_codes[0], [*fit.data.level_codes[1]]
    place_of = {(each.name, each.level): place for place, each in enumerate(fit.parameters)}
    places = {
        symbol: np.array(
            [place_of.get((own.name, x), place_of.get((own.name, None))) for x in levels]
        )
        for symbol, own in own_names(fit.form).items()
    }
    values = {symbol: objective.start[own] for symbol, own in places.items()}

    def value_of(text: str) -> Floats:
        return np.asarray(evaluate(Parser(text, (), {}).parse(), values))

    def changed_in(chosen: Flags) -> Floats:
        constants = objective.start.copy()
        for name, text in mirror.changes.items():
            constants[places[Symbol(name)][chosen]] = value_of(text)[chosen]
        return constants

    def has_moved(constants: Floats) -> Flags:
        with np.errstate(all="ignore"):
            moves = objective.residuals(constants) - objective.residuals(objective.start)
        return np.bincount(codes, ~(np.abs(moves) <= _SAME)) > 0

    is_wrong = value_of(mirror.condition) > 0
    constants = changed_in(is_wrong & ~has_moved(changed_in(is_wrong)))
    low, high = bounds_of(fit.parameters)
    if has_moved(constants).any() or (constants < low).any() or (constants > high).any():
        return fit
    return replace(fit, parameters=with_estimates(fit.parameters, constants))
