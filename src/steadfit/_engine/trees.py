"""Trees as flat postfix arrays, and their evaluation."""

from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats, Floats32, Integers
from steadfit._engine.compiling import helper, kernel
from steadfit._engine.definitions import CODES_PER_DEFINITION, Definitions
from steadfit._engine.functions import (
    CONSTANT,
    FIRST_UNARY,
    apply_binary,
    apply_further,
    apply_unary,
)
from steadfit._engine.lanes import LANES, every, load, padded, store, zeros

# A node's code is a function's, CONSTANT, or FIRST_COLUMN plus a column's position. That of a
# defined function is negative.
FIRST_COLUMN = CONSTANT + 1

# Rows evaluated at a time: the operands of a deep tree still fit in the first-level cache.
_BATCH = 512


class Trees(NamedTuple):
    """One tree a slot, in postfix order, so that every subtree is a slice."""

    codes: Integers  # int32 (slots, most nodes)
    constants: Floats32  # beside the codes; zero except at constants
    sizes: Integers  # int32 (slots,)
    definitions: Definitions | None

    @classmethod
    def empty(cls, slots: int, max_nodes: int, definitions: Definitions | None = None) -> "Trees":
        nodes = np.zeros((slots, max_nodes), np.int32), np.zeros((slots, max_nodes), np.float32)
        return cls(*nodes, np.zeros(slots, np.int32), definitions)

    def take(self, slots: Integers) -> "Trees":
        """A copy of some trees, which outlives their slots."""
        return Trees(self.codes[slots], self.constants[slots], self.sizes[slots], self.definitions)


class Inputs(NamedTuple):
    """Input columns, with the evaluation stack behind them: an operand is then one address."""

    memory: Floats32  # flat: the columns, each `width` long, then the stack
    width: int
    stack_start: int
    operands: Integers  # the address of each value on the stack

    @classmethod
    def of(cls, columns: Floats, trees: Trees) -> "Inputs":
        """From an array of shape (columns, rows). Padding repeats the last row."""
        count, rows = columns.shape
        steps = 0 if trees.definitions is None else trees.definitions.steps.shape[1]
        width, depth = padded(rows), trees.codes.shape[1] + steps + 1
        memory = zeros(count * width + depth * _BATCH)
        block = memory[: count * width].reshape(count, width)
        block[:, :rows] = columns
        block[:, rows:] = block[:, rows - 1 : rows]
        return cls(memory, width, count * width, np.zeros(depth, np.int64))


@helper
def arity(code: int) -> int:
    if code < 0:
        return ~code % CODES_PER_DEFINITION
    return 2 if code < FIRST_UNARY else 1 if code < CONSTANT else 0


@helper
def _apply(
    memory: Floats32, code: int, constant: float, a: int, b: int, result: int, rows: int
) -> None:
    """Write a constant, or a function of the rows at `a` and `b`, to the address `result`."""
    if code == CONSTANT:
        for i in range(0, rows, LANES):
            store(memory, result + i, every(constant))
    elif code >= FIRST_UNARY:
        for i in range(0, rows, LANES):
            store(memory, result + i, apply_unary(code, load(memory, a + i)))
    else:
        for i in range(0, rows, LANES):
            store(memory, result + i, apply_binary(code, load(memory, a + i), load(memory, b + i)))


@helper
def _apply_defined(
    definitions: Definitions | None, code: int, inputs: Inputs, top: int, rows: int
) -> None:
    """Run a definition's steps. They extend the stack, whose arguments start at `top`."""
    if definitions is None:
        return
    memory, operands, which = inputs.memory, inputs.operands, ~code // CODES_PER_DEFINITION
    last = definitions.step_counts[which] - 1
    for step in range(last + 1):
        function, first, second = definitions.steps[which, step]
        a, b = operands[top + first], operands[top + second]
        place = top if step == last else top + arity(code) + step
        operands[place] = result = inputs.stack_start + place * _BATCH
        if function <= CONSTANT:
            _apply(memory, function, definitions.constants[which, step], a, b, result, rows)
        else:
            for i in range(0, rows, LANES):
                value = apply_further(function, load(memory, a + i), load(memory, b + i))
                store(memory, result + i, value)


@kernel
def evaluate_into(trees: Trees, slots: Integers, inputs: Inputs, outputs: Floats32) -> None:
    """Write each listed tree's value on every row to its slot of `outputs` (slots, width)."""
    memory, operands = inputs.memory, inputs.operands
    for slot in slots:
        for start in range(0, inputs.width, _BATCH):
            rows = min(_BATCH, inputs.width - start)
            top = -1
            for node in range(trees.sizes[slot]):
                code = trees.codes[slot, node]
                top += 1 - arity(code)
                if code >= FIRST_COLUMN:
                    operands[top] = (code - FIRST_COLUMN) * inputs.width + start
                elif code < 0:
                    _apply_defined(trees.definitions, code, inputs, top, rows)
                else:
                    a, b = operands[top], operands[top + 1]
                    operands[top] = result = inputs.stack_start + top * _BATCH
                    _apply(memory, code, trees.constants[slot, node], a, b, result, rows)
            root = operands[0]
            for i in range(0, rows, LANES):
                store(outputs, (slot, start + i), load(memory, root + i))


def evaluate(trees: Trees, columns: Floats) -> Floats32:
    """The value of every tree on every row of `columns` (columns, rows)."""
    count, inputs = len(trees.sizes), Inputs.of(columns, trees)
    outputs = zeros(count, inputs.width)
    evaluate_into(trees, np.arange(count), inputs, outputs)
    return outputs[:, : columns.shape[1]]
