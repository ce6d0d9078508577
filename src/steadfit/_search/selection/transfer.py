"""With a source and without it: two selections on one set of splits of the user's own rows."""

import numpy as np
import pandas as pd

from steadfit._model.assessment import Transfer
from steadfit._search.selection.model_selection import Selection, select_model
from steadfit._search.settings import Settings
from steadfit._search.teachers.sources import Source
from steadfit._search.validation.comparison import Comparison
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.scores import score

# The source must lead by this many standard errors, averaged over the teachers and the formula.
# The formula's lead is what matters, but on few rows the teachers' is the steadier sign.
_MARGIN = 1.5
# Any lead will do where the source's own model, which has seen none of the user's rows,
# correlates with their targets by this many standard errors: it is then clearly related.
# If it also improves the teachers, the formula may trail by as much, which on few rows is luck.
_RELATED = 2.0


def with_sources(
    alone: Selection, sources: list[Source], settings: Settings
) -> tuple[Selection, Transfer]:
    """The selection that stands, and whether the sources helped."""
    plan, rows = alone.plan, alone.plan.rows
    rmse_alone = score(rows, plan.splits, alone.chosen.predictions).rmse
    if not sources or plan.is_empty:
        return alone, Transfer("did not help", rmse_alone, rmse_alone)
    helped = select_model(CrossValidation(rows, plan.splits, settings, plan.seed, sources))

    comparison = Comparison(plan)
    formulas = comparison.lead(helped.chosen.predictions, alone.chosen.predictions)
    teachers = comparison.lead(
        *(s.context.teachers.held_out(s.context.scales[0]) for s in (helped, alone))
    )
    theirs = [source.model(settings.scales[0]).predict(rows.cells) for source in sources]
    with np.errstate(all="ignore"):  # a constant prediction has no correlation
        agreement = np.abs(np.corrcoef(pd.DataFrame([rows.target, *theirs]).rank(axis=1))[0, 1:])
    related = (agreement * np.sqrt(len(rows) - 1) > _RELATED).any()
    rmse = score(rows, plan.splits, helped.chosen.predictions).rmse
    if formulas > 0 and (related or (formulas + teachers) / 2 > _MARGIN):
        return helped, Transfer("helped", rmse_alone, rmse)
    if related and teachers > 0 and formulas > -_RELATED:
        return helped, Transfer("unclear", rmse_alone, rmse)
    return alone, Transfer("did not help", rmse_alone, rmse)
