"""Transforms of the target under which many laws are short sums of small trees."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from steadfit._arrays import Floats, Floats32, Integers
from steadfit._columns.columns import spread
from steadfit._expression.tree import ONE, Constant, Expression, call, product
from steadfit._fitting.least_squares import regress
from steadfit._search.laws.sample import LawSample

# A tree of which the columns' own logarithms leave less than this is only a product of powers.
_LEAST_REMAINDER = 1e-4


@dataclass(frozen=True)
class AsSum:
    """A transform under which (target / factor) to some power is a weighted sum of evolved
    trees."""

    sample: LawSample
    power: float = 1.0
    factor: Expression = ONE

    @property
    def _ratio(self) -> Floats:
        return self.sample.target / self.sample.output(self.factor)

    @property
    def target(self) -> Floats:
        return self._ratio**self.power

    @property
    def weights(self) -> Floats:
        weights = self.sample.ratio_weights**2 if self.power < 0 else self.sample.weights
        if self.factor != ONE and self.power > 0:
            weights = self.sample.ratio_weights
        return weights / weights.mean()

    def prepare(self, outputs: Floats32, slots: Integers) -> None:
        """Trees enter the sum as they are."""

    def expression(self, trees: list[Expression]) -> Expression | None:
        outputs = np.array([self.sample.output(tree) for tree in trees])
        intercept, slopes = regress(
            outputs.reshape(-1, len(self.sample)), self.target, self.weights
        )
        if np.isnan(intercept):
            return None
        total: Expression = Constant(float(intercept))
        for slope, tree in zip(slopes, trees, strict=True):
            total = call("add", total, call("mul", slope, tree))
        if self.power == -1:
            total = call("div", 1, total)
        elif self.power == 2:
            total = call("mul", self.sample.sign, call("sqrt", total))
        return call("mul", self.factor, total)


class AsProduct:
    """The target is a product of powers of columns and trees: in logarithms, a sum.

    The columns' own powers cost the search nothing, since they are projected out of both sides.
    """

    def __init__(self, sample: LawSample, *, whole: bool = False) -> None:
        """With `whole`, exponents are rounded, which leaves few constants to tune."""
        self._whole = whole
        self._sample, self.weights = sample, sample.ratio_weights
        self._size, roots = np.log(np.abs(sample.target)), np.sqrt(self.weights)[:, None]
        basis = np.linalg.qr(np.array([np.ones(len(sample)), *sample.logs]).T * roots)[0]
        self._into, self._back = (
            (basis * roots).astype(np.float32),
            (basis / roots).T.astype(np.float32),
        )
        self.target = self._size - self._size @ (basis * roots) @ (basis / roots).T
        self.exponents = regress(sample.logs, self._size, self.weights)[1]

    def prepare(self, outputs: Floats32, slots: Integers) -> None:
        rows = len(self._into)
        with np.errstate(all="ignore"):
            logs = np.log(np.abs(outputs[slots, :rows]))
            left = logs - logs @ self._into @ self._back
            outputs[slots] = 0
            useful = np.einsum("ij,ij->i", left, left) > _LEAST_REMAINDER**2 * rows
        outputs[slots[useful], :rows] = left[useful]

    def expression(self, trees: list[Expression]) -> Expression | None:
        outputs = [self._sample.output(tree) for tree in trees]
        with np.errstate(all="ignore"):
            logs = np.vstack([self._sample.logs, *(np.log(np.abs(each)) for each in outputs)])
        intercept, slopes = regress(logs, self._size, self.weights)
        if np.isnan(intercept):
            return None
        of_columns, of_trees = np.split(slopes, [len(self._sample.logs)])
        if self._whole:
            of_trees = np.sign(of_trees) * np.maximum(np.abs(of_trees).round(), 0.5)
            left = self._size - of_trees @ logs[len(of_columns) :]
            of_columns = regress(self._sample.logs, left, self.weights)[1].round()
        powers = [self._sample.monomial(of_columns)]
        for tree, output, slope in zip(trees, outputs, of_trees, strict=True):
            if output.min() < 0 < output.max():  # only whole powers keep a sign
                powers.append(call("pow", tree, round(slope)))
            else:
                powers.append(call("pow", tree if output[0] > 0 else call("neg", tree), slope))
        return self._sample.scaled(product(powers))


class AsAngle(AsProduct):
    """The target is an angle, whose sine or cosine is a product of powers of columns and trees."""

    def __init__(self, sample: LawSample, function: Literal["sin", "cos"]) -> None:
        self._inverse = f"a{function}"
        ratios = getattr(np, function)(sample.target)
        super().__init__(replace(sample, target=ratios, scale="linear"))

    def expression(self, trees: list[Expression]) -> Expression | None:
        ratio = super().expression(trees)
        return None if ratio is None else call(self._inverse, ratio)


TargetTransform = AsSum | AsProduct


def target_transforms(sample: LawSample, rng: np.random.Generator) -> Iterator[TargetTransform]:
    """The transforms for one round of search. Products come up most, as most laws are one."""
    y = sample.target
    found: list[TargetTransform] = [AsSum(sample)]
    with np.errstate(all="ignore"):
        if y.all():
            as_product = AsProduct(sample)
            # Rounding the best exponents at random gives another common factor in each round.
            factor = sample.monomial(
                np.floor(as_product.exponents + rng.uniform(0.2, 0.8, len(sample.logs)))
            )
            found = [as_product, *found, AsSum(sample, 1, factor), as_product, as_product]
            if sample.sign:
                found += [
                    AsSum(sample, power, factor if rng.random() < 0.5 else ONE) for power in (-1, 2)
                ]
            if np.abs(y).max() <= np.pi / 2:
                found.append(AsAngle(sample, "sin"))
            elif 0 < y.min() <= y.max() <= np.pi:
                found.append(AsAngle(sample, "cos"))
        return iter(
            [each for each in found if np.isfinite(each.target).all() and spread(each.target)]
        )
