"""Tree evaluation: the same random trees in the engine, Operon, gplearn and plain NumPy."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.runner import Case, Options, grid, run
from benchmarks.speed import seconds
from steadfit._engine.lanes import zeros
from steadfit._engine.trees import Inputs, evaluate_into
from steadfit._evolution.breeding import Breeding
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
