"""The cross-validation plan: a training set for each fold, and one for the final fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from steadfit._arrays import Flags
from steadfit._columns.columns import Cells, FeatureValues, spread
from steadfit._expression.operators import Values
from steadfit._model.rows import Rows, stacked
from steadfit._search.settings import Settings
from steadfit._search.validation.imputation import imputed_targets
from steadfit._search.validation.scaling import Scaler
from steadfit._search.validation.screening import screened
from steadfit._search.validation.splits import Split, Splits
from steadfit._units.standard import StandardUnits

if TYPE_CHECKING:
    from steadfit._search.teachers.sources import Source


# However large a source is, it counts as at most this many rows. More only lengthens the formula.
_MOST_SOURCE_SUPPORT = 100


class TrainingSet:
    """A split's training rows, and any that sources add. It knows nothing of the held-out ones."""

    def __init__(
        self,
        table: Rows,
        split: Split,
        settings: Settings,
        sources: Sequence["Source"],
        seed: list[int],
    ) -> None:
        self.split, self.settings, self._seed = split, settings, seed
        self._scalers: dict[bool, Scaler] = {}
        self.rows = rows = table.take(split.training)
        self.source_rows = [s.rows_for(rows, len(sources), self.rng("lent")) for s in sources]
        # Levels, fills, knots and ranges come from the sources' rows too.
        self.pooled_rows = comparable = stacked([rows, *self.source_rows]) if sources else rows
        if sources:
            targets = [each.target for each in (rows, *self.source_rows)]
            scores = [(target - target.mean()) / (spread(target) or 1) for target in targets]
            comparable = replace(comparable, target=np.concatenate(scores))
        self.pooled = screened(comparable, settings.constraints.required)
        own = {feature: values[: len(rows)] for feature, values in self.pooled.values.items()}
        weights = rows.weights / rows.weights.mean()
        self.sample = replace(self.pooled, values=own, target=rows.target, weights=weights)
        if rows.censored is not None:
            self.sample = replace(
                self.sample, target=imputed_targets(self.sample, rows.censored, settings.scales[0])
            )
        self.standard_units = StandardUnits.of(settings.units, table)  # the same in every fold
        self.has_one_column = len({feature.column for feature in own}) == 1
        self.is_empty = not own or not spread(rows.target)
        # How many rows stand behind the teachers, which sets how many terms they support.
        self.support = len(rows) + min(len(self.pooled_rows) - len(rows), _MOST_SOURCE_SUPPORT)

    def rng(self, purpose: str) -> np.random.Generator:
        """A random generator that depends on the seed and the purpose, not on who runs first."""
        return np.random.default_rng([*self._seed, *purpose.encode()])

    def scaler(self, *, may_log: bool = True) -> Scaler:
        if may_log not in self._scalers:
            self._scalers[may_log] = Scaler(self.pooled, may_log=may_log)
        return self._scalers[may_log]

    def values(self, cells: Cells) -> Values:
        return FeatureValues(self.sample.columns, cells)


class CrossValidation:
    def __init__(
        self,
        rows: Rows,
        splits: Splits,
        settings: Settings,
        seed: int,
        sources: Sequence["Source"] = (),
    ) -> None:
        self.rows, self.splits, self.settings = rows, splits, settings
        self.seed, self.sources = seed, sources
        everything = Split(np.ones(len(rows), bool), np.zeros(len(rows), bool))
        self.training_sets = [
            TrainingSet(rows, split, settings, sources, [seed, place])
            for place, split in enumerate([*splits.folds, everything])
        ]
        *self.folds, self.final = self.training_sets
        self.has_subjects = rows.groups is not None and splits.times is None
        self.is_empty = self.final.is_empty or all(fold.is_empty for fold in self.folds)

    def held_out(self, fold: TrainingSet) -> Rows:
        return self.rows.take(fold.split.held_out)

    def choosing_rows(self, training: TrainingSet) -> Flags:
        """The rows whose held-out errors may guide a training set's choices: only its own."""
        return training.split.training & self.splits.scored
