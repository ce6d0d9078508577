"""The settings for making trees that all searches share."""

from dataclasses import dataclass

import numpy as np

from steadfit._arrays import Floats
from steadfit._engine.definitions import Definitions, defined_code
from steadfit._engine.functions import NAMES
from steadfit._engine.pool import Pool
from steadfit._engine.variation import Variation
from steadfit._expression.definitions import Definition, parse_definition
from steadfit._options.values import check_choice

_CUBE = "cube(a) = a^3"


def read_function(text: str) -> str | Definition:
    """A function of the engine by its name, or a user's own by its definition."""
    if isinstance(text, str) and not text.isidentifier():
        return parse_definition(text)
    name = check_choice("function", text, (*NAMES, "cube"))
    return parse_definition(_CUBE) if name == "cube" else name


@dataclass(frozen=True, kw_only=True)
class Breeding:
    functions: tuple[str | Definition, ...]  # each as often as it should be drawn
    initial_depths: tuple[int, int]
    max_nodes: int  # of one tree; a change past it is undone, like one past the depth limit
    constants: tuple[float, ...] = ()  # to choose from; if there are none, U(-1, 1)
    max_trees: int = 1
    max_depth: int = 10
    crossover_rate: float = 0.9
    mutation_rate: float = 0.1
    addition_rate: float = 0.0
    deletion_rate: float = 0.0

    @property
    def definitions(self) -> list[Definition]:
        return [each for each in dict.fromkeys(self.functions) if isinstance(each, Definition)]

    def pool(self, columns: Floats, size: int, rng: np.random.Generator) -> Pool:
        """Room for a population of that size, on `columns` (columns, rows)."""
        return Pool(
            columns,
            self._rules(len(columns)),
            rng,
            size=size,
            max_trees=self.max_trees,
            max_nodes=self.max_nodes,
            definitions=Definitions.of(self.definitions),
        )

    def _code(self, function: str | Definition) -> int:
        if isinstance(function, str):
            return NAMES.index(function)
        return defined_code(self.definitions.index(function), len(function.arguments))

    def _rules(self, column_count: int) -> Variation:
        shallowest, deepest = (int(min(depth, self.max_depth)) for depth in self.initial_depths)
        return Variation(
            np.array([self._code(each) for each in self.functions], np.int32),
            max([2, *(len(each.arguments) for each in self.definitions)]),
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
