"""Which likelihood a table's rows have."""

from steadfit._likelihood.censoring import CensoredLikelihood
from steadfit._likelihood.dependence import Dependence, Groups, Serial
from steadfit._likelihood.dispersion import Dispersion, Known, Quasi
from steadfit._likelihood.likelihood import Likelihood
from steadfit._model.family import Scale
from steadfit._model.rows import Rows


def likelihood_of(rows: Rows, scale: Scale) -> Likelihood:
    """The likelihood of the rows' targets, for a formula whose errors are even on that scale."""
    dispersion = Quasi() if rows.family.is_discrete else Dispersion()
    if rows.sigma is not None or rows.is_binary:
        dispersion = Known()
    dependence: list[Dependence] = []
    if rows.groups is not None:
        dependence.append(Groups(rows.groups))
    if rows.times is not None:
        dependence.append(Serial(rows.times))
    parts = rows.family.on(scale), rows.target, rows.weights, dispersion, tuple(dependence)
    if rows.censored is None:
        return Likelihood(*parts)
    return CensoredLikelihood(*parts, sides=rows.censored)
