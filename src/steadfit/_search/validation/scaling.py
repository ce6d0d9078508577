"""Rows as the teachers and the baselines see them: standardised, with long tails drawn in."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import Cells, Column, read
from steadfit._expression.tree import Feature, Numeric
from steadfit._model.rows import Sample

# A column is logged where that cuts its skewness by this much.
_LEAST_SKEW_GAIN = 1.0
# No model is asked about a value further than this from the mean, in standard deviations.
_FARTHEST = 6.0


def _skewness(values: Floats) -> float:
    centred = values - values.mean()
    return abs(float(centred**2 @ centred * len(values) ** 0.5 / ((centred @ centred) ** 1.5 or 1)))


@dataclass(frozen=True)
class _Axis:
    feature: Feature
    unit: float
    log_offset: float | None = None
    least: float = 0.0

    @classmethod
    def of(cls, feature: Feature, values: Floats, *, may_log: bool) -> "_Axis":
        plain = cls(feature, float(np.abs(values).max()))
        if not may_log or not isinstance(feature, Numeric) or values.min() < 0:
            return plain
        scaled = values / plain.unit
        if (skewness := _skewness(scaled)) <= _LEAST_SKEW_GAIN:
            return plain
        offset = 0.0 if scaled.min() > 0 else float(np.quantile(scaled[scaled > 0], 0.1))
        logged = cls(feature, plain.unit, offset, float(scaled.min()) / 2)
        gain = skewness - _skewness(logged.place(values))
        return logged if gain > _LEAST_SKEW_GAIN else plain

    def place(self, values: Floats) -> Floats:
        scaled = values / self.unit
        if self.log_offset is None:
            return scaled
        return np.log(np.maximum(scaled, self.least) + self.log_offset)


class Scaler:
    def __init__(self, sample: Sample, *, may_log: bool = True) -> None:
        self._columns: Mapping[str, Column] = sample.columns
        self._axes = [_Axis.of(*pair, may_log=may_log) for pair in sample.values.items()]
        placed = np.array([axis.place(sample.values[axis.feature]) for axis in self._axes])
        self._centres = placed.mean(axis=1, keepdims=True)
        # A rare level would otherwise look further from the rest than any number does.
        numeric = np.array([[isinstance(axis.feature, Numeric)] for axis in self._axes])
        self._spreads = np.where(numeric, placed.std(axis=1, keepdims=True), 0.5)

    def __call__(self, cells: Cells) -> Floats:
        """The cells standardised and with far values drawn in, in shape (features, rows)."""
        return np.clip(self.unlimited(cells), -_FARTHEST, _FARTHEST)

    def unlimited(self, cells: Cells) -> Floats:
        placed = [axis.place(read(axis.feature, self._columns, cells)) for axis in self._axes]
        return (np.array(placed) - self._centres) / self._spreads
