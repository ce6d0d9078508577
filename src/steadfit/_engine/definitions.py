"""Users' own functions, as steps that the evaluator runs. A new one needs no compiling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from steadfit._arrays import Floats32, Integers
from steadfit._engine.functions import CONSTANT, STEP_NAMES
from steadfit._errors import SteadfitError
from steadfit._expression.definitions import MOST_ARGUMENTS, Definition, parse_definition
from steadfit._expression.tree import Call, Constant, Expression, call, size, walk

# A defined function's code holds its place and its number of arguments.
CODES_PER_DEFINITION = MOST_ARGUMENTS + 1

# The other functions of forms, in terms of those that a step can be.
_DERIVED = {
    text.partition("(")[0]: text
    for text in (
        "log10(a) = log(a) / log(10)",
        "log2(a) = log(a) / log(2)",
        "tan(a) = sin(a) / cos(a)",
        "asin(a) = 2 * atan(a / (1 + sqrt(1 - a^2)))",
        "acos(a) = pi / 2 - asin(a)",
        "sinh(a) = (exp(a) - exp(-a)) / 2",
        "cosh(a) = (exp(a) + exp(-a)) / 2",
        # Abramowitz and Stegun, 7.1.28, which is within 3e-7.
        "erf(a) = (1 - 2 * (a < 0)) * (1 - (1 + abs(a) * (0.0705230784 + abs(a) * (0.0422820123"
        " + abs(a) * (0.0092705272 + abs(a) * (0.0001520143 + abs(a) * (0.0002765672"
        " + abs(a) * 0.0000430638))))))^-16)",
        "erfc(a) = 1 - erf(a)",
        "normal_cdf(a) = erfc(-a / sqrt(2)) / 2",
        "gt(a, b) = b < a",
        "le(a, b) = 1 - (b < a)",
        "ge(a, b) = 1 - (a < b)",
    )
}


def defined_code(place: int, arguments: int) -> int:
    return ~(place * CODES_PER_DEFINITION + arguments)


class Definitions(NamedTuple):
    """One row for each. Its values are numbered: first the arguments, then each step's result."""

    steps: Integers  # (definitions, steps, 3): a function, and the two values that it reads
    constants: Floats32  # beside the steps
    step_counts: Integers
    uses: Integers  # how often the written body has each argument; and last, its other nodes

    @classmethod
    def of(cls, definitions: Sequence[Definition]) -> "Definitions | None":
        """None if there are none, so that kernels can be compiled without their steps."""
        if not definitions:
            return None
        programs = [_steps(each) for each in definitions]
        counts = np.array([len(program) for program in programs], np.int64)
        table = np.zeros((len(programs), counts.max(), 4))
        uses = np.zeros((len(programs), MOST_ARGUMENTS + 1), np.int64)
        for place, (definition, program) in enumerate(zip(definitions, programs, strict=True)):
            table[place, : len(program)] = program
            repeats = [list(walk(definition.body)).count(each) for each in definition.arguments]
            uses[place, : len(repeats)] = repeats
            uses[place, -1] = size(definition.body) - sum(repeats)
        with np.errstate(over="ignore"):
            constants = table[..., 3].astype(np.float32)
        return cls(table[..., :3].astype(np.int64), constants, counts, uses)


def _steps(definition: Definition) -> list[tuple[int, int, int, float]]:
    """A function, two values and a constant for each step. A repeated part is computed once."""
    numbers: dict[Expression, int] = {each: i for i, each in enumerate(definition.arguments)}
    steps: list[tuple[int, int, int, float]] = []

    def number(node: Expression) -> int:
        node = _in_steps(node)
        if node not in numbers:
            if isinstance(node, Constant):
                steps.append((CONSTANT, 0, 0, node.value))
            elif isinstance(node, Call):
                operands = [number(argument) for argument in node.arguments]
                steps.append((STEP_NAMES.index(node.operator), operands[0], operands[-1], 0.0))
            numbers[node] = len(numbers)
        return numbers[node]

    number(definition.body)
    return steps


def _in_steps(node: Expression) -> Expression:
    """The node, with a function at its root that a step can be."""
    match node:
        case Call("pow", (base, Constant(exponent))) if (
            exponent.is_integer() and abs(exponent) < 2**24
        ):
            if exponent < 0:
                return call("div", 1, call("pow", base, -exponent))
            if exponent < 2:
                return call("mul", base, 1) if exponent else Constant(1.0)
            root = base if exponent < 4 else call("pow", base, exponent // 2)
            return call("mul", call("square", root), base) if exponent % 2 else call("square", root)
        case Call("ifelse", (condition, then, otherwise)):
            fails = call("sub", 1, call("lt", 0, call("abs", condition)))
            return call("add", call("where", condition, then), call("where", fails, otherwise))
        case Call(name, arguments) if name in _DERIVED:
            return _in_steps(parse_definition(_DERIVED[name]).of(*arguments))
        case Call(name) if name not in STEP_NAMES:
            raise SteadfitError(f"A definition cannot use {name}, which the search cannot compute.")
    return node
