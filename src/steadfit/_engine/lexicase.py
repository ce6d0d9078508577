"""ε-lexicase selection (La Cava, Spector and Danai, 2016), with one case for each row.

A case that removes nobody from some candidates removes nobody from any fewer of them, and neither
does one that has been applied. So cases may be drawn with replacement, or from among only those
that would remove somebody, and each individual keeps the chance that the definition gives it.
"""

from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats32, Integers
from steadfit._engine.compiling import helper, kernel
from steadfit._engine.lanes import (
    LANES,
    Lanes,
    bits_below,
    count_bits,
    every,
    greatest,
    if_below,
    least,
    least_number,
    load,
    lowest_bit,
    padded,
    smallest,
    store,
    total,
    zeros,
)
from steadfit._engine.randomness import State, below

# Random cases are applied to everyone until so few are left, or so many in a row remove nobody.
_FEW, _MOST_IDLE_CASES = 8, 6
# No squared error counts as more, so that every bound is finite.
_LARGEST = 1e36


class Lexicase(NamedTuple):
    """The squared errors both ways round, and the buffers for one pick."""

    rows: int
    by_individual: Floats32  # (individuals, padded cases)
    by_case: Floats32  # (padded cases, padded individuals)
    epsilons: Floats32  # each case's median absolute deviation
    first_bounds: Floats32  # its least error plus that
    block: Floats32  # (individuals, lanes), to sort in
    everyone: Floats32  # 0 for each individual, and infinity for the padding
    excluded: Floats32  # the same, with infinity for those who are out
    candidates: Integers
    decisive: Integers  # for each block of cases, a bit for those that would remove somebody

    @classmethod
    def of(cls, individuals: int, rows: int) -> "Lexicase":
        width, everyone = padded(rows), zeros(padded(individuals))
        everyone[individuals:] = np.inf
        return cls(
            rows,
            by_individual=zeros(individuals, width),
            by_case=zeros(width, len(everyone)),
            epsilons=zeros(width),
            first_bounds=zeros(width),
            block=zeros(individuals, LANES),
            everyone=everyone,
            excluded=zeros(len(everyone)),
            candidates=np.empty(len(everyone), np.uint32),
            decisive=np.empty(width // LANES, np.int64),
        )

    def select(self, residuals: Floats32, picks: int, state: State) -> Integers:
        """Choose `picks` individuals, given their finite residuals (individuals, padded rows)."""
        _prepare_cases(residuals, self)
        chosen = np.empty(picks, np.int64)
        _select(self, state, chosen)
        return chosen


@helper
def _sort_lanes(block: Floats32) -> None:
    """Batcher's merge exchange (Knuth, algorithm 5.2.2M)."""
    top = 1
    while 2 * top < len(block):
        top *= 2
    p = top
    while p:
        q, r, distance = top, 0, p
        while distance:
            i = r
            while i + distance < len(block):
                a, b = load(block, (i, 0)), load(block, (i + distance, 0))
                store(block, (i, 0), least_number(a, b))
                store(block, (i + distance, 0), greatest(a, b))
                i = ((i | p) + 1) & ~p | r  # the next for which i & p is r
            q, r, distance = q >> 1, p, q - p
        p >>= 1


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
def _prepare_cases(residuals: Floats32, cases: Lexicase) -> None:
    block, epsilons = cases.block, cases.epsilons
    lower, upper = (len(block) - 1) >> 1, len(block) >> 1
    for start in range(0, len(epsilons), LANES):
        for individual in range(len(block)):
            residual = load(residuals, (individual, start))
            error = least(residual * residual, _LARGEST)
            store(cases.by_individual, (individual, start), error)
            store(block, (individual, 0), error)
        for lane in range(LANES):
            for individual in range(len(block)):
                cases.by_case[start + lane, individual] = block[individual, lane]
        _sort_lanes(block)
        median = 0.5 * (load(block, (lower, 0)) + load(block, (upper, 0)))
        store(epsilons, start, 0.5 * (_reach(block, median, lower) + _reach(block, median, upper)))
        store(cases.first_bounds, start, load(block, (0, 0)) + load(epsilons, start))


@helper
def _thin_out(cases: Lexicase, state: State) -> int:
    """Apply random cases to everyone; list the `candidates` who are left, and return how many.

    The pass that applies one case also finds the least error left on the next.
    """
    errors, case, count, idle = cases.by_case, below(state, cases.rows), len(cases.block), 0
    out, bound = cases.everyone, cases.first_bounds[case]
    while count > _FEW and idle < _MOST_IDLE_CASES:
        following, best, left = below(state, cases.rows), every(np.inf), every(0.0)
        for i in range(0, len(out), LANES):
            error = load(errors, (case, i)) + load(out, i)
            excluded = if_below(bound, error, np.inf, 0.0)
            store(cases.excluded, i, excluded)
            left += if_below(bound, error, 0.0, 1.0)
            best = least(load(errors, (following, i)) + excluded, best)
        out, case, bound = cases.excluded, following, smallest(best) + cases.epsilons[following]
        before, count = count, int(total(left))
        idle = idle + 1 if count == before else 0
    count = 0
    for i in range(0, len(out), 4 * LANES):
        bits = 0
        for start in range(i, min(i + 4 * LANES, len(out)), LANES):
            bits |= bits_below(load(out, start), 1.0) << (start - i)
        while bits:
            cases.candidates[count] = i + lowest_bit(bits)
            count, bits = count + 1, bits & (bits - 1)
    return count


@helper
def _decisive_case(cases: Lexicase, count: int, state: State) -> int:
    """A random one of those that would remove some of the `candidates`, or else -1."""
    found = 0
    for block in range(len(cases.decisive)):
        best, worst = every(np.inf), every(0.0)
        for place in range(count):
            error = load(cases.by_individual, (cases.candidates[place], block * LANES))
            best, worst = least(error, best), greatest(error, worst)
        cases.decisive[block] = bits = bits_below(best + load(cases.epsilons, block * LANES), worst)
        found += count_bits(bits)
    if not found:
        return -1
    block, skipped = 0, below(state, found)
    while skipped >= count_bits(cases.decisive[block]):
        skipped -= count_bits(cases.decisive[block])
        block += 1
    bits = cases.decisive[block]
    for _ in range(skipped):
        bits &= bits - 1
    return block * LANES + lowest_bit(bits)


@helper
def _filter(cases: Lexicase, case: int, count: int) -> int:
    """Apply a case to the `candidates`; return how many are left."""
    best, left = np.float32(np.inf), 0
    for place in range(count):
        error = cases.by_case[case, cases.candidates[place]]
        best = error if error < best else best  # noqa: FURB136 (min would test for NaN)
    for place in range(count):
        cases.candidates[left] = individual = cases.candidates[place]
        left += cases.by_case[case, individual] <= best + cases.epsilons[case]
    return left


@kernel
def _select(cases: Lexicase, state: State, chosen: Integers) -> None:
    for pick in range(len(chosen)):
        count = _thin_out(cases, state)
        while count > 1:
            case = _decisive_case(cases, count, state)
            if case < 0:
                break
            count = _filter(cases, case, count)
        chosen[pick] = cases.candidates[below(state, count)]
