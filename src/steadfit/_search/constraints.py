"""What the user knows about the formula: columns that it must use, and which way some act."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from steadfit._columns.columns import NumericColumn
from steadfit._expression.digits import round_outwards, round_within
from steadfit._expression.tree import Expression, Numeric, features_in
from steadfit._expression.trend import trend
from steadfit._model.equation import Limit, Term
from steadfit._model.limits import spans
from steadfit._model.rows import Sample

# A curved formula's inputs are held this share of their range beyond it.
_MARGIN = 0.25


@dataclass(frozen=True)
class Constraints:
    required: frozenset[str] = frozenset()
    monotonic: Mapping[str, int] = field(default_factory=dict)


def input_limits(sample: Sample) -> tuple[Limit, ...]:
    """A limit for each numeric column, a little beyond its range. A positive one stays so."""
    limits = []
    for column in sample.columns.values():
        if isinstance(column, NumericColumn) and Numeric(column.name) in sample.values:
            margin = _MARGIN * (column.high - column.low)
            low, high = (
                round_within(end, margin / 2) for end in (column.low - margin, column.high + margin)
            )
            if column.low >= 0:
                low = max(low, round_outwards(column.low / 2, column.low / 2, digits=1)[0])
            limits.append(Limit(Numeric(column.name), low, high))
    return tuple(limits)


class ConstraintCheck:
    """Checks terms over all inputs within their limits, and not only at the rows."""

    def __init__(self, constraints: Constraints, sample: Sample) -> None:
        self.constraints = constraints
        self._spans = spans(
            replace(sample.equation(0, ()), limits=input_limits(sample)), sample.values
        )

    def needed_sign(self, expression: Expression) -> int | None:
        """The sign that a term's coefficient needs for the formula to be monotonic as asked: 0 if
        either will do, and None if neither."""
        signs = set()
        for column, wanted in self.constraints.monotonic.items():
            found = trend(expression, column, self._spans)
            signs.add(None if found is None else found * wanted)
        signs.discard(0)
        return 0 if not signs else signs.pop() if len(signs) == 1 else None

    def missing(self, expressions: Iterable[Expression]) -> frozenset[str]:
        if not self.constraints.required:
            return frozenset()
        return self.constraints.required - {
            r.column for each in expressions for r in features_in(each)
        }

    def accepts(self, terms: list[Term]) -> bool:
        signs = [self.needed_sign(term.expression) for term in terms]
        rightly_signed = (
            s is not None and s * t.coefficient >= 0 for s, t in zip(signs, terms, strict=True)
        )
        return all(rightly_signed) and not self.missing(term.expression for term in terms)
