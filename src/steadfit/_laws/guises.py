"""Transforms of the target under which many laws are short sums of small trees."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from steadfit._arrays import Floats, Floats32, Integers
from steadfit._formula.columns import spread
from steadfit._formula.expression import ONE, Constant, Expression, call, product
from steadfit._laws.evidence import Evidence

# A tree of which the columns' own logarithms leave less than this is only a product of powers.
_LEAST_REMAINDER = 1e-4


def _regress(outputs: list[Floats], target: Floats) -> list[float] | None:
    """An intercept, then a slope for each output."""
    design = np.array([np.ones(len(target)), *outputs])
    if not np.isfinite(design).all():
        return None
    units = np.abs(design).max(axis=1) + 1e-300
    return (np.linalg.lstsq(design.T / units, target)[0] / units).tolist()


@dataclass(frozen=True)
class AsSum:
    """(target / factor) to some power is a weighted sum of trees."""

    evidence: Evidence
    power: float = 1.0
    factor: Expression = ONE

    @property
    def _ratio(self) -> Floats:
        return self.evidence.target / self.evidence.output(self.factor)

    @property
    def target(self) -> Floats:
        return self._ratio**self.power

    def prepare(self, outputs: Floats32, slots: Integers) -> None:
        """Trees enter the sum as they are."""

    def expression(self, trees: list[Expression]) -> Expression | None:
        slopes = _regress([self.evidence.output(tree) for tree in trees], self.target)
        if slopes is None:
            return None
        total: Expression = Constant(slopes[0])
        for slope, tree in zip(slopes[1:], trees, strict=True):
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

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self.columns: list[Expression] = [
            x for x, values in evidence.values.items() if values.min() > 0
        ]
        self._logs = [np.log(evidence.output(x)) for x in self.columns]
        self._size = np.log(np.abs(evidence.target))
        basis = np.linalg.qr(np.array([np.ones(len(evidence)), *self._logs]).T)[0]
        self.target = self._size - basis @ (basis.T @ self._size)
        self._basis = basis.astype(np.float32)

    def prepare(self, outputs: Floats32, slots: Integers) -> None:
        rows = len(self._basis)
        with np.errstate(all="ignore"):
            logs = np.log(np.abs(outputs[slots, :rows]))
            left = logs - logs @ self._basis @ self._basis.T
            outputs[slots] = 0
            useful = np.einsum("ij,ij->i", left, left) > _LEAST_REMAINDER**2 * rows
        outputs[slots[useful], :rows] = left[useful]

    def exponents(self) -> list[float]:
        return (_regress(self._logs, self._size) or [])[1:]

    def expression(self, trees: list[Expression]) -> Expression | None:
        outputs = [self._evidence.output(tree) for tree in trees]
        with np.errstate(all="ignore"):
            slopes = _regress(
                [*self._logs, *(np.log(np.abs(each)) for each in outputs)], self._size
            )
        if slopes is None:
            return None
        powers: list[Expression] = [
            call("pow", *pair) for pair in zip(self.columns, slopes[1:], strict=False)
        ]
        for tree, output, slope in zip(
            trees, outputs, slopes[1 + len(self.columns) :], strict=True
        ):
            if output.min() < 0 < output.max():  # only whole powers keep a sign
                powers.append(call("pow", tree, round(slope)))
            else:
                powers.append(call("pow", tree if output[0] > 0 else call("neg", tree), slope))
        return self._evidence.scaled(product(powers))


Guise = AsSum | AsProduct


def guises(evidence: Evidence, rng: np.random.Generator) -> Iterator[Guise]:
    """One round's worth. Products come up most, since most laws are one."""
    y = evidence.target
    found: list[Guise] = [AsSum(evidence)]
    with np.errstate(all="ignore"):
        if y.all():
            as_product = AsProduct(evidence)
            # Rounding the best exponents at random gives another common factor in each round.
            exponents = np.floor(
                np.array(as_product.exponents()) + rng.uniform(0.2, 0.8, len(as_product.columns))
            )
            factor = product(
                [call("pow", x, p) for x, p in zip(as_product.columns, exponents, strict=True) if p]
            )
            found = [as_product, *found, AsSum(evidence, 1, factor), as_product, as_product]
            if y.min() > 0 or y.max() < 0:
                found += [
                    AsSum(evidence, power, factor if rng.random() < 0.5 else ONE)
                    for power in (-1, 2)
                ]
        return iter(
            [guise for guise in found if np.isfinite(guise.target).all() and spread(guise.target)]
        )
