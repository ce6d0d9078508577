"""The engine's rate: beside other interpreters of trees, and beside the machine's arithmetic."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.pmlb import split
from benchmarks.runner import Case, Options, grid, run
from benchmarks.speed import seconds
from steadfit import VRGPRegressor
from steadfit._engine.functions import CONSTANT
from steadfit._engine.lanes import zeros
from steadfit._engine.trees import Inputs, evaluate_into
from steadfit._engine.variation import NO_TREE
from steadfit._evolution import vrgp
from steadfit._evolution.breeding import Breeding
from steadfit._evolution.controls import Variance
from steadfit._evolution.decoding import decode
from steadfit._export.notation import Notation, Piece, arithmetic, functions
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Call, Constant, Expression, Numeric

_TREES, _COLUMNS = 300, 10
# The operators that all four have.
_BREEDING = Breeding(
    functions=("add", "sub", "mul", "sin", "cos"), initial_depths=(3, 6), max_nodes=128
)
_LEAVES = [Numeric(f"X{place + 1}") for place in range(_COLUMNS)]


class _Infix(Notation):
    spellings = {**arithmetic(), **functions(sin="sin({0})", cos="cos({0})")}  # noqa: RUF012

    def leaf(self, node: Any) -> Piece:
        return Piece(node.column)


def _operon(expressions: list[Expression], X: np.ndarray) -> Callable[[], Any]:
    import pyoperon

    table = np.asfortranarray(X.T, np.float32)
    dataset, rows = pyoperon.Dataset(table), pyoperon.Range(0, len(table))
    names = {variable.Name: variable.Hash for variable in dataset.Variables}
    trees = [pyoperon.InfixParser.Parse(_Infix().write(each), names) for each in expressions]
    outputs = np.zeros(len(trees) * len(table), np.float32)

    def action() -> np.ndarray:
        pyoperon.EvaluateTrees(trees, dataset, rows, outputs, 1)
        return outputs.reshape(len(trees), len(table))

    return action


def _gplearn(expressions: list[Expression], X: np.ndarray) -> Callable[[], Any]:
    from gplearn._program import _Program
    from gplearn.functions import _function_map

    def prefix(node: Expression) -> list[Any]:
        if isinstance(node, Call):
            return [
                _function_map[node.operator],
                *(x for each in node.arguments for x in prefix(each)),
            ]
        return [node.value if isinstance(node, Constant) else _LEAVES.index(node)]

    programs = [_Program.__new__(_Program) for _ in expressions]
    for program, expression in zip(programs, expressions, strict=True):
        program.program = prefix(expression)
    return lambda: [program.execute(X.T) for program in programs]


def score(_: Path, rows: int) -> Case:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(_COLUMNS, rows))
    pool = _BREEDING.pool(X[:, :1], _TREES, rng)
    trees = pool.trees.take(pool.populate()[1])
    expressions, inputs = decode(trees, _LEAVES), Inputs.of(X, trees)
    outputs = zeros(_TREES, inputs.width)
    slots = np.arange(_TREES)
    values = dict(zip(_LEAVES, X, strict=True))

    def engine() -> np.ndarray:
        evaluate_into(trees, slots, inputs, outputs)
        return outputs[:, :rows]

    actions = {
        "steadfit": engine,
        "operon": _operon(expressions, X),
        "gplearn": _gplearn(expressions, X),
        "numpy": lambda: [evaluate(each, values) + np.zeros(rows) for each in expressions],
    }
    for name, action in actions.items():
        if np.median(np.abs(np.array(action()) - engine())) > 1e-5:
            raise RuntimeError(f"{name} evaluates the trees differently.")
    work = int(trees.sizes.sum()) * rows / 1e6
    return {name: work / min(seconds(action) for _ in range(3)) for name, action in actions.items()}


def main(options: Options) -> pd.DataFrame:
    """Millions of nodes × rows a second."""
    return run("evaluation", score, grid(rows=(100, 1000, 10_000)), options).set_index("rows")


def _cpu_seconds(action: Callable[[], Any]) -> float:
    """The least of three."""
    times = []
    for _ in range(3):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def _operations(X: np.ndarray, y: np.ndarray, seed: int) -> dict[str, float]:
    """The multiply-adds of a run at the paper's settings. A tree's function counts as one."""
    counts, new_slots = dict.fromkeys(("evaluation", "ridge", "variance"), 0.0), []

    class Counting(Variance):
        def measure(self, population: Any) -> np.ndarray:
            rows, new = len(y), self.problem.pool.trees.take(new_slots.pop())
            all_rows, penalties = rows * (1 + self.noise.copies), len(self.problem.task.penalties)
            is_node = np.arange(new.codes.shape[1]) < new.sizes[:, None]
            counts["evaluation"] += all_rows * (is_node & (new.codes < CONSTANT)).sum()
            trees = (population.members != NO_TREE).sum(axis=1)
            pairs = trees * (trees + 1) / 2
            # The Gram matrix; and for each penalty its factors, the whitening and the leverages.
            each_penalty = trees**3 / 6 + rows * (pairs + trees)
            counts["ridge"] += (rows * (pairs + trees) + penalties * each_penalty).sum()
            counts["variance"] += all_rows * trees.sum()
            return super().measure(population)

    settings = vrgp.Settings(control=Counting, prepare=lambda _, slots: new_slots.append(slots))
    columns, target = ((X - X.mean(axis=0)) / X.std(axis=0)).T, (y - y.mean()) / y.std()
    list(vrgp.Search(columns, target, np.ones(len(y)), settings, np.random.default_rng(seed)).run())
    return counts


def score_limit(data: Path, seed: int) -> Case:
    X, y, *_ = split(data, "503_wind", 0)
    matrix = np.ones((1000, 1000), np.float32)
    rate = len(matrix) ** 3 / _cpu_seconds(lambda: matrix @ matrix)
    least = {part: count / rate for part, count in _operations(X, y, seed).items()}
    fit = _cpu_seconds(lambda: VRGPRegressor(random_state=seed).fit(X, y))
    return {"rate": rate / 1e9, **least, "fit": fit}


def limit_summary(results: pd.DataFrame) -> pd.DataFrame:
    means = results.drop(columns="seed").mean().to_frame().T.set_index("rate")
    means.insert(3, "limit", means[["evaluation", "ridge", "variance"]].sum(axis=1))
    return (1000 * means).add_suffix(" ms").assign(times_the_limit=means["fit"] / means["limit"])


def limit(options: Options) -> pd.DataFrame:
    """What VR-GP's arithmetic alone would take at the rate of a matrix product, beside a fit."""
    return limit_summary(run("limit", score_limit, grid(seed=range(options.seeds or 4)), options))
