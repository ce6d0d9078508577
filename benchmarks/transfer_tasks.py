"""Five pairs of a source and a target table."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Task(NamedTuple):
    source: tuple[Any, Any]
    train: tuple[Any, Any]
    test: tuple[Any, Any]


def xy(table: pd.DataFrame, target: str) -> tuple[pd.DataFrame, pd.Series]:
    return table.drop(columns=target), table[target]


def shuffled(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return table.iloc[rng.permutation(len(table))]


def kin(data: Path, rng: np.random.Generator) -> Task:
    source, own = (shuffled(pd.read_csv(data / f"transfer/kin8n{x}.csv"), rng) for x in "mh")
    return Task(xy(source[:1000], "y"), xy(own[:100], "y"), xy(own[100:2100], "y"))


def student(data: Path, rng: np.random.Generator) -> Task:
    source, own = (pd.read_csv(data / f"transfer/student-{x}.csv", sep=";") for x in ("mat", "por"))
    own = shuffled(own, rng)
    return Task(xy(source, "G3"), xy(own[:40], "G3"), xy(own[40:], "G3"))


def _friedman_rows(rows: int, drift: float, rng: np.random.Generator) -> tuple[Any, Any]:
    a, b = rng.normal(1, 0.1 * drift, 4), rng.normal(1, 0.1 * drift, 5)
    X = rng.random((rows, 10))
    z = (b * X[:, :5] + rng.normal(0, 0.05 * drift, 5)).T
    parts = [10 * np.sin(np.pi * z[0] * z[1]), 20 * (z[2] - 0.5) ** 2, 10 * z[3], 5 * z[4]]
    return X, a @ parts + rng.normal(size=rows)


def friedman(_: Path, rng: np.random.Generator) -> Task:
    X, y = map(np.concatenate, zip(*(_friedman_rows(200, 1, rng) for _ in range(5)), strict=True))
    return Task((X, y), _friedman_rows(60, 0, rng), _friedman_rows(1940, 0, rng))


def unrelated(data: Path, rng: np.random.Generator) -> Task:
    task = friedman(data, rng)
    return task._replace(source=(task.source[0][:, ::-1], task.source[1]))


def split(_: Path, rng: np.random.Generator) -> Task:
    """Even source rows follow the target's law, and odd ones another."""

    def rows(count: int, noise: float) -> tuple[Any, Any]:
        X = rng.normal(size=(count, 4))
        return X, X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(0, noise, count)

    X, y = rows(100, 0.1)
    y[1::2] = 2 * X[1::2, 3] - X[1::2, 2]
    return Task((X, y), rows(15, 0.5), rows(1000, 0))


def half_mirrored(task: Task) -> Task:
    """With 300 source rows, of which the odd ones have their target mirrored about the mean."""
    X, y = task.source[0][:300], np.array(task.source[1][:300], float)
    y[1::2] = 2 * y.mean() - y[1::2]
    return task._replace(source=(X, y))


TASKS: dict[str, Callable[[Path, np.random.Generator], Task]] = {
    task.__name__: task for task in (kin, student, friedman, unrelated, split)
}


def rse(model: Any, X: Any, y: Any) -> float:
    """The squared error over that of the mean."""
    return float(np.mean((getattr(model, "formula_", model).predict(X) - y) ** 2) / np.var(y))
