"""A straight line: the student, with plain columns only."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.student import Student


class Line(Student):
    straight = True

    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Self]:
        # A source puts far more rows behind a curve than the folds have to judge it by, and
        # events are too noisy for the folds to make any lead clear.
        is_strict = context.plan.sources or context.plan.rows.family.is_discrete
        for line in super().applicable(context):
            yield replace(line, margin=0.0) if is_strict else line
