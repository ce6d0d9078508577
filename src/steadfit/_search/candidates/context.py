"""The slow work that several candidates share. Each part is done when one first asks for it."""

from functools import cached_property, partial

from steadfit._arrays import Floats
from steadfit._model.equation import SCALES, Scale
from steadfit._search.laws.fold_search import Laws, LawSearch, fit_curve
from steadfit._search.teachers.ensemble import TeacherEnsemble
from steadfit._search.teachers.models import QUICK_TEACHERS, evolved_teachers
from steadfit._search.teachers.transfer_strategies import QUICK_STRATEGIES, SLOW_STRATEGIES
from steadfit._search.validation.baselines import baseline_predictions
from steadfit._search.validation.comparison import CLEAR, Comparison
from steadfit._search.validation.plan import CrossValidation


class SearchContext:
    def __init__(self, plan: CrossValidation) -> None:
        self.plan, self.settings = plan, plan.settings
        # A law is printed on the linear scale, however it was fitted; and owes nothing to a source.
        self.allows_laws = "linear" in plan.settings.scales and not (plan.sources or plan.is_empty)

    @cached_property
    def baselines(self) -> dict[str, Floats]:
        return baseline_predictions(self.plan)

    @cached_property
    def has_signal(self) -> bool:
        """Whether some baseline clearly beats the mean."""
        comparison, mean = Comparison(self.plan, self.plan.final), self.baselines["mean"]
        return any(comparison.lead(each, mean) > CLEAR for each in self.baselines.values())

    @cached_property
    def _quick_teachers(self) -> TeacherEnsemble:
        ensemble, strategies = (
            TeacherEnsemble(self.plan),
            QUICK_STRATEGIES * bool(self.plan.sources),
        )
        monitor = self.settings.monitor.part(0.0, 0.2)
        ensemble.train([*strategies, *QUICK_TEACHERS], self.settings.scales, monitor)
        return ensemble

    @cached_property
    def scales(self) -> tuple[Scale, ...]:
        """The log scale doubles the work, so it goes where the quick teachers all reject it."""
        ensemble = self._quick_teachers
        if len(self.settings.scales) == 1:
            return self.settings.scales
        linear, log = map(ensemble.held_out, SCALES)
        leads = (Comparison(self.plan, t).log_lead(linear, log) for t in self.plan.training_sets)
        return SCALES if any(lead > 0 for lead in leads) else ("linear",)

    @cached_property
    def curves(self) -> dict[Scale, Laws]:
        """The best standard curve of each training set."""
        return {scale: self.plan.map(partial(fit_curve, scale)) for scale in self.settings.scales}

    @cached_property
    def laws(self) -> LawSearch:
        scale, search = self.scales[-1], LawSearch(self.plan, self.curves)
        search.run(scale, self._quick_teachers.error())
        return search

    @cached_property
    def teachers(self) -> TeacherEnsemble:
        """With the slow ones too, unless an exact law has left them nothing to add."""
        scales = self.scales
        if not (self.allows_laws and self.laws.is_exact):
            slow = SLOW_STRATEGIES if self.plan.sources else evolved_teachers(self.settings.effort)
            self._quick_teachers.train(slow, scales, self.settings.monitor.part(0.4, 0.7))
        return self._quick_teachers
