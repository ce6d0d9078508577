"""A search for a law on the engine, with plain operators and the columns in their own units."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from steadfit._evolution import vrgp
from steadfit._evolution.breeding import Breeding
from steadfit._evolution.decoding import decode
from steadfit._evolution.rivals import Parsimony
from steadfit._expression.digits import round_within
from steadfit._expression.simplify import simplify
from steadfit._expression.tree import Expression, call, size
from steadfit._search.laws.sample import Law, LawSample
from steadfit._search.laws.shorten import shortest
from steadfit._search.laws.target_transforms import TargetTransform, target_transforms
from steadfit._search.laws.tuning import loosened, polished, tuned
from steadfit._tables.columns import spread

# An operator is listed as often as it should be drawn. Most laws need only the first set.
_ALGEBRA = ("add", "add", "sub", "sub", "mul", "mul", "mul", "div", "div", "square")
_ALL = (*_ALGEBRA, "sqrt", "exp", "log", "sin", "cos")
_ALGEBRA_SHARE = 0.35
_BREEDING = Breeding(
    functions=_ALL,
    constants=(1.0, 1.0, 1.0, 2.0, 0.5, 3.0),
    initial_depths=(1, 3),
    max_nodes=20,
    max_trees=4,
    mutation_rate=0.3,
    addition_rate=0.3,
    deletion_rate=0.3,
)
# Many short runs find more laws than a few long ones. The penalty only steadies the arithmetic.
_SETTINGS = vrgp.Settings(control=Parsimony, population_size=300, generations=25, penalties=(1e-4,))
# Beyond these magnitudes, the engine's small constants are of no use, so half of the runs see
# the column divided by its typical size.
_MODEST_SIZES = (0.2, 20.0)
# Of each front, so many are tuned for a few steps: those with the best error for their size.
_TUNED, _FIRST_STEPS = 3, 5
# A front is judged as if of so many rows. All of them would favour long approximations over a
# short expression that lacks only the right constant.
_SCEPTICAL_ROWS = 6
# Rewriting a law may save about this much of its BIC.
_WORTH_SHORTENING = 15.0
# A longer expression is an approximation, and no easier to read than the student.
_MOST_NODES = 50
# The float32 engine cannot tell errors below this share of the variance apart.
_ENGINE_FLOOR = 1e-10


def evolve_laws(
    sample: LawSample, best: Law | None, rng: np.random.Generator
) -> Iterator[Law | None]:
    """One round, under each transform of the target. Gives the best law so far after each run."""
    for transform in target_transforms(sample, rng):
        found = _run(transform, sample, rng)
        if laws := [tuned(each, sample, searched=True, steps=_FIRST_STEPS) for each in found]:
            law = min(laws, key=lambda law: law.cost)
            error, cost = (np.inf, np.inf) if best is None else (best.error, best.cost)
            # Snapping saves the price of constants, so one that fits about as well may yet win.
            if law.error < 1.2 * error:
                law = polished(law, sample)
                if law.cost < cost + _WORTH_SHORTENING:
                    law = sample.score(shortest(law.expression, sample), searched=True)
                if size(law.expression) <= _MOST_NODES and law.cost < cost:
                    best = law
        yield best


def _run(
    transform: TargetTransform, sample: LawSample, rng: np.random.Generator
) -> Iterator[Expression]:
    leaves: list[Expression] = list(sample.values)
    if rng.random() < 0.5:
        typical = [float(np.abs(values).mean()) for values in sample.values.values()]
        leaves = [
            x
            if _MODEST_SIZES[0] <= unit <= _MODEST_SIZES[1]
            else call("div", x, round_within(unit, unit / 2))
            for x, unit in zip(leaves, typical, strict=True)
        ]
    functions = _ALGEBRA if rng.random() < _ALGEBRA_SHARE else _ALL
    settings = replace(
        _SETTINGS, breeding=replace(_BREEDING, functions=functions), prepare=transform.prepare
    )
    with np.errstate(over="ignore"):
        columns = np.array([sample.output(leaf) for leaf in leaves], np.float32)
    search = vrgp.Search(
        columns, transform.target / spread(transform.target), sample.weights, settings, rng
    )
    deque(search.run(), maxlen=0)

    def promise(scored: vrgp.Scored) -> float:
        return _SCEPTICAL_ROWS * np.log(scored.model.error + _ENGINE_FLOOR) / 2 + scored.objective

    for model, _ in sorted(search.front(), key=promise)[:_TUNED]:
        expression = transform.expression(decode(model.trees, leaves))
        if expression is not None and np.isfinite(sample.output(expression)).all():
            yield loosened(simplify(expression, sample.is_positive))
