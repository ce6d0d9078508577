"""Laws in which a power of the target is a sum of a few products of powers.

Their exponents can be fitted like any constant, which is surer than evolving them.
"""

from collections.abc import Iterator

import numpy as np

from steadfit._arrays import Floats
from steadfit._expression.tree import Constant, Expression, call
from steadfit._fitting.least_squares import regress
from steadfit._search.laws.sample import LawSample

_POWERS, _COUNTS = (1, 2, -1, -2), (2, 3)
# So many starts take the first steps together, and the best few take the rest.
_STARTS, _FIRST_STEPS, _FOLLOWED, _LAST_STEPS = 8, 10, 4, 30
_ROWS_A_CONSTANT = 3
_START_SPREAD = 0.7  # of the first exponents, about those of the best single product
# Near zero a square hardly changes, so this share of the rows would otherwise outweigh the rest.
_CAPPED_SHARE = 0.1


class _Descent:
    """Levenberg-Marquardt on the exponents, from many starts at once, with the coefficients solved
    for inside. Its steps are capped, which finds more laws than the general solver's do."""

    def __init__(self, logs: Floats, targets: Floats, roots: Floats, exponents: Floats) -> None:
        """For each start: a row of `targets` and `roots`, and exponents (products, columns)."""
        self._logs, self._targets, self._roots = logs, targets * roots, roots
        self.exponents = exponents

    def solved(self, exponents: Floats) -> tuple[Floats, Floats, Floats]:
        """The weighted products, their coefficients, and the residuals."""
        products = np.exp(np.clip(exponents @ self._logs, -60, 60)) * self._roots[:, None]
        slopes = _damped_step(products, self._targets, np.full(len(products), 1e-13))
        return products, slopes, self._targets - (slopes[:, None] @ products)[:, 0]

    def run(self, steps: int) -> Floats:
        """Returns each start's error."""
        starts, count, _ = self.exponents.shape
        dampings, now = np.full(starts, 1e-2), self.solved(self.exponents)
        for _ in range(steps):
            products, slopes, residuals = now
            by_exponent = (slopes[..., None] * products)[:, :, None] * self._logs
            jacobian = np.hstack([products, by_exponent.reshape(starts, -1, residuals.shape[1])])
            step = _damped_step(jacobian, residuals, dampings)[:, count:]
            trial = self.exponents + np.clip(step.reshape(self.exponents.shape), -1, 1)
            then = self.solved(trial)
            gains = (then[2] ** 2).sum(axis=1) < (residuals**2).sum(axis=1)
            for old, new in zip((self.exponents, *now), (trial, *then), strict=True):
                old[gains] = new[gains]
            dampings = np.clip(dampings * np.where(gains, 0.2, 10), 1e-12, 1e6)
        return (now[2] ** 2).sum(axis=1)


def _damped_step(jacobians: Floats, residuals: Floats, dampings: Floats) -> Floats:
    grams, diagonal = jacobians @ jacobians.transpose(0, 2, 1), np.arange(jacobians.shape[1])
    grams[:, diagonal, diagonal] = grams[:, diagonal, diagonal] * (1 + dampings[:, None]) + 1e-200
    return np.linalg.solve(grams, jacobians @ residuals[..., None])[..., 0]


def product_sums(sample: LawSample, rng: np.random.Generator) -> Iterator[Expression]:
    """Laws in which a power of the target is a sum of two, then three, products of powers."""
    if not (sample.target.all() and len(sample.logs)):
        return
    centres = sample.logs.mean(axis=1)
    logs, unit = sample.logs - centres[:, None], (sample.sign or 1) * np.abs(sample.target).mean()
    powers = np.repeat(_POWERS if sample.sign else (1,) * len(_POWERS), _STARTS)[:, None]
    scaled = sample.target / unit
    targets = scaled ** powers.astype(float)
    # A small miss of the target's power, times this, is the miss of the target on its own scale.
    roots = (
        np.abs((1 if sample.scale == "log" else scaled) / (powers * targets)) * sample.weights**0.5
    )
    caps = np.quantile(roots, 1 - _CAPPED_SHARE, axis=1, keepdims=True)
    roots = np.where(powers > 1, np.minimum(roots, caps), roots)
    overall = regress(logs, np.log(np.abs(scaled)), sample.ratio_weights)[1]
    for count in _COUNTS:
        if _ROWS_A_CONSTANT * count * (len(logs) + 1) > len(sample):
            return
        starts = powers[:, None] * overall + rng.normal(
            0, _START_SPREAD, (len(powers), count, len(logs))
        )
        with np.errstate(all="ignore"):
            first = _Descent(logs, targets, roots, starts)
            kept = np.argsort(first.run(_FIRST_STEPS))[:_FOLLOWED]
            last = _Descent(logs, targets[kept], roots[kept], first.exponents[kept])
            best = int(np.argsort(last.run(_LAST_STEPS))[0])
            halves = np.round(2 * last.exponents) / 2  # a law's are simple, and most are zero
            exponents, power = halves[best], float(powers[kept[best], 0])
            slopes = last.solved(halves)[1][best] * np.exp(-exponents @ centres)
            slopes *= np.abs(unit) ** power
        total: Expression = Constant(0.0)
        for slope, each in zip(slopes, exponents, strict=True):
            total = call("add", total, call("mul", slope, sample.monomial(each)))
        yield call("mul", np.sign(unit), call("pow", total, 1 / power))
