"""The units in which laws are sought, so that a table's prefixes cannot decide what is found."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.tree import Expression, Feature, Numeric, call, substituted, times
from steadfit._model.rows import Rows
from steadfit._units.unit import TableUnits

# Sizes within so many powers of ten of 1 stay in SI, where most laws have their simple constants.
_MODEST_DECADES = 2


@dataclass(frozen=True)
class StandardUnits:
    """What the columns and the target are multiplied by: into SI, and then by a power of ten if
    that leaves them far from 1. Those of one dimension share that power, so they can be added.
    A temperature in °C or °F first has its offset added, which makes it absolute."""

    columns: Mapping[Feature, float] = field(default_factory=dict)
    target: float = 1.0
    offsets: Mapping[Feature, float] = field(default_factory=dict)
    target_offset: float = 0.0

    @classmethod
    def of(cls, units: TableUnits | None, rows: Rows) -> Self:
        if units is None:
            return cls()
        names = [name for name in units.columns if name in rows.cells]
        own = [(units.target, rows.target), *((units.of(x), rows.cells[x]) for x in names)]
        decades = defaultdict(list)
        for unit, values in own:
            if unit.dimension and (size := np.nansum(np.abs(values + unit.offset) / len(values))):
                in_si = math.log10(unit.factor) + math.log10(size)
                decades[frozenset(unit.dimension.items())].append(in_si)
        factors = []
        for unit, _ in own:
            decade = np.mean(decades.get(frozenset(unit.dimension.items()), 0.0))
            shift = math.floor(decade) if abs(decade) > _MODEST_DECADES else 0
            factors.append(float(f"{unit.factor / 10.0**shift:.13g}"))
        columns: dict[Feature, float] = dict(zip(map(Numeric, names), factors[1:], strict=True))
        offsets = {x: offset for x in columns if (offset := units.of(x.column).offset)}
        return cls(columns, factors[0], offsets, units.target.offset)

    @property
    def are_own(self) -> bool:
        has_offsets = bool(self.offsets or self.target_offset)
        return {self.target, *self.columns.values()} == {1.0} and not has_offsets

    def standard(self, feature: Feature, values: Floats) -> Floats:
        return self.columns.get(feature, 1.0) * (values + self.offsets.get(feature, 0.0))

    def standard_target(self, values: Floats) -> Floats:
        return self.target * (values + self.target_offset)

    def in_own_units(self, expression: Expression) -> Expression:
        """An expression in the standard units, as one in the table's."""
        absolute = self.absolute_in_own_units(expression)
        return call("sub", absolute, self.target_offset) if self.target_offset else absolute

    def absolute_in_own_units(self, expression: Expression) -> Expression:
        """The same without the target's offset, as suits one addend of a sum."""
        columns = {
            x: times(factor, call("add", x, self.offsets[x]) if x in self.offsets else x)
            for x, factor in self.columns.items()
        }
        return times(1 / self.target, substituted(expression, columns))
