"""The ways to use a source. Each is a member of the committee, weighed on the user's own rows."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats
from steadfit._discovery.members import Member, Predictor, boost, gaussian_process
from steadfit._evolution import tlgp
from steadfit._evolution.features import Data

# In a pooled table, a source row counts this much, and at most so many take part.
_SOURCE_WEIGHT, _POOLED_ROWS = 0.3, 400
# Short runs, as for VR-GP.
_TLGP = tlgp.Settings(population_size=200, generations=30, weight_vectors=20)
# Keeps the rescaling steady where two sources say the same.
_RIDGE = 1e-3


class Loan(NamedTuple):
    """What the sources lend to one fold. Their opinions are the last of the data's columns."""

    sources: int
    rows: list[Data]  # of each source, with its own standardised target


class _Composed(NamedTuple):
    predict: Callable[[Floats], Floats]


def _rescaling(data: Data, opinions: Floats) -> tuple[float, Floats]:
    """An intercept and slopes from the sources' units to the target's."""
    means = opinions @ data.weights / len(data.target)
    centred = opinions - means[:, None]
    gram = centred * data.weights @ centred.T + _RIDGE * len(data.target) * np.eye(len(means))
    slopes = np.linalg.solve(gram, centred * data.weights @ data.target)
    return float(-slopes @ means), slopes


def _in_own_units(loan: Loan, data: Data, rng: np.random.Generator) -> Data:
    parts = []
    for opinion, rows in zip(data.columns[-loan.sources :], loan.rows, strict=True):
        intercept, (slope,) = _rescaling(data, opinion[None])
        parts.append(rows._replace(target=intercept + slope * rows.target))
    return Data(*(np.hstack(field) for field in zip(*parts, strict=True))).sample(_POOLED_ROWS, rng)


def rescaled(loan: Loan, data: Data, _: np.random.Generator) -> Predictor:
    """The source's own model, on the target's scale and offset."""
    intercept, slopes = _rescaling(data, data.columns[-loan.sources :])
    return _Composed(lambda columns: intercept + slopes @ columns[-loan.sources :])


def corrected(loan: Loan, data: Data, rng: np.random.Generator) -> Predictor:
    """That, plus a smooth model of what it leaves."""
    base = rescaled(loan, data, rng)
    left = data.target - base.predict(data.columns)
    unit = float(left.std()) or 1.0
    rest = gaussian_process(data._replace(target=left / unit), rng)
    return _Composed(lambda columns: base.predict(columns) + unit * rest.predict(columns))


def pooled(
    learn: Callable[[Data, np.random.Generator], Predictor],
    loan: Loan,
    data: Data,
    rng: np.random.Generator,
) -> Predictor:
    """One model of both tables, with a column that tells them apart."""
    borrowed = _in_own_units(loan, data, rng)

    def marked(columns: Floats, mark: float) -> Floats:
        return np.vstack([columns, np.full(columns.shape[1], mark)])

    columns = np.hstack([marked(data.columns[: -loan.sources], 0), marked(borrowed.columns, 1)])
    weights = np.concatenate([data.weights, _SOURCE_WEIGHT * borrowed.weights])
    model = learn(Data(columns, np.concatenate([data.target, borrowed.target]), weights), rng)
    return _Composed(lambda new: model.predict(marked(new[: -loan.sources], 0)))


def reweighted(loan: Loan, data: Data, rng: np.random.Generator) -> Predictor:
    """TLGP."""
    own = data._replace(columns=data.columns[: -loan.sources])
    model = deque(tlgp.evolve(own, _in_own_units(loan, data, rng), _TLGP, rng), maxlen=1)[0].model
    return _Composed(lambda columns: model.predict(columns[: -loan.sources]))


QUICK = [
    Member("rescaled", rescaled, borrows=True),
    Member("corrected", corrected, borrows=True),
]
SLOW = [
    Member("pooled kernel", partial(pooled, gaussian_process), borrows=True),
    Member("pooled boosting", partial(pooled, boost), borrows=True),
    Member("TLGP", reweighted, borrows=True),
]
