"""With a source and without it: two contests on one set of folds of the user's own rows."""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from steadfit._arrays import Flags
from steadfit._discovery.brief import Brief
from steadfit._discovery.contest import Contest
from steadfit._discovery.judging import Judge
from steadfit._discovery.lessons import Course
from steadfit._discovery.scores import score
from steadfit._discovery.sources import Source
from steadfit._results.assessment import Transfer

# The source must lead by this many standard errors, averaged over the committee and the formula.
# The formula's lead is what matters, but on few rows the committee's is the steadier sign.
_MARGIN = 1.5
# Any lead will do where the source's own model, which has seen none of the user's rows,
# correlates with their targets by this many standard errors: it is then clearly related.
_RELATED = 2.0


def with_sources(
    alone: Contest, sources: list[Source], brief: Brief, seed: int
) -> tuple[Contest, Transfer]:
    """The contest whose winner stands, and whether the sources helped."""
    course = alone.course
    rows, folds = course.rows, course.folds
    rmse_alone = score(rows, folds, alone.predictions).rmse
    if not sources or course.lessons[-1].is_empty:
        return alone, Transfer("did not help", rmse_alone, rmse_alone)
    borrowed = Contest.of(Course.of(rows, folds, brief, seed, sources))

    opinions = [rankdata(source.model(brief.scales[0]).predict(rows.cells)) for source in sources]
    ranks = rankdata(rows.target)

    def helps(among: Flags) -> bool:
        judge = Judge(course, among)
        formulas = judge.lead(borrowed.predictions, alone.predictions)
        committees = judge.lead(borrowed.committee_predictions, alone.committee_predictions)
        with np.errstate(all="ignore"):  # a constant opinion has no correlation
            agreement = np.abs(np.corrcoef(np.array([ranks, *opinions])[:, among])[0, 1:])
        related = (agreement * np.sqrt(among.sum() - 1) > _RELATED).any()
        return formulas > 0 and bool(related or (formulas + committees) / 2 > _MARGIN)

    predictions = alone.predictions.copy()
    for held_out in map(folds.held_out, range(len(folds))):
        if helps(~held_out):
            predictions[held_out] = borrowed.predictions[held_out]
    helped = helps(np.ones(len(rows), bool))
    rmse = score(rows, folds, borrowed.predictions).rmse
    transfer = Transfer("helped" if helped else "did not help", rmse_alone, rmse)
    return (replace(borrowed, predictions=predictions) if helped else alone), transfer
