"""Which columns of a wide table are worth a search. Each fold decides from its own rows."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander

from steadfit._arrays import Floats
from steadfit._columns.columns import spread
from steadfit._expression.operators import Values
from steadfit._expression.tree import Feature
from steadfit._fitting.forward_selection import ForwardSelection
from steadfit._model.rows import Rows, Sample
from steadfit._search.evidence import SURE

# Up to this many features are all kept. Of more, the search gets from the least to the most.
_WIDE = 128
_LEAST_KEPT, _MOST_KEPT = 12, 64
# A column may act through a polynomial of its ranks up to this degree, or times another column.
_DEGREE = 4


def screened(rows: Rows, required: Collection[str] = ()) -> Sample:
    """The rows encoded, with only the features worth a search: none if the target is constant."""
    sample = rows.encoded()
    targets = filter(spread, rows.family.contrasts(sample.target))
    kept = [feature for target in targets for feature in _screen(sample.values, target)]
    kept += [feature for feature in sample.values if feature.column in required]
    return replace(sample, values={feature: sample.values[feature] for feature in kept})


def _screen(values: Values, target: Floats) -> list[Feature]:
    """The features to keep of a wide table: those that stand out in a forward selection, and then
    the best of the rest on their own."""
    features = list(values)
    if len(features) <= _WIDE:
        return features
    shapes = _shapes(np.array(list(values.values())))
    chance = 2 * math.log(len(features))  # what the best of so many noise columns scores
    ranked = pd.Series(target).rank().to_numpy() / len(target)
    ranked += (target - target.mean()) / np.ptp(target)
    residuals = (ranked - ranked.mean()).astype(np.float32)
    alone = _scores(shapes, residuals)

    kept: dict[int, None] = {}
    selection, length = ForwardSelection(residuals, _MOST_KEPT * _DEGREE), len(target) ** 0.5
    for _ in range(_MOST_KEPT):
        if len(kept) >= _MOST_KEPT // 2 or len(selection.chosen) + 1 >= len(target) / 3:
            break
        scores = _scores(shapes, residuals)
        pair, pair_score = _best_pair(shapes[0], residuals)
        if max(scores.max(), pair_score - chance) < chance:
            break
        if scores.max() >= pair_score - chance:
            kept[best := int(scores.argmax())] = None
            block = shapes[:, best][shapes[:, best].any(axis=1)]
        else:
            kept |= dict.fromkeys(pair)
            both = shapes[0, pair[0]] * shapes[0, pair[1]]
            block = np.array([*shapes[0, pair], (both - both.mean()) / (both.std() or 1)])
        selection.offer(block / length)
        while selection.grow():
            residuals = selection.residuals().astype(np.float32)

    either = np.maximum(alone, _scores(shapes, residuals))
    for column in np.argsort(-either, kind="stable").tolist():
        if len(kept) >= (_MOST_KEPT if either[column] > chance else _LEAST_KEPT):
            break
        kept[column] = None
    return [features[column] for column in sorted(kept)]


def _shapes(columns: Floats) -> Floats:
    """(degree, column, row): orthogonal polynomials of each column's ranks, of variance one."""
    spread_evenly = (2 * pd.DataFrame(columns.T).rank().to_numpy().T - 1) / columns.shape[1] - 1
    shapes = np.moveaxis(legvander(spread_evenly.astype(np.float32), _DEGREE), 2, 0).copy()
    for degree in range(1, _DEGREE + 1):
        for lower in shapes[:degree]:
            shapes[degree] -= lower * (lower * shapes[degree]).mean(axis=1, keepdims=True)
        sizes = shapes[degree].std(axis=1, keepdims=True)
        shapes[degree] /= np.where(sizes > 1e-4, sizes, np.inf)  # two values have no square
    return shapes[1:]


def _scores(shapes: Floats, residuals: Floats) -> Floats:
    explained = (shapes @ residuals) ** 2 / (residuals @ residuals + 1e-12)
    prices = SURE**2 * np.arange(_DEGREE)[:, None]  # each further degree must surely add
    return (explained.cumsum(axis=0) - prices).max(axis=0)


def _best_pair(columns: Floats, residuals: Floats) -> tuple[list[int], float]:
    pulls = (columns * residuals) @ columns.T
    np.fill_diagonal(pulls, 0)
    pair = list(divmod(int(np.abs(pulls, out=pulls).argmax()), len(columns)))
    product = columns[pair[0]] * columns[pair[1]]
    return pair, float(pulls[*pair] ** 2 / (product.var() * (residuals @ residuals) + 1e-12))
