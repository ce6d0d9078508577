"""A search for a law on the engine, with plain operators and the columns in their own units."""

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
from steadfit._search.evidence import NEGLIGIBLE
from steadfit._search.laws.dimensionless import dimensionless_group
from steadfit._search.laws.product_sums import product_sums
from steadfit._search.laws.sample import AGREEMENT, FEW_CONSTANTS, Law, LawSample
from steadfit._search.laws.shorten import shortest
from steadfit._search.laws.target_transforms import AsProduct, TargetTransform, target_transforms
from steadfit._search.laws.tuning import FIRST_STEPS, loosened, polished, tuned

# An operator is listed as often as it should be drawn. Most laws need only the first set.
_ALGEBRA = ("add", "add", "sub", "sub", "mul", "mul", "mul", "div", "div", "square")
_ALL = (*_ALGEBRA, "sqrt", "exp", "log", "sin", "cos")
_ALGEBRA_SHARE = 0.3
# Three times the paper's rate of mutation, since a run is short; trees come and go as often.
_CHANGE_RATE = 0.3
_BREEDING = Breeding(
    functions=_ALL,
    constants=(1.0, 2.0),  # all are tuned afterwards
    initial_depths=(1, 3),
    max_nodes=20,
    max_trees=4,
    mutation_rate=_CHANGE_RATE,
    addition_rate=_CHANGE_RATE,
    deletion_rate=_CHANGE_RATE,
)
# A function of a dimensionless group is one short tree; a longer one could imitate any curve.
_OF_A_GROUP = replace(_BREEDING, functions=(*_ALL, "exp", "tanh"), max_nodes=7, max_trees=1)
# Its argument is the group times a power of two, of up to so many doublings or halvings.
_DOUBLINGS = 3
# Many short runs find more laws than a few long ones. The penalty only steadies the arithmetic.
_SETTINGS = vrgp.Settings(control=Parsimony, population_size=300, generations=25, penalties=(1e-4,))
# The engine's small constants are of no use beside a column whose size is further from one than
# this factor, so half of the runs see it divided by that size.
_MODEST_SIZE = 10.0
# Of each front, so many are tuned for a few steps: those with the best error for their size.
_TUNED = 3
# A front is judged as if of so many rows. All of them would favour long approximations over a
# short expression that lacks only the right constant.
_SCEPTICAL_ROWS = 6
# Rewriting a law may save about this much of its BIC.
_WORTH_SHORTENING = 15.0
# A longer expression is an approximation, and no easier to read than the student.
_MOST_NODES = 50


def evolve_laws(
    sample: LawSample, best: Law | None, most_error: float, rng: np.random.Generator
) -> Iterator[Law | None]:
    """One round of attempts at a law with under `most_error`. Gives the best so far after each."""
    for found in _attempts(sample, rng):
        if laws := [tuned(each, sample, searched=True, steps=FIRST_STEPS) for each in found]:
            law = min(laws, key=lambda law: law.cost)
            error, cost = (np.inf, np.inf) if best is None else (best.error, best.cost)
            # Snapping saves the price of constants, so one that fits about as well may yet win.
            if law.error < AGREEMENT * min(error, most_error):
                law = polished(law, sample)
                is_near = (
                    law.cost < cost + _WORTH_SHORTENING and size(law.expression) <= _MOST_NODES
                )
                if law.fitted <= FEW_CONSTANTS and (law.is_exact or is_near):
                    law = sample.score(shortest(law.expression, sample), searched=True)
                if size(law.expression) <= _MOST_NODES and law.cost < cost:
                    best = law
        yield best


def _attempts(sample: LawSample, rng: np.random.Generator) -> Iterator[Iterator[Expression]]:
    """The expressions from each attempt of a round: a GP run under each transform of the target,
    the sums of products, and a run on any dimensionless group."""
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
    """A dimensionless group and its inverse at several scales, as leaves for a GP run."""
    doublings = np.arange(-_DOUBLINGS, _DOUBLINGS) + rng.random()
    units = float(np.median(sample.output(group))) * 2**doublings
    return [call("div", *pair) for unit in units for pair in ((group, unit), (unit, group))]


def _columns(sample: LawSample, rng: np.random.Generator) -> list[Expression]:
    if rng.random() < 0.5:
        return list(sample.values)
    typical = {x: float(np.abs(values).mean()) for x, values in sample.values.items()}
    return [
        x
        if 1 / _MODEST_SIZE <= unit <= _MODEST_SIZE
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
    ).finish()

    def promise(scored: vrgp.Scored) -> float:
        return _SCEPTICAL_ROWS * np.log(scored.model.error + NEGLIGIBLE) / 2 + scored.objective

    for model, _ in sorted(search.front(), key=promise)[:_TUNED]:
        expression = transform.expression(decode(model.trees, leaves))
        if expression is not None and np.isfinite(sample.output(expression)).all():
            yield loosened(simplify(expression, sample.is_positive))
