"""A source, made ready to teach: its rows weighted, none that repeat the user's, and a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from steadfit._arrays import Flags, Floats
from steadfit._columns.columns import Cells, spread
from steadfit._errors import counted, listed
from steadfit._evolution.features import Data
from steadfit._evolution.mixture import agreeing_rows
from steadfit._model.equation import Equation
from steadfit._model.family import Scale
from steadfit._model.rows import Rows, stacked
from steadfit._search.candidates.direct_sum import best_sum
from steadfit._search.teachers.models import Predictor, boost, gaussian_process, weigh
from steadfit._search.validation.scaling import Scaler
from steadfit._search.validation.screening import screened
from steadfit._search.validation.splits import duplicate_codes
from steadfit._transfer.given import GivenSource, SourceTable
from steadfit._transfer.saved_model import SourceFormula

# A source's model learns from at most so many rows, and at most so many join a training set.
_MOST_ROWS, _MOST_SHARED = 4000, 1000
_LEAST_ROWS = 5
# A row that is less likely than this to follow the user's relation would only cost time.
_LEAST_CHANCE = 0.1
# Rows with the same inputs are repeats if their targets agree, or correlate this well.
_SAME_UP_TO_UNITS = 0.9999
# The share of a source's rows on which its models are weighed before they learn from all.
_CHECKED_SHARE = 0.2


@dataclass(frozen=True)
class SourceModel:
    """Predicts the source's target, standardised, from the columns that the source has."""

    scaler: Scaler
    parts: list[tuple[float, Predictor]]

    @classmethod
    def of(cls, rows: Rows, target: Floats, rng: np.random.Generator) -> "SourceModel":
        scaler = Scaler(screened(rows))
        data = Data(scaler(rows.cells), target, rows.weights / rows.weights.mean())
        cut, fits = int(np.ceil(_CHECKED_SHARE * len(rows))), (boost, gaussian_process)
        trial = Data(data.columns[:, cut:], target[cut:], data.weights[cut:])
        found = np.array([fit(trial, rng).predict(data.columns[:, :cut]) for fit in fits])
        weights = weigh(found - target[:cut], data.weights[:cut])
        return cls(scaler, [(w, fit(data, rng)) for w, fit in zip(weights, fits, strict=True)])

    def predict(self, cells: Cells) -> Floats:
        columns = self.scaler(cells)
        return np.sum([weight * part.predict(columns) for weight, part in self.parts], axis=0)


@dataclass
class Source:
    number: int  # from 1, as the sources were given
    rows: Rows  # in random order
    formula: Equation  # its own, which owes nothing to the user's rows
    rng: np.random.Generator
    saved: SourceFormula | None = None  # for which the rows stand in
    chances: Floats | None = None  # of each row as given, that it follows the user's relation

    def __post_init__(self) -> None:
        self._models: dict[Scale, SourceModel] = {}

    def _linked(self, means: Floats, scale: Scale) -> Floats:
        target, family = self.rows.target, self.rows.family.on(scale)
        is_linked = target.min() > 0 and not family.is_discrete
        return family.link(means.clip(target.min(), target.max())) if is_linked else means

    def unit(self, scale: Scale) -> float:
        return spread(self._linked(self.rows.target, scale))

    def _standardised(self, means: Floats, scale: Scale) -> Floats:
        centre = self._linked(self.rows.target, scale).mean()
        return (self._linked(means, scale) - centre) / self.unit(scale)

    def predict(self, cells: Cells, scale: Scale) -> Floats:
        """The source's own target for these rows, on that scale and standardised."""
        if self.saved is not None:
            return self._standardised(self.saved.predict(cells), scale)
        if scale not in self._models:
            target = self._standardised(self.rows.target, scale)
            self._models[scale] = SourceModel.of(self.rows, target, self.rng)
        return self._models[scale].predict(cells)

    def shared_target(self, scale: Scale, among: int) -> Floats:
        """The standardised targets of the rows that `rows_for` gives."""
        return self._standardised(self.rows.target[: _MOST_SHARED // among], scale)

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
        if abs(np.corrcoef(*scaled)[0, 1]) > _SAME_UP_TO_UNITS:
            return paired
    return repeats


def _agreement(source: Rows, own: Rows, rng: np.random.Generator) -> Floats:
    """Each source row's chance of following the user's relation, and not a second one."""
    if source.is_binary:  # the yeses and the noes would pass for two relations
        return np.ones(len(source))
    scaler = Scaler(screened(source))
    mine, theirs = (
        Data(scaler(rows.cells), rows.target / (spread(rows.target) or 1), rows.own_weights)
        for rows in (own, source)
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
            sources.append(Source(number, rows, each.equation, rng, saved=each))
        else:
            formula = best_sum(rows.take(np.arange(len(rows))[:_MOST_SHARED]), scales)
            sources.append(Source(number, rows, formula, rng, chances=chances))
    return sources, notes


def _can_teach(rows: Rows) -> bool:
    return len(rows) >= _LEAST_ROWS and bool(screened(rows).values)
