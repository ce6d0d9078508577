"""Non-dominated sorting and crowding distance (NSGA-II) for two objectives to minimise."""

import numpy as np

from steadfit._arrays import Floats, Integers
from steadfit._engine.compiling import kernel


@kernel
def _sort(
    first: Floats, second: Floats, order: Integers, links: Integers, ranks: Integers, room: Floats
) -> None:
    """In `order`, a point joins the first front whose latest point does not dominate it."""
    heads, tails, before, after = links[0], links[1], links[2], links[3]
    for place in range(1, len(order)):  # it is in order of `first`, whose ties are settled here
        point = order[place]
        while place and first[order[place - 1]] == first[point]:
            other = order[place - 1]
            if second[other] < second[point] or (second[other] == second[point] and other < point):
                break
            order[place], place = other, place - 1
        order[place] = point
    fronts = 0
    for point in order:
        low, high = 0, fronts
        while low < high:
            middle = (low + high) // 2
            tail = tails[middle]
            level = second[tail] == second[point] and first[tail] < first[point]
            if second[tail] < second[point] or level:
                low = middle + 1
            else:
                high = middle
        if low == fronts:
            heads[low] = point
            fronts += 1
        else:
            before[point], after[tails[low]] = tails[low], point
        ranks[point], tails[low] = low, point
    for point in order:
        head, tail = heads[ranks[point]], tails[ranks[point]]
        if (point == head) | (point == tail):
            room[point] = np.inf
        elif first[tail] > first[head]:
            left, right = before[point], after[point]
            room[point] = (first[right] - first[left]) / (first[tail] - first[head])
            room[point] += (second[left] - second[right]) / (second[head] - second[tail])


def sort(first: Floats, second: Floats) -> tuple[Integers, Floats]:
    """Each point's front, counted from 0, and its crowding distance there."""
    count = len(first)
    ranks, room = np.empty(count, np.int64), np.zeros(count)
    _sort(first, second, first.argsort(), np.empty((4, count), np.int64), ranks, room)
    return ranks, room


def survivors(first: Floats, second: Floats, count: int) -> Integers:
    """The best `count` points: by front, then the least crowded."""
    ranks, room = sort(first, second)
    return (4 * ranks - np.fmin(room, 3)).argsort(kind="stable")[:count]  # finite room is up to 2
