"""Making trees: at random, and by crossover, mutation, addition and deletion.

An individual is a row of slots, filled up with `NO_TREE`. Trees never change once made, so
offspring share most of their trees with their parents.
"""

from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats32, Integers
from steadfit._engine.compiling import helper, kernel
from steadfit._engine.definitions import CODES_PER_DEFINITION, Definitions
from steadfit._engine.functions import CONSTANT
from steadfit._engine.randomness import State, below, scramble, uniform
from steadfit._engine.trees import Trees, arity

NO_TREE = -1

# Crossover, mutation and addition each make at most one tree.
NEW_TREES_PER_CHILD = 3

_MUTATION_DEPTH = 2
_TOO_DEEP = 2**31
# A small search space runs out of new individuals; after so many draws a repeat is accepted.
_REDRAWS = 10
# Fingerprints of scored individuals. A newer one overwrites an older, which bounds the memory.
_MEMORY = 2**17


class Variation(NamedTuple):
    """What trees are made of, and how often each operator changes an offspring."""

    functions: Integers
    most_arguments: int  # of any of them, and at least 2
    constants: Floats32  # the constants to choose from; if there are none, U(-1, 1)
    column_count: int
    least_initial_depth: int
    most_initial_depth: int
    max_depth: int
    crossover_rate: float
    mutation_rate: float
    addition_rate: float
    deletion_rate: float


class Scratch(NamedTuple):
    """The buffers that making offspring needs."""

    state: State
    seen: State  # fingerprints of individuals
    fingerprints: State  # of each slot's tree
    stack: Integers

    @classmethod
    def of(cls, trees: Trees, state: State) -> "Scratch":
        slots, max_nodes = trees.codes.shape
        words = np.zeros(_MEMORY, np.uint64), np.zeros(slots, np.uint64)
        return cls(state, *words, np.zeros(max_nodes + 1, np.int64))


@helper
def tree_count(members: Integers, individual: int) -> int:
    count = 0
    while count < members.shape[1] and members[individual, count] != NO_TREE:
        count += 1
    return count


@helper
def _grow(
    trees: Trees, slot: int, rules: Variation, scratch: Scratch, shallowest: int, deepest: int
) -> None:
    """Write a random tree, by the full or the grow method with equal chance."""
    state, depths = scratch.state, scratch.stack
    height = shallowest + below(state, deepest - shallowest + 1)
    leaves = rules.column_count + 1
    leaf_share = leaves / (leaves + len(rules.functions)) if uniform(state) < 0.5 else 0.0
    # Drawn root first and written from the right, which gives postfix order.
    end = trees.codes.shape[1]
    node, pending = end, 1
    depths[0] = 0
    while pending:
        node, pending = node - 1, pending - 1
        depth, constant = depths[pending], 0.0
        no_room = node < pending + rules.most_arguments
        if depth == height or no_room or (depth >= shallowest and uniform(state) < leaf_share):
            code = CONSTANT + below(state, leaves)
            if code == CONSTANT and len(rules.constants):
                constant = float(rules.constants[below(state, len(rules.constants))])
            elif code == CONSTANT:
                constant = 2 * uniform(state) - 1
        else:
            code = rules.functions[below(state, len(rules.functions))]
        trees.codes[slot, node], trees.constants[slot, node] = code, constant
        for _ in range(arity(code)):
            depths[pending] = depth + 1
            pending += 1
    trees.sizes[slot] = 0
    _append(trees, slot, slot, node, end)


@helper
def _append(trees: Trees, slot: int, source: int, start: int, end: int) -> None:
    size = trees.sizes[slot]
    for node in range(start, end):
        trees.codes[slot, size] = trees.codes[source, node]
        trees.constants[slot, size] = trees.constants[source, node]
        size += 1
    trees.sizes[slot] = size


@helper
def _random_subtree(trees: Trees, slot: int, state: State) -> tuple[int, int]:
    end = 1 + below(state, trees.sizes[slot])
    start, missing = end, 1
    while missing:
        start -= 1
        missing += arity(trees.codes[slot, start]) - 1
    return start, end


@helper
def _depth(trees: Trees, slot: int, heights: Integers) -> int:
    top = 0
    for node in range(trees.sizes[slot]):
        height = 0
        for _ in range(arity(trees.codes[slot, node])):
            top -= 1
            height = max(height, heights[top] + 1)
        heights[top] = height
        top += 1
    return heights[0]


