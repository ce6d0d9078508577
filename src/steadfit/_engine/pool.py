"""The trees of one search, each evaluated once, and the breeding of individuals from them."""

import numpy as np

from steadfit._arrays import Flags, Floats, Integers
from steadfit._engine.definitions import Definitions
from steadfit._engine.lanes import zeros
from steadfit._engine.randomness import new_state
from steadfit._engine.trees import FIRST_COLUMN, Inputs, Trees, evaluate_into
from steadfit._engine.variation import NEW_TREES_PER_CHILD, NO_TREE, Scratch, Variation, breed
from steadfit._errors import SteadfitError

MOST_BYTES = 4e9


def check_memory(needed: float) -> None:
    if needed > MOST_BYTES:
        raise SteadfitError(
            f"This search would cache {needed / 1e9:,.1f} GB, and the limit is "
            f"{MOST_BYTES / 1e9:g} GB. "
            "Use fewer rows or a smaller population, or FormulaRegressor, which samples its rows."
        )


class Pool:
    """Shared storage for a population of at most `size` and as many offspring."""

    def __init__(
        self,
        columns: Floats,
        rules: Variation,
        rng: np.random.Generator,
        *,
        size: int,
        max_trees: int,
        max_nodes: int,
        definitions: Definitions | None,
    ) -> None:
        # The last slot stays empty: NO_TREE indexes it, and so reads as a tree of no nodes.
        slots = size * (max_trees + NEW_TREES_PER_CHILD) + 1
        check_memory(4 * slots * (columns.shape[1] + 2 * max_nodes))
        self.trees = Trees.empty(slots, max_nodes, definitions)
        self.state = new_state(rng)
        self._inputs = Inputs.of(columns, self.trees)
        self.outputs = zeros(slots, self._inputs.width)
        self._rules = rules
        self._scratch = Scratch.of(self.trees, self.state)
        self._shape = (size, max_trees)

    def populate(self) -> tuple[Integers, Integers]:
        """A first population of one random tree each, and the slots of those trees."""
        nobody = np.full((1, self._shape[1]), NO_TREE, np.int32)
        return self.breed(nobody, np.zeros((self._shape[0], 2), np.int64))

    def breed(self, members: Integers, parents: Integers) -> tuple[Integers, Integers]:
        """One child for each pair of `parents`, and the slots of the trees that are new.

        Any tree that is not among `members` may be overwritten.
        """
        vacant = np.ones(len(self.outputs), np.bool_)
        vacant[members.astype(np.intp)] = vacant[NO_TREE] = False
        free = vacant.nonzero()[0]
        children = np.empty((len(parents), self._shape[1]), np.int32)
        taken = breed(self.trees, self._rules, self._scratch, members, parents, free, children)
        evaluate_into(self.trees, free[:taken], self._inputs, self.outputs)
        return children, free[:taken]

    def node_counts(self, members: Integers) -> Integers:
        return self.trees.sizes[members].sum(axis=-1)

    def columns_used(self, members: Integers) -> Flags:
        """Whether each individual's trees hold each column."""
        individuals, places = np.nonzero(members != NO_TREE)
        slots = members[individuals, places]
        sizes = self.trees.sizes[slots, None]
        codes = self.trees.codes[slots, : sizes.max()]
        trees, nodes = np.nonzero((codes >= FIRST_COLUMN) & (np.arange(sizes.max()) < sizes))
        used = np.zeros((len(members), self._rules.column_count), bool)
        used[individuals[trees], codes[trees, nodes] - FIRST_COLUMN] = True
        return used
