"""Trees as flat postfix arrays, and their evaluation."""

from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats, Floats32, Integers
from steadfit._engine.compiling import helper, kernel
from steadfit._engine.functions import FIRST_UNARY, NAMES, apply_binary, apply_unary
from steadfit._engine.lanes import LANES, every, load, padded, store, zeros

# A node's code is a function's, CONSTANT, or FIRST_COLUMN plus a column's position.
CONSTANT = len(NAMES)
FIRST_COLUMN = CONSTANT + 1

# Rows evaluated at a time: the operands of a deep tree still fit in the first-level cache.
_BATCH = 512


class Trees(NamedTuple):
    """One tree a slot, in postfix order, so that every subtree is a slice."""

    codes: Integers  # int32 (slots, most nodes)
    constants: Floats32  # beside the codes; zero except at constants
    sizes: Integers  # int32 (slots,)

    @classmethod
    def empty(cls, slots: int, max_nodes: int) -> "Trees":
        shape = (slots, max_nodes)
        return cls(
            np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(slots, np.int32)
        )

    def take(self, slots: Integers) -> "Trees":
        """A copy of some trees, which outlives their slots."""
        return Trees(self.codes[slots], self.constants[slots], self.sizes[slots])


class Inputs(NamedTuple):
    """Input columns, with the evaluation stack behind them: an operand is then one address."""

    memory: Floats32  # flat: the columns, each `width` long, then the stack
    width: int
    stack_start: int
    operands: Integers  # the address of each value on the stack

    @classmethod
    def of(cls, columns: Floats, max_nodes: int) -> "Inputs":
        """From an array of shape (columns, rows). Padding repeats the last row."""
        count, rows = columns.shape
        width, depth = padded(rows), max_nodes // 2 + 1
        memory = zeros(count * width + depth * _BATCH)
        block = memory[: count * width].reshape(count, width)
        block[:, :rows] = columns
        block[:, rows:] = block[:, rows - 1 : rows]
        return cls(memory, width, count * width, np.zeros(depth, np.int64))


@helper
def arity(code: int) -> int:
    return 2 if code < FIRST_UNARY else 1 if code < CONSTANT else 0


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
                    continue
                a, result = operands[top], inputs.stack_start + top * _BATCH
                if code == CONSTANT:
                    value = every(trees.constants[slot, node])
                    for i in range(0, rows, LANES):
                        store(memory, result + i, value)
                elif code >= FIRST_UNARY:
                    for i in range(0, rows, LANES):
                        store(memory, result + i, apply_unary(code, load(memory, a + i)))
                else:
                    b = operands[top + 1]
                    for i in range(0, rows, LANES):
                        value = apply_binary(code, load(memory, a + i), load(memory, b + i))
                        store(memory, result + i, value)
                operands[top] = result
            root = operands[0]
            for i in range(0, rows, LANES):
                store(outputs, (slot, start + i), load(memory, root + i))


def evaluate(trees: Trees, columns: Floats) -> Floats32:
    """The value of every tree on every row of `columns` (columns, rows)."""
    count, max_nodes = trees.codes.shape
    inputs = Inputs.of(columns, max_nodes)
    outputs = zeros(count, inputs.width)
    evaluate_into(trees, np.arange(count), inputs, outputs)
    return outputs[:, : columns.shape[1]]
