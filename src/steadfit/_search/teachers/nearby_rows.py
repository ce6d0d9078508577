"""The distillation set: real rows, and synthetic ones between neighbours."""

import numpy as np

from steadfit._arrays import Flags, Floats, Integers
from steadfit._columns.cells import MOST_CODES
from steadfit._columns.columns import Cells
from steadfit._search.validation.plan import TrainingSet

_MADE_ROWS, _NEIGHBOURS = 600, 10
# A made row lies on the line to a neighbour, from this share of the way behind its real row. New
# rows lie beyond the known ones too.
_BEHIND = 0.5
# The chance that a cell takes some other row's value. That loosens columns which move together, so
# that a formula stays sane where they part.
_SWAP_CHANCE = 0.15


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


def distillation_weights(training: TrainingSet, cells: Cells) -> Floats:
    """Each distillation row's weight: the user's own for a real row, and one for the others.

    A synthetic row needs no other, since heavier rows have more of them nearby.
    """
    weights = np.ones(len(next(iter(cells.values()))))
    weights[: len(training.rows)] = training.sample.weights
    return weights


def _nearby_rows(
    cells: Cells, coded: set[str], places: Floats, weights: Floats, rng: np.random.Generator
) -> Cells:
    """Synthetic rows, each between a real one and a neighbour in `places` (coordinates, rows)."""
    count, made = len(weights), _MADE_ROWS
    anchors = rng.choice(count, made, p=weights / weights.sum())
    distinct, which = np.unique(anchors, return_inverse=True)
    places = places.astype(np.float32)
    distances = (places**2).sum(axis=0) - 2 * places[:, distinct].T @ places
    distances[np.arange(len(distinct)), distinct] = np.inf
    choices = min(_NEIGHBOURS, count - 1)
    nearest = np.sort(np.argpartition(distances, choices - 1, axis=1)[:, :choices])
    neighbours = nearest[which, rng.integers(choices, size=made)]

    steps, result = rng.uniform(-_BEHIND, 1, made), {}
    swaps: dict[bytes | str, tuple[Flags, Integers]] = {}
    for name, column in cells.items():
        own, other = column[anchors], column[neighbours]
        near = np.where(steps > 0.5, other, own)
        if name not in coded:
            between = np.clip(own + steps * (other - own), np.nanmin(column), np.nanmax(column))
            near = np.where(np.isnan(between), near, between)
        drawn = rng.random(made) < _SWAP_CHANCE, rng.integers(count, size=made)
        # Copies of one quantity, as in °C and °F, never part, or a formula would need them all.
        swapped, donors = swaps.setdefault(_ordering(column) or name, drawn)
        result[name] = np.where(swapped, column[donors], near)
    return result


def _ordering(column: Floats) -> bytes:
    """A key that is equal for numeric columns that put the rows in one order, either way up."""
    if column.dtype == object:
        return b""
    return min(np.searchsorted(np.sort(each), each).tobytes() for each in (column, -column))


def _is_coded(column: Floats) -> bool:
    """Whether a column holds labels or a few repeated whole numbers, with nothing between them."""
    if column.dtype == object:
        return True
    distinct = np.unique(column[~np.isnan(column)])
    return len(distinct) <= min(MOST_CODES, len(column) / 4) and bool((distinct % 1 == 0).all())
