"""A related table, made ready to teach: no repeats of the user's rows, and a model of its own."""

from dataclasses import dataclass, replace

import numpy as np

from steadfit._arrays import Flags, Floats
from steadfit._columns.columns import Cells, spread
from steadfit._errors import counted, listed
from steadfit._evolution.features import Data
from steadfit._model.family import Scale
from steadfit._model.rows import Rows, stacked
from steadfit._search.teachers.models import Predictor, boost, gaussian_process, weigh
from steadfit._search.validation.scaling import Scaler
from steadfit._search.validation.screening import screened
from steadfit._search.validation.splits import duplicate_codes

# A source's model learns from at most so many rows, and at most so many join a training set.
_MOST_ROWS, _MOST_SHARED = 4000, 1000
_LEAST_ROWS = 5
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
        data = Data(scaler(rows.cells), target, np.ones(len(rows)))
        cut, fits = int(np.ceil(_CHECKED_SHARE * len(rows))), (boost, gaussian_process)
        trial = Data(data.columns[:, cut:], target[cut:], data.weights[cut:])
        found = np.array([fit(trial, rng).predict(data.columns[:, :cut]) for fit in fits])
        weights = weigh(found - target[:cut], np.ones(cut))
        return cls(scaler, [(w, fit(data, rng)) for w, fit in zip(weights, fits, strict=True)])

    def predict(self, cells: Cells) -> Floats:
        columns = self.scaler(cells)
        return np.sum([weight * part.predict(columns) for weight, part in self.parts], axis=0)


class Source:
    def __init__(self, rows: Rows, rng: np.random.Generator) -> None:
        self._rows, self._rng = rows.take(rng.permutation(len(rows))[:_MOST_ROWS]), rng
        self.names = set(rows.cells)
        self._models: dict[Scale, SourceModel] = {}

    def _linked(self, scale: Scale) -> Floats:
        target, family = self._rows.target, self._rows.family.on(scale)
        return family.link(target) if target.min() > 0 and not family.is_discrete else target

    def unit(self, scale: Scale) -> float:
        return spread(self._linked(scale))

    def _target(self, scale: Scale) -> Floats:
        target = self._linked(scale)
        return (target - target.mean()) / spread(target)

    def model(self, scale: Scale) -> SourceModel:
        if scale not in self._models:
            self._models[scale] = SourceModel.of(self._rows, self._target(scale), self._rng)
        return self._models[scale]

    def shared_target(self, scale: Scale, among: int) -> Floats:
        return self._target(scale)[: _MOST_SHARED // among]

    def rows_for(self, own: Rows, among: int, rng: np.random.Generator) -> Rows:
        """Its rows in a training set, where there are `among` sources. A column that it lacks is
        drawn from `own`, so that it says nothing but looks right."""
        rows = self._rows.take(np.arange(len(self._rows))[: _MOST_SHARED // among])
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


def prepare_sources(
    tables: list[Rows], own: Rows, rng: np.random.Generator
) -> tuple[list[Source], list[str]]:
    """The sources that can teach, and notes on what was done to them."""
    sources, notes = [], []
    for place, rows in enumerate(tables, 1):
        label = "The source" if len(tables) == 1 else f"Source {place}"
        if missing := [name for name in own.cells if name not in rows.cells]:
            notes.append(f"{label} lacks {listed(missing)}; only the shared columns were used.")
        repeats = _repeats(rows, own)
        if repeats.any():
            notes.append(
                f"{label} repeats this table in {counted(repeats.sum(), 'row')}. Repeats would "
                "flatter the score, so they were left out of it."
            )
        rest = rows.take(~repeats)
        if len(rest) < _LEAST_ROWS or not screened(rest).values:
            notes.append(f"{label} has too few rows, or too little variation, to learn from.")
        else:
            sources.append(Source(rest, rng))
    return sources, notes
