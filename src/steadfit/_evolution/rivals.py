"""The controls that the VR-GP paper compares variance reduction with."""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import pdist, squareform

from steadfit._arrays import Floats, Floats32
from steadfit._engine import pareto
from steadfit._engine.capacity import distance_correlations, rademacher_complexities
from steadfit._engine.lanes import pad
from steadfit._engine.mic import Grids, Ranked, mic
from steadfit._engine.pool import check_memory
from steadfit._engine.trees import FIRST_COLUMN
from steadfit._evolution.controls import Control, NoControl, Variance
from steadfit._evolution.features import Population

# Both are from the authors' code.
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
    def _grids(self) -> Grids:
        return Grids.of(self.problem.task.rows)

    @cached_property
    def _columns(self) -> list[Ranked]:
        return [Ranked.of(column) for column in self.problem.columns]

    @cached_property
    def _relevance(self) -> Floats:
        target = Ranked.of(self.problem.target)
        return np.array([mic(column, target, self._grids) for column in self._columns])

    def measure(self, population: Population) -> Floats:
        trees, relevance = self.problem.pool.trees, self._relevance
        relevant = relevance >= np.median(relevance)
        results = np.zeros(len(population.errors))
        for individual, residuals in enumerate(self.problem.residuals(population)):
            codes, _, sizes = trees.take(population.members[individual])
            codes = codes[np.arange(codes.shape[1]) < sizes[:, None]]
            ranked = Ranked.of(residuals)
            for k in np.unique(codes[codes >= FIRST_COLUMN]) - FIRST_COLUMN:
                if relevant[k]:
                    results[individual] += relevance[k] * mic(self._columns[k], ranked, self._grids)
                else:
                    results[individual] += 1 - relevance[k]
        return results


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