@helper
def _is_too_long(
    definitions: Definitions | None, trees: Trees, slot: int, lengths: Integers
) -> bool:
    """Whether a tree passes the limit on nodes once its definitions are written out."""
    if definitions is None:
        return False
    top, most, uses = 0, trees.codes.shape[1], definitions.uses
    for node in range(trees.sizes[slot]):
        code = trees.codes[slot, node]
        top -= arity(code)
        length = uses[~code // CODES_PER_DEFINITION, -1] if code < 0 else 1
        for argument in range(arity(code)):
            repeats = uses[~code // CODES_PER_DEFINITION, argument] if code < 0 else 1
            length += repeats * lengths[top + argument]
        if length > most:
            return True
        lengths[top] = length
        top += 1
    return False


@helper
def _graft(
    trees: Trees, slot: int, host: int, donor: int, start: int, end: int, scratch: Scratch
) -> int:
    """Write `host` with a random subtree replaced by the donor's slice; return its depth."""
    cut, resume = _random_subtree(trees, host, scratch.state)
    if trees.sizes[host] - (resume - cut) + (end - start) > trees.codes.shape[1]:
        return _TOO_DEEP
    trees.sizes[slot] = 0
    _append(trees, slot, host, np.int64(0), cut)
    _append(trees, slot, donor, start, end)
    _append(trees, slot, host, resume, np.int64(trees.sizes[host]))
    if _is_too_long(trees.definitions, trees, slot, scratch.stack):
        return _TOO_DEEP
    return _depth(trees, slot, scratch.stack)


@helper
def _fingerprint(trees: Trees, slot: int) -> np.uint64:
    word = np.uint64(1)
    for node in range(trees.sizes[slot]):
        constant = np.int64(trees.constants[slot, node] * 2.0**24) << 24
        word = scramble(word + np.uint64(constant + trees.codes[slot, node]))
    return word


@helper
def _vary(
    trees: Trees,
    rules: Variation,
    scratch: Scratch,
    members: Integers,
    mate: int,
    child: Integers,
    count: int,
    free: Integers,
    used: int,
) -> tuple[int, int]:
    """Change `child`, a copy of its parent; return its tree count and the free slots used."""
    state = scratch.state
    if count and uniform(state) < rules.crossover_rate:
        donor = np.int64(members[mate, below(state, tree_count(members, mate))])
        place = below(state, count)
        start, end = _random_subtree(trees, donor, state)
        host = np.int64(child[place])
        if _graft(trees, free[used], host, donor, start, end, scratch) <= rules.max_depth:
            child[place] = free[used]
            used += 1
    if count and uniform(state) < rules.mutation_rate:
        donor, place = free[used + 1], below(state, count)
        _grow(trees, donor, rules, scratch, np.int64(0), np.int64(_MUTATION_DEPTH))
        host, start, end = np.int64(child[place]), np.int64(0), np.int64(trees.sizes[donor])
        if _graft(trees, free[used], host, donor, start, end, scratch) <= rules.max_depth:
            child[place] = free[used]
            used += 1
    draw = uniform(state) * max(1.0, rules.addition_rate + rules.deletion_rate)
    if count == 0 or (draw < rules.addition_rate and count < len(child)):
        _grow(
            trees, free[used], rules, scratch, rules.least_initial_depth, rules.most_initial_depth
        )
        if _is_too_long(trees.definitions, trees, free[used], scratch.stack):
            _grow(trees, free[used], rules, scratch, np.int64(0), np.int64(1))
        child[count] = free[used]
        return count + 1, used + 1
    if 0 <= draw - rules.addition_rate < rules.deletion_rate and count > 1:
        child[below(state, count)] = child[count - 1]
        child[count - 1] = NO_TREE
        return count - 1, used
    return count, used


@kernel
def breed(
    trees: Trees,
    rules: Variation,
    scratch: Scratch,
    members: Integers,
    parents: Integers,
    free: Integers,
    children: Integers,
) -> int:
    """Fill `children` from the pairs in `parents`; return how many of the `free` slots they took.

    A parent with no trees gives a child of one random tree, which is how a population starts.
    """
    taken = np.int64(0)
    for index in range(len(children)):
        child, parent, mate = children[index], parents[index, 0], parents[index, 1]
        used = taken
        for _ in range(_REDRAWS):
            for place in range(len(child)):
                child[place] = members[parent, place]
            inherited = tree_count(members, parent)
            count, used = _vary(trees, rules, scratch, members, mate, child, inherited, free, taken)
            for new in range(taken, used):
                scratch.fingerprints[free[new]] = _fingerprint(trees, free[new])
            word = np.uint64(0)
            for place in range(count):
                word += scratch.fingerprints[child[place]]
            cell = word % np.uint64(_MEMORY)
            if scratch.seen[cell] != word:
                scratch.seen[cell] = word
                break
        taken = used
    return taken  # type: ignore[return-value]
