"""Transforms of the target under which many laws are short sums of small trees."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from steadfit._arrays import Floats, Floats32, Integers
from steadfit._expression.tree import ONE, Constant, Expression, call, product
from steadfit._fitting.least_squares import regress
from steadfit._search.laws.sample import LawSample
from steadfit._tables.columns import spread

# A tree of which the columns' own logarithms leave less than this is only a product of powers.
_LEAST_REMAINDER = 1e-4


@dataclass(frozen=True)
class AsSum:
    """(target / factor) to some power is a weighted sum of trees."""

    sample: LawSample
    power: float = 1.0
    factor: Expression = ONE

    @property
    def _ratio(self) -> Floats:
        return self.sample.target / self.sample.output(self.factor)

    @property
    def target(self) -> Floats:
        return self._ratio**self.power

    def prepare(self, outputs: Floats32, slots: Integers) -> None:
        """Trees enter the sum as they are."""

    def expression(self, trees: list[Expression]) -> Expression | None:
        outputs = np.array([self.sample.output(tree) for tree in trees])
        intercept, slopes = regress(outputs.reshape(-1, len(self.sample)), self.target)
        if np.isnan(intercept):
            return None
        total: Expression = Constant(float(intercept))
        for slope, tree in zip(slopes, trees, strict=True):
            total = call("add", total, call("mul", slope, tree))
        if self.power == -1:
            total = call("div", 1, total)
        elif self.power == 2:
            total = call("mul", np.sign(self._ratio[0]), call("sqrt", total))
        return call("mul", self.factor, total)


class AsProduct:
    """The target is a product of powers of columns and trees: in logarithms, a sum.

    The columns' own powers cost the search nothing, since they are projected out of both sides.
    """

    def __init__(self, sample: LawSample) -> None:
        self._sample = sample
        self.columns: list[Expression] = [
            x for x, values in sample.values.items() if values.min() > 0
        ]
        self._logs = np.log([sample.output(x) for x in self.columns]).reshape(-1, len(sample))
        self._size = np.log(np.abs(sample.target))
        basis = np.linalg.qr(np.array([np.ones(len(sample)), *self._logs]).T)[0]
        self.target = self._size - basis @ (basis.T @ self._size)
        self._basis = basis.astype(np.float32)
        self.exponents = regress(self._logs, self._size)[1]

    def prepare(self, outputs: Floats32, slots: Integers) -> None:
        rows = len(self._basis)
        with np.errstate(all="ignore"):
            logs = np.log(np.abs(outputs[slots, :rows]))
            left = logs - logs @ self._basis @ self._basis.T
            outputs[slots] = 0
            useful = np.einsum("ij,ij->i", left, left) > _LEAST_REMAINDER**2 * rows
        outputs[slots[useful], :rows] = left[useful]

    def expression(self, trees: list[Expression]) -> Expression | None:
        outputs = [self._sample.output(tree) for tree in trees]
        with np.errstate(all="ignore"):
            logs = np.vstack([self._logs, *(np.log(np.abs(each)) for each in outputs)])
        intercept, slopes = regress(logs, self._size)
        if np.isnan(intercept):
            return None
        of_columns, of_trees = np.split(slopes, [len(self.columns)])
        powers: list[Expression] = [
            call("pow", *pair) for pair in zip(self.columns, of_columns, strict=True)
        ]
        for tree, output, slope in zip(trees, outputs, of_trees, strict=True):
            if output.min() < 0 < output.max():  # only whole powers keep a sign
                powers.append(call("pow", tree, round(slope)))
            else:
                powers.append(call("pow", tree if output[0] > 0 else call("neg", tree), slope))
        return self._sample.scaled(product(powers))


TargetTransform = AsSum | AsProduct


def target_transforms(sample: LawSample, rng: np.random.Generator) -> Iterator[TargetTransform]:
    """One round's worth. Products come up most, since most laws are one."""
    y = sample.target
    found: list[TargetTransform] = [AsSum(sample)]
    with np.errstate(all="ignore"):
        if y.all():
            as_product = AsProduct(sample)
            # Rounding the best exponents at random gives another common factor in each round.
            exponents = np.floor(
                as_product.exponents + rng.uniform(0.2, 0.8, len(as_product.columns))
            )
            factor = product(
                [call("pow", x, p) for x, p in zip(as_product.columns, exponents, strict=True) if p]
            )
            found = [as_product, *found, AsSum(sample, 1, factor), as_product, as_product]
            if y.min() > 0 or y.max() < 0:
                found += [
                    AsSum(sample, power, factor if rng.random() < 0.5 else ONE) for power in (-1, 2)
                ]
        return iter(
            [each for each in found if np.isfinite(each.target).all() and spread(each.target)]
        )
