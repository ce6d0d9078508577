"""From the engine's arrays to the formula's expressions."""

from collections.abc import Sequence

from steadfit._engine.functions import FIRST_UNARY, NAMES
from steadfit._engine.trees import CONSTANT, FIRST_COLUMN, Trees
from steadfit._expression.tree import Constant, Expression, call


def decode(trees: Trees, leaves: Sequence[Expression]) -> list[Expression]:
    """Each tree as an expression, with `leaves` standing for the engine's columns."""
    stack: list[Expression] = []
    for codes, constants, size in zip(*(field.tolist() for field in trees), strict=True):
        for code, constant in zip(codes[:size], constants, strict=False):
            if code >= FIRST_COLUMN:
                stack.append(leaves[code - FIRST_COLUMN])
            elif code == CONSTANT:
                stack.append(Constant(constant))
            elif NAMES[code] == "square":
                stack[-1] = call("pow", stack[-1], 2)
            else:
                first = -1 if code >= FIRST_UNARY else -2
                stack[first:] = [call(NAMES[code], *stack[first:])]
    return stack
