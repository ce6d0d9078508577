"""The slow work that several candidates share. Each part is done when one first asks for it."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from steadfit._arrays import Floats
from steadfit._expression.tree import Numeric
from steadfit._fitting.form_fit import FormFit
from steadfit._model.assessment import CLEAR
from steadfit._model.equation import SCALES
from steadfit._model.family import Scale
from steadfit._search.forms.curve_search import (
    likeliest_column,
    other_columns_matter,
    ranked_curves,
)
from steadfit._search.time.spurious import is_more_than_drift
from steadfit._search.validation.baselines import BASELINES, LAST_VALUE, baseline_predictions
from steadfit._search.validation.comparison import Comparison
from steadfit._search.validation.plan import CrossValidation
from steadfit._search.validation.scores import score
from steadfit._search.workers import run_jobs

# Teachers and laws bring in Numba, which a form does not need, so they are imported on first use.
if TYPE_CHECKING:
    from steadfit._search.laws.fold_search import Laws, LawSearch
    from steadfit._search.teachers.ensemble import TeacherEnsemble

# Named curves are tried where their column alone comes within this of the teachers' R².
_SHORTFALL = 0.05
# A baseline's R² above this is a signal, even where the rows are too few to make it clear.
_PLAIN_SIGNAL = 0.1


class SearchContext:
    def __init__(self, plan: CrossValidation) -> None:
        self.plan, self.settings = plan, plan.settings
        self.baselines, time = baseline_predictions(plan), plan.settings.time
        # Of time alone, teachers have nothing to teach.
        self.is_series = time is not None and list(plan.final.sample.values) == [Numeric(time.name)]
        # A law is printed on the linear scale, however it was fitted; and owes nothing to a source.
        self.allows_curves = "linear" in plan.settings.scales and not (
            plan.sources or plan.is_empty or time
        )
        self.allows_laws = self.allows_curves and plan.rows.censored is None

    @cached_property
    def has_signal(self) -> bool:
        """Whether some baseline clearly beats the mean."""
        plan, mean = self.plan, self.baselines["mean"]
        return any(
            Comparison(plan, plan.final).lead(each, mean) > CLEAR
            or score(plan.rows, plan.splits, each).r2 > _PLAIN_SIGNAL
            for name, each in self.baselines.items()
            if name in BASELINES and self.is_credible(each)
        )

    def is_credible(self, predictions: Floats) -> bool:
        """Unless, in time, they may only have drifted along with the target."""
        last = self.baselines.get(LAST_VALUE)
        return last is None or is_more_than_drift(self.plan, predictions, last)

    @cached_property
    def _quick_teachers(self) -> "TeacherEnsemble":
        from steadfit._search.teachers.ensemble import TeacherEnsemble
        from steadfit._search.teachers.models import DISCRETE_TEACHERS, QUICK_TEACHERS
        from steadfit._search.teachers.transfer_strategies import QUICK_STRATEGIES

        ensemble, strategies = (
            TeacherEnsemble(self.plan),
            QUICK_STRATEGIES * bool(self.plan.sources),
        )
        monitor = self.settings.monitor.part(0.0, 0.2)
        own = DISCRETE_TEACHERS if self.plan.rows.family.is_discrete else QUICK_TEACHERS
        ensemble.train([*strategies, *own], self.settings.scales, monitor)
        return ensemble

    @cached_property
    def scales(self) -> tuple[Scale, ...]:
        """The log scale doubles the work, so it goes where the quick teachers all reject it."""
        ensemble = self._quick_teachers
        if len(self.settings.scales) == 1:
            return self.settings.scales
        linear, log = map(ensemble.held_out, SCALES)
        leads = (
            Comparison(self.plan, t).log_lead(linear, log)
            for t in self.plan.training_sets
            if self.plan.choosing_rows(t).any()
        )
        return SCALES if any(lead > 0 for lead in leads) else ("linear",)

    @cached_property
    def products(self) -> dict[Scale, "Laws"]:
        """The best product of powers, or clean line, of each training set."""
        from steadfit._search.laws.fold_search import fit_product

        return {scale: self.plan.map(partial(fit_product, scale)) for scale in self.settings.scales}

    @cached_property
    def named_curves(self) -> dict[Scale, list[FormFit]]:
        """On all rows, best first. They are tried where one column tells most of the story."""
        final, by = self.plan.final, self.settings.form_options.by
        x, r2 = (
            likeliest_column(final, by)
            if self.allows_curves
            or (by and not (final.rows.family.is_discrete or self.settings.time))
            else (None, 0.0)
        )
        is_alone = by or len({feature.column for feature in final.sample.values}) == 1
        if x is None or (
            not is_alone
            and (
                r2 < 1 - self._quick_teachers.error() ** 2 - _SHORTFALL
                or other_columns_matter(final, x)
            )
        ):
            return {scale: [] for scale in self.settings.scales}
        self.settings.monitor.report("Trying named curves", 0.2)
        scales = self.settings.scales
        jobs = [partial(ranked_curves, final, x, scale) for scale in scales]
        return dict(zip(scales, run_jobs(jobs, self.settings), strict=True))

    @cached_property
    def laws(self) -> "LawSearch":
        from steadfit._search.laws.fold_search import LawSearch

        scale = self.scales[-1]
        search = LawSearch(self.plan, self.products, scale, self._quick_teachers.error())
        search.run({each: fits[0] for each in self.scales if (fits := self.named_curves[each])})
        return search

    @cached_property
    def teachers(self) -> "TeacherEnsemble":
        """With the slow ones too, unless a law or a curve has left them nothing to add."""
        from steadfit._search.teachers.models import evolved_teachers
        from steadfit._search.teachers.transfer_strategies import SLOW_STRATEGIES

        scales = self.scales
        if not (self.allows_laws and self.laws.is_settled):
            slow = SLOW_STRATEGIES if self.plan.sources else evolved_teachers(self.settings.effort)
            self._quick_teachers.train(slow, scales, self.settings.monitor.part(0.4, 0.7))
        return self._quick_teachers
