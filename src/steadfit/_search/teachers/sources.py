"""A source, made ready to teach: its rows weighted, none that repeat the user's, and a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from steadfit._arrays import Flags, Floats
from steadfit._columns.columns import Cells, spread
from steadfit._errors import counted, listed
from steadfit._evolution.features import Data
from steadfit._evolution.mixture import agreeing_rows
from steadfit._model.equation import Equation
from steadfit._model.family import GAUSSIAN, Scale
from steadfit._model.limits import with_limits
from steadfit._model.rows import Rows, stacked
from steadfit._search.candidates.direct_sum import best_sum
from steadfit._search.evidence import SAME_QUANTITY
from steadfit._search.teachers.models import Predictor, boost, gaussian_process, weigh
from steadfit._search.validation.scaling import Scaler
from steadfit._search.validation.screening import screened
from steadfit._search.validation.splits import FOLDS, duplicate_codes
from steadfit._transfer.given import GivenSource, SourceTable
from steadfit._transfer.saved_model import SourceFormula

# A source's model learns from at most so many rows, and at most so many join a training set.
_MOST_ROWS, _MOST_SHARED = 4000, 1000
_LEAST_ROWS = 5
# A row that is less likely than this to follow the user's relation would only cost time.
_LEAST_CHANCE = 0.1


class SourceModel:
    """Predicts a source's target: its formula, boosted trees and a Gaussian process, weighted by
    their errors on one fold of its rows."""

    def __init__(self, rows: Rows, formula: Equation, rng: np.random.Generator) -> None:
        self._formula, self._scaler = formula, Scaler(screened(rows))
        # The black boxes learn counts and chances as they are, since their link may be infinite.
        self._family = GAUSSIAN if rows.family.is_discrete else rows.family.on(formula.scale)
        sums = self._family.link(rows.target)
        self._centre, self._unit = sums.mean(), spread(sums)
        columns, target = self._scaler(rows.cells), (sums - self._centre) / self._unit
        data = Data(columns, target, rows.weights / rows.weights.mean())
        is_checked = np.arange(len(rows)) % FOLDS == 0
        checked, fits = rows.take(is_checked), (boost, gaussian_process)
        trial = self._sums([fit(data.take(~is_checked), rng) for fit in fits], checked.cells)
        self._weights = weigh(trial - sums[is_checked], checked.weights)
        self._black_boxes = [fit(data, rng) for fit in fits]

    def _sums(self, black_boxes: list[Predictor], cells: Cells) -> Floats:
        columns = self._scaler(cells)
        sums = [self._centre + self._unit * each.predict(columns) for each in black_boxes]
        return np.array([*sums, self._family.link(self._formula.predict(cells, columns.shape[1]))])

    def predict(self, cells: Cells) -> Floats:
        return self._family.mean(self._weights @ self._sums(self._black_boxes, cells))


@dataclass(frozen=True)
class Source:
    number: int  # from 1, as the sources were given
    rows: Rows  # in random order
    formula: Equation  # its own, which owes nothing to the user's rows
    model: SourceModel | SourceFormula  # the rows only stand in for a saved formula's
    chances: Floats | None = None  # of each row as given, that it follows the user's relation

    def features(self, cells: Cells, scale: Scale) -> Floats:
        """Its model's predictions on that scale; and below them its formula's terms, each divided
        by its standard deviation in the source."""
        family, target = self.rows.family.on(scale), self.rows.target
        sums = family.softened(self.model.predict(cells), target.mean())
        if not family.in_logs:
            sums = family.link(sums)
        elif target.min() > 0:
            sums = family.link(np.maximum(sums, target.min() / 2))
        formula, units = self._terms
        terms = formula.transform(formula.values(cells), len(sums)) / units
        return np.vstack([sums, terms.T[: len(formula.terms)]])

    @cached_property
    def _terms(self) -> tuple[Equation, list[float]]:
        """The formula, with limits that keep its terms finite; and each term's spread."""
        values = self.formula.values(self.rows.cells)
        formula = with_limits(self.formula, values)
        terms = formula.transform(values, len(self.rows))
        return formula, [spread(each) or np.inf for each in terms.T]

    def rows_for(self, own: Rows, among: int, rng: np.random.Generator) -> Rows:
        """Its rows in a training set, where there are `among` sources. A column that it lacks is
        drawn from `own`, so that it says nothing but looks right."""
        rows = self.rows.take(np.arange(len(self.rows))[: _MOST_SHARED // among])
        donors = own.take(rng.integers(len(own), size=len(rows)))
        return replace(rows, cells={**donors.cells, **rows.cells})


def _repeats(source: Rows, own: Rows) -> Flags:
    shared = replace(own, cells={name: own.cells[name] for name in source.cells})
    both = stacked([shared, source])
    exact = duplicate_codes(both)
    repeats = np.isin(exact[len(own) :], exact[: len(own)])
    inputs = duplicate_codes(replace(both, target=np.zeros(len(both))))
    twins = np.full(len(both), np.nan)
    twins[inputs[: len(own)]] = own.target
    partner = twins[inputs[len(own) :]]
    paired = ~np.isnan(partner)
    if len(np.unique(partner[paired])) >= _LEAST_ROWS and spread(source.target[paired]):
        scaled = (each / np.abs(each).max() for each in (partner[paired], source.target[paired]))
        if abs(np.corrcoef(*scaled)[0, 1]) > SAME_QUANTITY:
            return paired
    return repeats


def _agreement(source: Rows, own: Rows, rng: np.random.Generator) -> Floats:
    """Each source row's chance of following the user's relation, and not a second one."""
    if source.is_binary:  # the yeses and the noes would pass for two relations
        return np.ones(len(source))
    scaler, unit = Scaler(screened(source)), spread(source.target) or 1
    mine, theirs = (
        Data(scaler(rows.cells), rows.target / unit, rows.own_weights) for rows in (own, source)
    )
    return agreeing_rows(mine, theirs, rng).chances


def prepare_sources(
    given: Sequence[GivenSource],
    own: Rows,
    scales: tuple[Scale, ...],
    rng: np.random.Generator,
) -> tuple[list[Source], list[str]]:
    """The sources that can teach, and notes on what was done to them."""
    sources, notes = [], []
    for number, each in enumerate(given, 1):
        label = "The source" if len(given) == 1 else f"Source {number}"
        rows = each.rows if isinstance(each, SourceTable) else each.stand_in_rows(own, rng)
        if missing := [name for name in own.cells if name not in rows.cells]:
            notes.append(f"{label} lacks {listed(missing)}; only the shared columns were used.")
        if isinstance(each, SourceTable) and (repeats := _repeats(rows, own)).any():
            rows = rows.take(~repeats)
            notes.append(
                f"{label} repeats this table in {counted(repeats.sum(), 'row')}. Repeats would "
                "flatter the score, so they were left out of it."
            )
        chances = None
        if isinstance(each, SourceTable) and _can_teach(rows):
            chances = np.full(each.length, np.nan)
            chances[rows.positions] = found = _agreement(rows, own, rng)
            likely = rng.permutation(np.flatnonzero(found > _LEAST_CHANCE * found.max()))
            rows = replace(rows, weights=rows.weights * found).take(likely[:_MOST_ROWS])
        if not _can_teach(rows):
            notes.append(f"{label} has too few rows, or too little variation, to learn from.")
        elif isinstance(each, SourceFormula):
            sources.append(Source(number, rows, each.equation, each))
        else:
            formula = best_sum(rows.take(np.arange(len(rows))[:_MOST_SHARED]), scales)
            sources.append(Source(number, rows, formula, SourceModel(rows, formula, rng), chances))
    return sources, notes


def _can_teach(rows: Rows) -> bool:
    return len(rows) >= _LEAST_ROWS and bool(screened(rows).values)
