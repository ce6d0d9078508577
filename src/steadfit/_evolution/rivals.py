"""The controls that the VR-GP paper compares variance reduction with."""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import pdist, squareform

from steadfit._arrays import Flags, Floats, Floats32
from steadfit._engine import pareto
from steadfit._engine.capacity import distance_correlations, rademacher_complexities
from steadfit._engine.lanes import pad
from steadfit._engine.mic import Ranked, mic
from steadfit._engine.pool import check_memory
from steadfit._evolution.controls import Control, NoControl, Variance
from steadfit._evolution.features import Population

# Both counts are from the authors' code.
SIGN_VECTORS = 20
BOOTSTRAP_SAMPLES = 50


class Knee(Control):
    """For objectives in other units than the error: the result is the last front's knee."""

    keeps_archive = False

    def demerit(self, errors: Floats, objective: Floats) -> Floats:
        front = pareto.sort(errors, objective)[0] == 0
        points = np.array([errors[front], objective[front]])
        points -= points.min(axis=1, keepdims=True)
        spans = points.max(axis=1, keepdims=True)
        demerits = np.full(len(errors), np.inf)
        # The two ends of a front tie at 1; the error's slightly larger weight decides for it.
        demerits[front] = np.array([1 + 1e-9, 1]) @ (points / np.where(spans > 0, spans, 1))
        return demerits


class Parsimony(Knee):
    """The nodes in all trees."""

    def measure(self, population: Population) -> Floats:
        return self.problem.pool.node_counts(population.members).astype(float)


class Tikhonov(Knee):
    """The norm of the leave-one-out predictions."""

    def measure(self, population: Population) -> Floats:
        return np.linalg.norm(self.problem.task.target - population.residuals, axis=1).astype(float)


class Grand(Tikhonov):
    """The dominance rank of the norm and the node count, among all who compete."""

    def measure(self, population: Population) -> Floats:
        nodes = self.problem.pool.node_counts(population.members)
        return np.column_stack([super().measure(population), nodes])

    def objective(self, measures: Floats) -> Floats:
        return pareto.sort(*measures.T.copy())[0].astype(float)


class Rademacher(Knee):
    """How well the features can fit the target under random signs."""

    @cached_property
    def signs(self) -> Floats32:
        return pad(self.rng.choice([-1, 1], (SIGN_VECTORS, self.problem.task.rows)))

    def measure(self, population: Population) -> Floats:
        problem, results = self.problem, np.empty(len(population.errors))
        rademacher_complexities(
            problem.pool.outputs,
            population.members,
            population.penalties,
            problem.task,
            self.signs,
            results,
        )
        return results


class WCRV(Knee):
    """How much the residuals still depend on the relevant columns, plus a price for the others."""

    @cached_property
    def _columns(self) -> Ranked:
        return Ranked.of(self.problem.columns)

    @cached_property
    def _relevance(self) -> Floats:
        every_column = np.ones((len(self.problem.columns), 1), bool)
        return mic(self._columns, Ranked.of(self.problem.target[None]), every_column)[:, 0]

    @cached_property
    def _relevant(self) -> Flags:
        return self._relevance >= np.median(self._relevance)

    def _prices(self, used: Flags) -> Floats:
        return (used & ~self._relevant) @ (1 - self._relevance)

    def _dependence(self, residuals: Floats, used: Flags, *, rough: bool = False) -> Floats:
        pairs = (used & self._relevant).T
        return self._relevance @ mic(self._columns, Ranked.of(residuals), pairs, rough=rough)

    def measure(self, population: Population) -> Floats:
        used = self.problem.pool.columns_used(population.members)
        return self._prices(used) + self._dependence(self.problem.residuals(population), used)

    def measure_offspring(self, offspring: Population, errors: Floats, parents: Floats) -> Floats:
        """The WCRV of offspring that may survive, and for the others a lower bound of it.

        The maximal information coefficient is most of a run's work, and most offspring are
        dominated whatever its value.
        """
        size, residuals = len(parents), self.problem.residuals(offspring)
        used = self.problem.pool.columns_used(offspring.members)
        prices = self._prices(used)
        measures, bounded, exact = prices.copy(), np.zeros(size, bool), np.zeros(size, bool)
        while True:
            ranks = pareto.sort(errors, np.concatenate([parents, measures]))[0]
            in_doubt = (ranks[size:] <= np.sort(ranks)[size - 1]) & ~exact
            if not in_doubt.any():
                return measures
            rough = bool((in_doubt & ~bounded).any())
            rows = in_doubt & ~bounded if rough else in_doubt
            measures[rows] = prices[rows] + self._dependence(
                residuals[rows], used[rows], rough=rough
            )
            bounded[rows], exact[rows] = True, not rough


class IODC(Knee):
    """Minus the correlation between distances among the inputs and among the predictions."""

    @cached_property
    def _pairs(self) -> Floats32:
        check_memory(16 * self.problem.task.rows**2)
        distances = pdist(self.problem.columns.T)
        return pad(squareform((distances - distances.mean()) / (distances.std() or 1)))

    def measure(self, population: Population) -> Floats:
        predictions = self.problem.target - self.problem.residuals(population)
        return -distance_correlations(pad(predictions), self._pairs)


class GroundTruth(Variance):
    """The variance objective, measured from the target instead of the clean predictions."""

    _from_target = True


class Surrogate(Control):
    """The standard deviation of the error over bootstrap samples of the rows."""

    @cached_property
    def samples(self) -> Floats:
        """How often each row occurs in each sample."""
        rows = self.problem.task.rows
        return self.rng.multinomial(rows, np.full(rows, 1 / rows), BOOTSTRAP_SAMPLES).astype(float)

    def measure(self, population: Population) -> Floats:
        rows = self.problem.task.rows
        return np.std(population.residuals[:, :rows] ** 2 @ self.samples.T / rows, axis=1)

    def demerit(self, errors: Floats, objective: Floats) -> Floats:
        return errors * objective


CONTROLS: dict[str, type[Control]] = {
    "variance": Variance,
    "none": NoControl,
    "parsimony": Parsimony,
    "tikhonov": Tikhonov,
    "grand": Grand,
    "rademacher": Rademacher,
    "wcrv": WCRV,
    "iodc": IODC,
    "ground_truth": GroundTruth,
    "surrogate": Surrogate,
}
