"""From the engine's arrays to the formula's expressions."""

from collections.abc import Sequence

from steadfit._engine.definitions import CODES_PER_DEFINITION
from steadfit._engine.functions import CONSTANT, FIRST_UNARY, NAMES
from steadfit._engine.trees import FIRST_COLUMN, Trees
from steadfit._expression.definitions import Definition
from steadfit._expression.tree import Constant, Expression, call


def decode(
    trees: Trees, leaves: Sequence[Expression], definitions: Sequence[Definition] = ()
) -> list[Expression]:
    """Each tree as an expression, with `leaves` for the engine's columns.

    Defined functions are written out, so nothing after this needs to know of them.
    """
    stack: list[Expression] = []
    rows = zip(trees.codes.tolist(), trees.constants.tolist(), trees.sizes, strict=True)
    for codes, constants, size in rows:
        for code, constant in zip(codes[:size], constants, strict=False):
            if code >= FIRST_COLUMN:
                stack.append(leaves[code - FIRST_COLUMN])
            elif code == CONSTANT:
                stack.append(Constant(constant))
            elif code < 0:
                place, count = divmod(~code, CODES_PER_DEFINITION)
                stack[-count:] = [definitions[place].of(*stack[-count:])]
            elif NAMES[code] == "square":
                stack[-1] = call("pow", stack[-1], 2)
            else:
                first = -1 if code >= FIRST_UNARY else -2
                stack[first:] = [call(NAMES[code], *stack[first:])]
    return stack
