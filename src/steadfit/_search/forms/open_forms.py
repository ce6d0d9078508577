"""A form that ends in `...`: terms are searched for what it leaves, and all is fitted together."""

from dataclasses import replace

from steadfit._expression.operators import evaluate
from steadfit._expression.tree import (
    ONE,
    Constant,
    Expression,
    Level,
    Symbol,
    addends,
    factors,
    product,
    substituted,
    symbols_in,
)
from steadfit._fitting.form_fit import FormFit
from steadfit._fitting.forms import joined
from steadfit._fitting.levels import fit_by_level
from steadfit._model.equation import Term
from steadfit._model.estimates import Parameter
from steadfit._model.naming import with_named_constants
from steadfit._search.constraints import ConstraintCheck, Constraints
from steadfit._search.criterion import penalised
from steadfit._search.student.factors import Vocabulary
from steadfit._search.student.term_search import LabelledRows, TermSearch
from steadfit._search.validation.plan import TrainingSet

# The form first takes up some of what the terms should, so the search is repeated.
_ROUNDS = 2


def completed(fit: FormFit, training: TrainingSet) -> FormFit:
    """The fit of an open form's own part, with the searched terms that these rows support."""
    sample, count, by = training.sample, len(training.rows), fit.options.by
    values = sample.values if any(x.column != by for x in sample.values) else {}
    data = replace(fit.data, values={**fit.data.values, **values})
    fit, given = replace(fit, data=data), _parts(fit.form.expression)
    best = _with_terms(fit, 0.0, [], training)
    lacking = ConstraintCheck(training.settings.constraints, sample).missing([fit.form.expression])
    check = ConstraintCheck(Constraints(required=lacking - {by}), sample)

    def criterion(each: FormFit) -> tuple[int, float]:
        added = sum(
            not isinstance(p, Symbol) for _, p in _parts(each.form.expression)[len(given) :]
        )
        missing = check.missing([each.form.expression])
        return len(missing), penalised(each.misfit, each.count, count, added)

    for _ in range(_ROUNDS if values else 0):
        parts = _parts(best.expression())
        own = joined([p for i, p in enumerate(parts) if i < len(given) or isinstance(p[1], Symbol)])
        family, values_now = data.family, training.values(training.rows.cells)
        left, weights = (
            sample.target,
            sample.weights / family.deviation(family.first_means(sample.target)) ** 2,
        )
        if data.is_linked:
            means = family.softened(best.means(), sample.typical_target())
            left, weights = (
                family.working_response(left, family.link(means)),
                sample.weights * family.information(means),
            )
        left = left - evaluate(own, values_now)
        vocabulary = Vocabulary(values, "linear", training.settings)
        search = TermSearch(LabelledRows(values, left, weights, count), vocabulary, check)
        for intercept, terms, _ in search.path(training.settings, count):
            longer = _with_terms(fit, intercept, _for_any_level(terms, by), training)
            best = min(best, longer, key=criterion)
            if len(addends(longer.form.expression)) > len(addends(best.form.expression)) + 2:
                break
    return best


def _for_any_level(terms: list[Term], by: str | None) -> list[Term]:
    """The terms without their conditions on the `by` column, whose levels each get a constant."""
    shapes: dict[Expression, float] = {}
    for term in terms:
        kept = [
            x for x in factors(term.expression) if not (isinstance(x, Level) and x.column == by)
        ]
        shapes.setdefault(product(kept), term.coefficient)
    return [Term(coefficient, shape) for shape, coefficient in shapes.items() if shape != ONE]


def _parts(expression: Expression) -> list[tuple[float, Expression]]:
    return [] if expression == Constant(0.0) else addends(expression)


def _with_terms(
    fit: FormFit, intercept: float, terms: list[Term], training: TrainingSet
) -> FormFit:
    """The form's fit with these terms added, and an intercept if it lacks one and gains by it."""
    own = _parts(fit.form.expression)
    taken = {*fit.form.names, *training.rows.cells}
    rest = with_named_constants(training.sample.equation(intercept or 1e-300, terms), taken)
    first, *others = addends(rest)
    options = (
        [others] if any(isinstance(part, Symbol) for _, part in own) else [[first, *others], others]
    )
    fits = []
    for parts in (each for each in options if own or each):
        symbols = symbols_in(joined(parts))
        expression = substituted(
            joined([*own, *parts]), {each: Symbol(each.name) for each in symbols}
        )
        start = [
            *(fit.pooled or fit).parameters,
            *(Parameter(each.name, each.values[0]) for each in symbols),
        ]
        pooled = FormFit.solved(
            replace(fit.form, expression=expression), fit.options, fit.data, start
        )
        fits.append(fit_by_level(pooled, None))
    return min(fits, key=lambda each: each.bic)
