"""The settings for making trees that all searches share."""

from dataclasses import dataclass

import numpy as np

from steadfit._engine.variation import Variation, function_codes


@dataclass(frozen=True, kw_only=True)
class Breeding:
    functions: tuple[str, ...]
    initial_depths: tuple[int, int]
    max_nodes: int  # of one tree; a change past it is undone, like one past the depth limit
    constants: tuple[float, ...] = ()  # to choose from; if there are none, U(-1, 1)
    max_trees: int = 1
    max_depth: int = 10
    crossover_rate: float = 0.9
    mutation_rate: float = 0.1
    addition_rate: float = 0.0
    deletion_rate: float = 0.0

    def rules(self, column_count: int) -> Variation:
        shallowest, deepest = (int(min(depth, self.max_depth)) for depth in self.initial_depths)
        return Variation(
            function_codes(self.functions),
            np.array(self.constants, np.float32),
            column_count,
            shallowest,
            deepest,
            int(self.max_depth),
            float(self.crossover_rate),
            float(self.mutation_rate),
            float(self.addition_rate),
            float(self.deletion_rate),
        )
