"""ε-lexicase selection (La Cava, Spector and Danai, 2016), with one case for each row."""

from functools import lru_cache

import numpy as np

from steadfit._arrays import Floats32, Integers
from steadfit._engine.compiling import helper, kernel
from steadfit._engine.lanes import LANES, Lanes, every, greatest, least, load, store, zeros
from steadfit._engine.randomness import State, below


@lru_cache(maxsize=8)
def _sorting_network(count: int) -> Integers:
    """The pairs to compare in Batcher's merge exchange (Knuth, algorithm 5.2.2M)."""
    top = 1 << max(0, (count - 1).bit_length() - 1)
    pairs, p = [], top
    while p:
        q, r, distance = top, 0, p
        while distance:
            pairs += [(i, i + distance) for i in range(count - distance) if i & p == r]
            q, r, distance = q // 2, p, q - p
        p //= 2
    return np.array(pairs, np.uint32).reshape(-1, 2)


@helper
def _sort_lanes(block: Floats32, network: Integers) -> None:
    for step in range(len(network)):
        first, second = network[step, 0], network[step, 1]
        a, b = load(block, (first, 0)), load(block, (second, 0))
        store(block, (first, 0), least(a, b))
        store(block, (second, 0), greatest(a, b))


@helper
def _reach(ordered: Floats32, centre: Lanes, rank: int) -> Lanes:
    """The distance of that rank from the centre. The nearest values are neighbours in the order,
    so it is that of the narrowest window which holds them."""
    found = every(np.inf)
    for first in range(len(ordered) - rank):
        sides = centre - load(ordered, (first, 0)), load(ordered, (first + rank, 0)) - centre
        found = least(greatest(sides[0], sides[1]), found)
    return found


@kernel
def _prepare_cases(
    residuals: Floats32, network: Integers, block: Floats32, errors: Floats32, epsilons: Floats32
) -> None:
    """Squared errors (cases, individuals), and each case's median absolute deviation."""
    count = len(residuals)
    lower, upper = (count - 1) // 2, count // 2
    for start in range(0, len(epsilons), LANES):
        for individual in range(count):
            residual = load(residuals, (individual, start))
            store(block, (individual, 0), residual * residual)
            for lane in range(LANES):
                errors[start + lane, individual] = block[individual, lane]
        _sort_lanes(block, network)
        median = 0.5 * (load(block, (lower, 0)) + load(block, (upper, 0)))
        store(epsilons, start, 0.5 * (_reach(block, median, lower) + _reach(block, median, upper)))


@helper
def _filter(errors: Floats32, epsilon: float, source: Integers, count: int, kept: Integers) -> int:
    best = np.float32(np.inf)
    for place in range(count):
        error = errors[source[place]]
        best = error if error < best else best  # noqa: FURB136 (min would test for NaN)
    left = np.uint64(0)  # unsigned, so that indexing skips the test for a negative index
    for place in range(count):
        kept[left] = individual = source[place]
        left += np.uint64(errors[individual] <= best + epsilon)
    return np.int64(left)  # type: ignore[return-value]


@kernel
def _select(
    errors: Floats32,
    epsilons: Floats32,
    cases: Integers,
    passed: Integers,
    passed_counts: Integers,
    everyone: Integers,
    state: State,
    chosen: Integers,
) -> None:
    kept = passed[len(cases)]
    for pick in range(len(chosen)):
        source, count = everyone, len(everyone)
        for step in range(len(cases)):
            other = step + below(state, len(cases) - step)
            case = cases[other]
            cases[other], cases[step] = cases[step], case
            if step:
                source, count = kept, _filter(errors[case], epsilons[case], source, count, kept)
            else:  # who passes a first case is the same for every pick, so it is found once
                if not passed_counts[case]:
                    passed_counts[case] = _filter(
                        errors[case], epsilons[case], source, count, passed[case]
                    )
                source, count = passed[case], passed_counts[case]
            if count == 1:
                break
        chosen[pick] = source[below(state, count)]


def select(residuals: Floats32, rows: int, picks: int, state: State) -> Integers:
    """Choose `picks` individuals, given their finite residuals (individuals, padded rows)."""
    count, width = residuals.shape
    errors, epsilons = np.empty((width, count), np.float32), np.empty(width, np.float32)
    _prepare_cases(residuals, _sorting_network(count), zeros(count, LANES), errors, epsilons)
    passed, counts = np.empty((rows + 1, count), np.uint32), np.zeros(rows, np.int64)
    everyone, chosen = np.arange(count, dtype=np.uint32), np.empty(picks, np.int64)
    _select(errors, epsilons, np.arange(rows), passed, counts, everyone, state, chosen)
    return chosen
