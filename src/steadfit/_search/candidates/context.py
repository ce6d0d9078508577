"""The slow work that several candidates share. Each part is done when one first asks for it."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from steadfit._arrays import Floats
from steadfit._expression.tree import Numeric
from steadfit._fitting.form_fit import FormFit
from steadfit._model.equation import SCALES
from steadfit._model.family import Scale
from steadfit._search.evidence import SURE
from steadfit._search.forms.curve_search import (
    likeliest_column,
    other_columns_matter,
    ranked_curves,
)
from steadfit._search.laws.products import fit_product
from steadfit._search.laws.sample import NOISY, Law
from steadfit._search.time.spurious import is_more_than_drift
from steadfit._search.validation.baselines import BASELINES, LAST_VALUE, baseline_predictions
from steadfit._search.validation.comparison import Comparison
from steadfit._search.validation.plain_test import plain_p_value
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.scores import score
from steadfit._search.workers import run_jobs

# Teachers and laws bring in Numba, which a form does not need, so they are imported on first use.
if TYPE_CHECKING:
    from steadfit._search.laws.fold_search import LawSearch
    from steadfit._search.teachers.ensemble import TeacherEnsemble

# Named curves are tried where their column alone comes within this of the teachers' R².
_SHORTFALL = 0.05
# A baseline's R² above this is a signal, even where the rows are too few to make it clear. So is a
# plain test's p-value under the second figure.
_PLAIN_SIGNAL, _UNLIKELY = 0.1, 0.02


class SearchContext:
    """The baselines, teachers, curves and laws of one search, for its candidates to read."""

    def __init__(self, plan: CrossValidation) -> None:
        self.plan, self.settings = plan, plan.settings
        self.baselines, time = baseline_predictions(plan), plan.settings.time
        # Of time alone, teachers have nothing to teach.
        is_series = time is not None and list(plan.final.sample.values) == [Numeric(time.name)]
        self.has_teachers = not (plan.is_empty or is_series)
        # A law is printed on the linear scale, however it was fitted; and owes nothing to a source.
        self.allows_curves = "linear" in plan.settings.scales and not (
            plan.sources or plan.is_empty or time
        )
        self.allows_laws = self.allows_curves and plan.rows.censored is None

    @cached_property
    def p_value(self) -> float:
        return plain_p_value(self.plan)

    @cached_property
    def has_signal(self) -> bool:
        """Whether some baseline surely beats the mean, or a plain test finds an effect."""
        plan, mean = self.plan, self.baselines["mean"]
        beats_the_mean = (
            Comparison(plan).lead(each, mean) > SURE
            or score(plan.rows, plan.splits, each).r2 > _PLAIN_SIGNAL
            for name, each in self.baselines.items()
            if name in BASELINES and self.is_credible(each)
        )
        return any(beats_the_mean) or self.p_value < _UNLIKELY

    def shows_signal(self, predictions: Floats) -> bool:
        """Whether a formula with these held-out predictions should be given in place of the mean.
        With a source any lead will do, since the source must then prove itself."""
        comparison = Comparison(self.plan, within_subjects=self.plan.has_subjects)
        lead = comparison.lead(predictions, self.baselines["mean"])
        return lead > (0 if self.plan.sources else SURE) or self.has_signal

    def is_credible(self, predictions: Floats) -> bool:
        """False if the rows are in time, and a shared drift could explain these predictions."""
        last = self.baselines.get(LAST_VALUE)
        return last is None or is_more_than_drift(self.plan, predictions, last)

    @cached_property
    def _quick_teachers(self) -> "TeacherEnsemble":
        from steadfit._search.teachers.ensemble import TeacherEnsemble
        from steadfit._search.teachers.models import BORROWING_TEACHERS, QUICK_TEACHERS

        teachers = BORROWING_TEACHERS if self.plan.sources else QUICK_TEACHERS
        ensemble = TeacherEnsemble(self.plan)
        ensemble.train(teachers, self.settings.scales, self.settings.monitor.part(0.0, 0.2))
        return ensemble

    @cached_property
    def _log_lead(self) -> float:
        """By how many standard errors the quick teachers do better on the log scale: the mean of
        their leads in likelihood and in squared error."""
        comparison = Comparison(self.plan, within_subjects=self.plan.has_subjects)
        linear, log = map(self._quick_teachers.held_out, SCALES)
        likelihood = comparison.gap(comparison.loss(linear), comparison.loss(log, "log"))
        return (likelihood.in_errors + comparison.lead(log, linear)) / 2

    def scales_that_lead(self, by: float) -> tuple[Scale, ...]:
        """The allowed scales, less the log scale unless it leads `by` so many standard errors."""
        allowed = self.settings.scales
        return allowed if len(allowed) == 1 or self._log_lead > by else allowed[:1]

    @property
    def scales(self) -> tuple[Scale, ...]:
        """The scales on which students are fitted: the log scale only where its teachers lead."""
        return self.scales_that_lead(0.0)

    @cached_property
    def products(self) -> dict[Scale, Law | None]:
        """On each scale, the best product of powers for all rows, or a clean line."""
        return {scale: fit_product(scale, self.plan.final) for scale in self.settings.scales}

    @cached_property
    def named_curves(self) -> dict[Scale, list[FormFit]]:
        """Named curves fitted to all rows, best first; none unless one column explains most."""
        final, by = self.plan.final, self.settings.form_options.by
        found: dict[Scale, list[FormFit]] = {scale: [] for scale in self.settings.scales}
        allows_by = by and not (final.rows.family.is_discrete or self.settings.time)
        x, r2 = likeliest_column(final, by) if self.allows_curves or allows_by else (None, 0.0)
        is_alone = by or final.has_one_column
        if x is None or not (is_alone or self._explains_most(x, r2)):
            return found
        self.settings.monitor.report("Trying named curves", 0.2)
        scales = self.settings.scales if is_alone else self.scales
        jobs = [partial(ranked_curves, final, x, scale) for scale in scales]
        return found | dict(zip(scales, run_jobs(jobs, self.settings), strict=True))

    def _explains_most(self, x: Numeric, r2: float) -> bool:
        """Whether a curve in `x` alone, with about that R², could beat a sum in all columns."""
        error = self._quick_teachers.error()
        is_close = error < NOISY and r2 > 1 - error**2 - _SHORTFALL
        return is_close and not other_columns_matter(self.plan.final, x)

    @cached_property
    def laws(self) -> "LawSearch":
        from steadfit._search.laws.fold_search import LawSearch

        scale = self.scales[-1]
        search = LawSearch(self.plan, self.products, scale, self._quick_teachers.error())
        search.run({each: fits[0] for each in self.scales if (fits := self.named_curves[each])})
        return search

    @cached_property
    def teachers(self) -> "TeacherEnsemble":
        """The trained teachers; only the quick ones where a law or a curve leaves just noise."""
        from steadfit._search.teachers.models import evolved_teachers

        scales = self.scales
        if not (self.plan.sources or (self.allows_laws and self.laws.is_settled)):
            slow = evolved_teachers(self.settings.effort)
            self._quick_teachers.train(slow, scales, self.settings.monitor.part(0.4, 0.7))
        return self._quick_teachers
