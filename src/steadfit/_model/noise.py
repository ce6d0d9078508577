"""How the size of a target's noise varies from row to row."""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.tree import Constant, Expression, Label, Level, balanced_sum, call

NoiseModel: TypeAlias = Literal["constant", "proportional", "power", "level"]


@dataclass(frozen=True)
class Noise:
    """A factor on a row's deviation: `scale` × max(|prediction − origin| / floor, 1)^power.

    Under the model "level", each level of the column `by` has a factor of its own instead.
    """

    model: NoiseModel = "constant"
    scale: float = 1.0
    power: float = 0.0
    floor: float = 1.0
    origin: float = 0.0
    by: str = ""
    levels: tuple[tuple[Label, float], ...] = ()

    def __post_init__(self) -> None:
        if not (self.floor > 0 and self.scale > 0):
            raise ValueError("the noise's floor and scale must be above zero")

    @property
    def constants(self) -> int:
        """How many constants this model of the noise estimates, beyond one overall deviation."""
        return max(len(self.levels) - 1, int(self.model == "power"))

    def times(self, factor: float) -> Self:
        levels = tuple((label, float(own * factor)) for label, own in self.levels)
        return replace(self, scale=float(self.scale * factor), levels=levels)

    def factors(self, predictions: Floats, levels: np.ndarray | None = None) -> Floats:
        if self.levels and levels is not None:
            of_level = dict(self.levels)
            return np.array([of_level.get(level, self.scale) for level in levels])
        sizes = np.maximum(np.abs(predictions - self.origin) / self.floor, 1)
        return self.scale * sizes**self.power

    def expression(self, prediction: Expression) -> Expression:
        """The factor on the deviation as an expression in the `prediction`, for the exports."""
        extras = (call("mul", own - self.scale, Level(self.by, x)) for x, own in self.levels)
        factor = balanced_sum([Constant(self.scale), *extras])
        if not self.power:
            return factor
        size = call("div", call("abs", call("sub", prediction, self.origin)), self.floor)
        return call("mul", factor, call("pow", call("max", size, 1), self.power))


EVEN = Noise()
