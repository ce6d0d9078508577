"""The distillation set: real rows, and synthetic ones between neighbours."""

import numpy as np
import pandas as pd

from steadfit._arrays import Flags, Floats, Integers
from steadfit._columns.cells import MOST_CODES
from steadfit._columns.columns import Cells
from steadfit._fitting.glm import ridge_in
from steadfit._model.family import FAMILIES
from steadfit._search.validation.plan import TrainingSet

# Enough to make up this many with the real ones, but never fewer than the second figure.
_ALL_ROWS, _LEAST_ROWS = 1000, 500
_NEIGHBOURS = 10
# How far along the line to the neighbour. Starting behind the row offsets the pull to the centre.
_STEP = (-0.25, 0.75)
# In this share of the new rows, each column takes some other row's value with the second chance.
# That loosens columns which move together, so that a formula stays sane where they part.
_MIXED_SHARE, _SWAP_CHANCE = 0.4, 0.3
_LEAST_RELEVANCE = 0.01  # so that the formula stays sane among a source's rows too


def distillation_rows(training: TrainingSet, names: set[str]) -> Cells:
    """The user's rows, then any sources', then synthetic ones; in the named columns."""
    known, own = training.pooled_rows, len(training.rows)
    cells = {name: column for name, column in known.cells.items() if name in names}
    # The user's own rows are what the formula is for, so they anchor half of the nearby rows.
    weights = known.weights.copy()
    weights[:own] *= max(1.0, len(weights) / own - 1)
    units = training.settings.units  # a column that has one is a measure, however round
    coded = {x for x in cells if _is_coded(cells[x]) and not (units and units.of(x).powers)}
    nearby = _nearby_rows(cells, coded, training.scaler()(cells), weights, training.rng("nearby"))
    return {name: np.concatenate([cells[name], nearby[name]]) for name in cells}


def relevance(training: TrainingSet, cells: Cells) -> Floats:
    """Of each distillation row: the chance that such a row is the user's rather than a source's.

    The formula has few terms, and should spend them where the user's rows lie.
    """
    own, known = len(training.rows), len(training.pooled_rows)
    if own == known:
        return np.ones(len(next(iter(cells.values()))))
    places = training.scaler()(cells)
    is_own, family = np.arange(known) < own, FAMILIES["binomial"]
    balance = np.where(is_own, 1, own / (known - own))
    intercept, slopes = ridge_in(family, places[:, :known], is_own.astype(float), balance)
    chances = family.mean(intercept + slopes @ places) + _LEAST_RELEVANCE
    chances[:own] = chances[:own].mean()
    return chances / chances.mean()


def _nearby_rows(
    cells: Cells, coded: set[str], places: Floats, weights: Floats, rng: np.random.Generator
) -> Cells:
    """Synthetic rows, each between a real one and a neighbour in `places` (coordinates, rows)."""
    count = len(weights)
    made = max(_LEAST_ROWS, _ALL_ROWS - count)
    anchors = rng.choice(count, made, p=weights / weights.sum())
    distinct, which = np.unique(anchors, return_inverse=True)
    places = places.astype(np.float32)
    distances = (places**2).sum(axis=0) - 2 * places[:, distinct].T @ places
    distances[np.arange(len(distinct)), distinct] = np.inf
    choices = min(_NEIGHBOURS, count - 1)
    nearest = np.sort(np.argpartition(distances, choices - 1, axis=1)[:, :choices])
    neighbours = nearest[which, rng.integers(choices, size=made)]

    steps, mixed = rng.uniform(*_STEP, made), rng.random(made) < _MIXED_SHARE
    result = {}
    swaps: dict[bytes | str, tuple[Flags, Integers]] = {}
    for name, column in cells.items():
        own, other = column[anchors], column[neighbours]
        near = np.where(steps > 0.5, other, own)
        if name not in coded:
            between = np.clip(own + steps * (other - own), np.nanmin(column), np.nanmax(column))
            near = np.where(np.isnan(between), near, between)
        swapped = mixed & (rng.random(made) < _SWAP_CHANCE)
        drawn = swapped, rng.integers(count, size=made)
        # Copies of one quantity, as in °C and °F, never part, or a formula would need them all.
        swapped, donors = swaps.setdefault(_ordering(column) or name, drawn)
        result[name] = np.where(swapped, column[donors], near)
    return result


def _ordering(column: Floats) -> bytes:
    """The same for columns of numbers that put the rows in one order, either way up."""
    if column.dtype == object:
        return b""
    return min(pd.Series(each).rank().to_numpy().tobytes() for each in (column, -column))


def _is_coded(column: Floats) -> bool:
    """Labels, or few whole numbers that are each repeated: nothing lies between them."""
    if column.dtype == object:
        return True
    distinct = np.unique(column[~np.isnan(column)])
    return len(distinct) <= min(MOST_CODES, len(column) / 4) and bool((distinct % 1 == 0).all())
