"""The default method's result: one assessed formula for each size."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import Cells
from steadfit._errors import SteadfitError
from steadfit._model.assessment import Assessment
from steadfit._model.blanks import extreme_predictions, filled_rows, rows_of_no_level
from steadfit._model.equation import Equation
from steadfit._model.estimates import Estimates
from steadfit._model.intervals import Intervals


@dataclass(frozen=True)
class HeldOut:
    """The held-out predictions and the folds' equations, for plots. They are not saved."""

    observed: Floats
    predicted: Floats  # each without its row
    fold_equations: list[Equation]


@dataclass(frozen=True)
class AssessedFormula:
    equation: Equation
    r2: float  # of the formulas of this size, as the ladder lists it
    rmse: float
    assessment: Assessment
    intervals: Intervals
    estimates: Estimates | None = None
    held_out: HeldOut | None = field(default=None, compare=False)

    @property
    def terms(self) -> int:
        return len(self.equation.terms)

    def interval(
        self,
        cells: Cells,
        rows: int,
        level: float,
        sigma: Floats | None = None,
        trials: Floats | None = None,
    ) -> tuple[Floats, Floats]:
        """The low and high end of the prediction interval for each new row.

        Where a limit holds a prediction back, it also takes in that of the formula without the
        limit. Where a number or a level is not known, it takes in those at all of training's.
        """
        predictions = [self.equation.predict(cells, rows)]
        versions = [self.equation]
        if self.intervals.spans_limits:
            predictions.append(self.equation.unlimited(cells, rows))
            versions.append(self.equation.without_limits())
        unknown = filled_rows(self.equation, cells) if self.intervals.spans_blanks else {}
        if self.intervals.spans_levels:
            unknown |= rows_of_no_level(self.equation, cells)
        for version in versions if unknown else ():
            extremes = extreme_predictions(version, cells, unknown)
            extremes = np.clip(extremes, *self.intervals.possible)
            predictions.extend(np.where(np.isnan(extremes), predictions[0], extremes))
        ends = [self.intervals.around(x, level, cells, sigma, trials) for x in predictions]
        lows, highs = zip(*ends, strict=True)
        return np.fmin.reduce(lows), np.fmax.reduce(highs)


@dataclass(frozen=True)
class Ladder:
    formulas: tuple[AssessedFormula, ...]  # by rising size
    chosen_terms: int
    # For each row of the sources, the chance that it follows the user's rows. It is not saved.
    source_weights: Floats | None = field(default=None, compare=False)

    def of_size(self, terms: int) -> AssessedFormula:
        for each in self.formulas:
            if each.terms == terms:
                return each
        sizes = ", ".join(str(each.terms) for each in self.formulas)
        raise SteadfitError(f"The ladder has no formula of {terms!r} terms. Its sizes are {sizes}.")

    def choosing(self, terms: int) -> Self:
        return replace(self, chosen_terms=self.of_size(terms).terms)

    @property
    def chosen(self) -> AssessedFormula:
        return self.of_size(self.chosen_terms)
