"""A typed form's own fits, by which its doubtful rows are judged."""

import math
from dataclasses import replace

import numpy as np

from steadfit._arrays import Flags
from steadfit._design.plain_fit import Fit
from steadfit._fitting.form_fit import FormFit, fit_pooled
from steadfit._fitting.forms import Form, FormOptions
from steadfit._fitting.global_search import QUICK
from steadfit._fitting.levels import fit_by_level
from steadfit._fitting.objective import Objective, Observations
from steadfit._model.equation import SCALES
from steadfit._model.rows import Rows
from steadfit._search.forms.fitting import observations

# A row within so many deviations of the others' curve is no slip, and needs no refit to show it.
_NEAR = 4.0


def form_fits(rows: Rows, forms: tuple[Form, ...], options: FormOptions, kept: Flags) -> list[Fit]:
    """Each form fitted to the `kept` rows, with even noise and with noise in proportion."""
    has_logs = rows.target.min() > 0 and not rows.family.is_discrete
    sample, fits = rows.encoded(), []
    options = replace(options, variance="constant", shared=options.shared or ())
    for form in forms:
        for scale in SCALES if has_logs else SCALES[:1]:
            data = observations(rows, sample, [form], scale, options.by)
            data = replace(data, is_linked=data.is_linked and form.curve is None)
            rest = _fitted(form, options, data.take(kept))
            if rest is not None and rest.count < kept.sum() - 1:
                fits.append(_with_other_rows(rest, data, kept))
    return fits


def _fitted(form: Form, options: FormOptions, data: Observations) -> FormFit | None:
    pooled = fit_pooled(form, options, data, QUICK, np.random.default_rng(0))
    return None if pooled is None else fit_by_level(pooled, None)


def _with_other_rows(rest: FormFit, data: Observations, kept: Flags) -> Fit:
    """A fit to the `kept` rows, with residuals for the other rows too.

    A far row's residual is the root of the deviance that it would add to the fit.
    """
    objective = Objective(rest.form.expression, rest.parameters, data)
    with np.errstate(all="ignore"):
        expected = np.nan_to_num(objective.means(objective.start))
        residuals = -data.likelihood.residuals(expected) * data.likelihood.unit
    count, target = int(kept.sum()), data.target[kept]
    before, freedom = rest.residual_norm, count - rest.count
    is_far = ~kept & ~(np.abs(residuals) < _NEAR * before / math.sqrt(freedom))
    # The rows that are left may not show a peak or a step that the form can follow.
    whole = _fitted(rest.form, rest.options, data) if is_far.any() else None
    for row in np.flatnonzero(is_far):
        with_row = data.take(kept | (np.arange(len(data)) == row))
        after = min(
            replace(each, data=with_row).restarted(each.parameters).residual_norm
            for each in filter(None, (rest, whole))
        )
        added = math.sqrt(max(after - before, 0)) * math.sqrt(after + before)
        residuals[row] = math.copysign(added, residuals[row])
    residuals[kept] *= math.sqrt(count / freedom)
    held_out_error = before / freedom * math.sqrt(count / data.weights.mean())
    sizes = data.family.deviation(data.family.first_means(target)) * np.ones(count)
    log_likelihood = -count * math.log(held_out_error) - float(np.log(sizes).sum())
    return Fit(expected, residuals, log_likelihood, freedom)
