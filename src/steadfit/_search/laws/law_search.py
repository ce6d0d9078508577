"""A search for a law on the engine, with plain operators and the columns in their own units."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from steadfit._columns.columns import spread
from steadfit._evolution import vrgp
from steadfit._evolution.breeding import Breeding
from steadfit._evolution.decoding import decode
from steadfit._evolution.rivals import Parsimony
from steadfit._expression.digits import round_within
from steadfit._expression.simplify import simplify
from steadfit._expression.tree import Expression, call, size
from steadfit._search.laws.dimensionless import dimensionless_group
from steadfit._search.laws.product_sums import product_sums
from steadfit._search.laws.sample import FEW_CONSTANTS, Law, LawSample
from steadfit._search.laws.shorten import shortest
from steadfit._search.laws.target_transforms import AsProduct, TargetTransform, target_transforms
from steadfit._search.laws.tuning import loosened, polished, tuned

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
# A function of a dimensionless group is short; a longer one could imitate any curve.
_OF_A_GROUP = replace(
    _BREEDING,
    functions=(
        "add",
        "sub",
        "sub",
        "mul",
        "div",
        "square",
        "sqrt",
        "exp",
        "exp",
        "log",
        "sin",
        "cos",
        "tanh",
    ),
    constants=(1.0,),
    initial_depths=(1, 2),
    max_nodes=7,
    max_trees=1,
)
_MULTIPLES = np.geomspace(1 / 4, 8, 7)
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
    """One round of attempts. Gives the best law so far after each."""
    for found in _attempts(sample, rng):
        if laws := [tuned(each, sample, searched=True, steps=_FIRST_STEPS) for each in found]:
            law = min(laws, key=lambda law: law.cost)
            error, cost = (np.inf, np.inf) if best is None else (best.error, best.cost)
            # Snapping saves the price of constants, so one that fits about as well may yet win.
            if law.error < 1.2 * error:
                law = polished(law, sample)
                if law.fitted <= FEW_CONSTANTS and law.cost < cost + _WORTH_SHORTENING:
                    law = sample.score(shortest(law.expression, sample), searched=True)
                if size(law.expression) <= _MOST_NODES and law.cost < cost:
                    best = law
        yield best


def _attempts(sample: LawSample, rng: np.random.Generator) -> Iterator[Iterator[Expression]]:
    """A run under each transform of the target; and early on, the two that fit exponents."""
    for place, transform in enumerate(target_transforms(sample, rng)):
        functions = _ALGEBRA if rng.random() < _ALGEBRA_SHARE else _ALL
        yield _run(
            transform, _columns(sample, rng), replace(_BREEDING, functions=functions), sample, rng
        )
        if not place:
            yield (
                loosened(simplify(each, sample.is_positive)) for each in product_sums(sample, rng)
            )
            if (group := dimensionless_group(sample)) is not None:
                yield _run(
                    AsProduct(sample, whole=True),
                    _multiples(group, sample, rng),
                    _OF_A_GROUP,
                    sample,
                    rng,
                )


def _multiples(group: Expression, sample: LawSample, rng: np.random.Generator) -> list[Expression]:
    """The law takes some unknown multiple of the group, or of its inverse, as its argument."""
    units = float(np.median(sample.output(group))) * _MULTIPLES * rng.uniform(0.8, 1.25)
    return [call("div", *pair) for unit in units for pair in ((group, unit), (unit, group))]


def _columns(sample: LawSample, rng: np.random.Generator) -> list[Expression]:
    if rng.random() < 0.5:
        return list(sample.values)
    typical = {x: float(np.abs(values).mean()) for x, values in sample.values.items()}
    return [
        x
        if _MODEST_SIZES[0] <= unit <= _MODEST_SIZES[1]
        else call("div", x, round_within(unit, unit / 2))
        for x, unit in typical.items()
    ]


def _run(
    transform: TargetTransform,
    leaves: list[Expression],
    breeding: Breeding,
    sample: LawSample,
    rng: np.random.Generator,
) -> Iterator[Expression]:
    settings = replace(_SETTINGS, breeding=breeding, prepare=transform.prepare)
    with np.errstate(over="ignore"):
        columns = np.array([sample.output(leaf) for leaf in leaves], np.float32)
    search = vrgp.Search(
        columns,
        transform.target / spread(transform.target, transform.weights),
        transform.weights,
        settings,
        rng,
    )
    deque(search.run(), maxlen=0)

    def promise(scored: vrgp.Scored) -> float:
        return _SCEPTICAL_ROWS * np.log(scored.model.error + _ENGINE_FLOOR) / 2 + scored.objective

    for model, _ in sorted(search.front(), key=promise)[:_TUNED]:
        expression = transform.expression(decode(model.trees, leaves))
        if expression is not None and np.isfinite(sample.output(expression)).all():
            yield loosened(simplify(expression, sample.is_positive))
