"""TLGP (Chen, Xue and Zhang, 2019): models evolve on source rows whose weights evolve too."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats, Floats32, Integers
from steadfit._evolution.breeding import Breeding
from steadfit._evolution.features import Data, Model
from steadfit._evolution.gaussian_process import fit_gaussian_process
from steadfit._evolution.sade import SaDE

BREEDING = Breeding(functions=("add", "sub", "mul", "aq"), initial_depths=(2, 5), max_nodes=256)
WEIGHTINGS = ("mixture", "informed", "random", "pooled")

_TOURNAMENT = 4
# Shorter than SaDE's published 50, since a run has only 100 generations.
_LEARNING_PERIOD = 20
# The informed start's widths run over these quantiles of the source rows' residuals.
_WIDTH_QUANTILES = (0.2, 0.9)
# Stands in for a squared error that overflowed; a table's worth of them still fits a float32.
_WORST = np.float32(1e30)


@dataclass(frozen=True, kw_only=True)
class Settings:
    weighting: str = "mixture"
    weight_vectors: int = 50
    population_size: int = 512
    generations: int = 100
    breeding: Breeding = BREEDING


class Champion(NamedTuple):
    model: Model
    source_weights: Floats


def evolve(
    own: Data, source: Data, settings: Settings, rng: np.random.Generator
) -> Iterator[Champion]:
    """Give the best champion so far after each generation.

    A weight vector's champion is the model with the least weighted error on the source. Its error
    on the user's rows is the vector's fitness.

    With no source rows this is GP-Tar, and with pooled weighting GP-Comb: there is then one
    fixed vector, the weights of all rows, which also judges its champion. So it is with mixture
    weighting, where the caller has weighted the source.
    """
    size, breeding, borrowed = settings.population_size, settings.breeding, len(source.target)
    columns, target, weights = (np.hstack(pair) for pair in zip(source, own, strict=True))
    pool = breeding.pool(columns, size, rng)
    judge, sade = weights.astype(np.float32), None
    if borrowed and settings.weighting in ("informed", "random"):
        judge[:borrowed] = 0
        sade = SaDE(_first_vectors(own, source, settings, rng), rng, _LEARNING_PERIOD)
    vectors = judge[None].copy() if sade is None else sade.vectors

    members, best = pool.populate()[0], None
    for _ in range(settings.generations):
        errors = _squared_errors(pool.outputs[members[:, 0], : len(target)], target)
        verdicts = errors @ (judge / judge.sum())
        taught = errors[:, : vectors.shape[1]].T
        fitness = vectors @ taught  # (vectors, models)
        if sade is not None:
            scores = verdicts[fitness.argmin(axis=1)]
            trial_fitness = sade.propose(scores) @ taught
            replaced = sade.select(scores, verdicts[trial_fitness.argmin(axis=1)])
            fitness[replaced] = trial_fitness[replaced]

        champions = fitness.argmin(axis=1)
        winner = verdicts[champions].argmin()
        error = float(verdicts[champions[winner]])
        if best is None or error < best.model.error:
            model = Model(pool.trees.take(members[champions[winner]]), np.ones(1), 0.0, error)
            best = Champion(model, vectors[winner, :borrowed].astype(float))
        yield best

        elite = members[np.unique(champions)[: size - 1]]
        parents = _tournaments(fitness, size - len(elite), rng)
        members = np.concatenate([elite, pool.breed(members, parents)[0]])


def _squared_errors(outputs: Floats32, target: Floats) -> Floats32:
    with np.errstate(all="ignore"):
        outputs -= target.astype(np.float32)
        return np.fmin(np.square(outputs, out=outputs), _WORST, out=outputs)


def _tournaments(fitness: Floats, pairs: int, rng: np.random.Generator) -> Integers:
    """Pairs of parents, each the winner of a tournament under one random weight vector."""
    vectors = rng.integers(len(fitness), size=(pairs, 2, 1))
    entrants = rng.integers(fitness.shape[1], size=(pairs, 2, _TOURNAMENT))
    winners = fitness[vectors, entrants].argmin(axis=2)
    return np.take_along_axis(entrants, winners[..., None], axis=2).reshape(pairs, 2)


def _first_vectors(
    own: Data, source: Data, settings: Settings, rng: np.random.Generator
) -> Floats32:
    """Random weight vectors. If informed, half favour source rows that the user's rows predict."""
    vectors = rng.random((settings.weight_vectors, len(source.target)), np.float32)
    if settings.weighting == "informed":
        misses = np.abs(source.target - fit_gaussian_process(*own, rng).predict(source.columns))
        widths = np.quantile(misses, np.linspace(*_WIDTH_QUANTILES, len(vectors) // 2))
        vectors[: len(widths)] = np.exp(-((misses / np.maximum(widths[:, None], 1e-12)) ** 2))
    return vectors
