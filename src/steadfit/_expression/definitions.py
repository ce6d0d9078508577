"""Functions that users define in the language of forms, such as `bump(a) = exp(-a^2)`."""

import math
import re
from dataclasses import dataclass

from steadfit._errors import SteadfitError, listed
from steadfit._expression.operators import evaluate
from steadfit._expression.parsing import Parser
from steadfit._expression.tree import (
    Call,
    Constant,
    Expression,
    Numeric,
    constants,
    rewrite,
    size,
    substituted,
    walk,
)

MOST_ARGUMENTS = 4
# Half of what one of VR-GP's trees may hold once it is written out.
_MOST_NODES = 64
_NAME = r"\s*[^\W\d]\w*\s*"
_HEAD = re.compile(rf"({_NAME})\(({_NAME}(?:,{_NAME})*)\)\s*=")


@dataclass(frozen=True)
class Definition:
    name: str
    arguments: tuple[Numeric, ...]
    body: Expression

    def of(self, *arguments: Expression) -> Expression:
        """The body, with these in place of its arguments."""
        return substituted(self.body, dict(zip(self.arguments, arguments, strict=True)))


def parse_definition(text: str) -> Definition:
    if not (head := _HEAD.match(text)):
        raise SteadfitError(
            f"A function is defined like 'bump(a) = exp(-a^2)', with its arguments, not {text!r}."
        )
    name, names = head[1].strip(), [each.strip() for each in head[2].split(",")]
    if len(set(names)) < len(names) or len(names) > MOST_ARGUMENTS:
        raise SteadfitError(f"{name} may have up to {MOST_ARGUMENTS} arguments, all different.")

    def not_an_argument(word: str) -> str:
        return f"{word} is not among the arguments, {listed(names)}"

    try:
        body = Parser(text[head.end() :].strip(), names, {}, not_an_argument).parse()
    except SteadfitError as error:
        raise SteadfitError(f"The definition of {name} cannot be read. {error}") from None
    if not all(isinstance(n, Call | Constant | Numeric) for n in walk(body)):
        raise SteadfitError(f"{name} may hold only its arguments, numbers and arithmetic.")
    body = rewrite(body, _folded)
    if not isinstance(body, Call):
        raise SteadfitError(f"{name} must compute something from its arguments.")
    if not all(map(math.isfinite, constants(body))):
        raise SteadfitError(f"{name} holds arithmetic on numbers whose result is not finite.")
    if size(body) > _MOST_NODES:
        raise SteadfitError(f"{name} has {size(body)} nodes, and the limit is {_MOST_NODES}.")
    return Definition(name, tuple(map(Numeric, names)), body)


def _folded(node: Expression) -> Expression:
    """The node's value as a constant, if it is arithmetic on numbers alone; else the node."""
    if isinstance(node, Call) and all(isinstance(each, Constant) for each in node.arguments):
        return Constant(float(evaluate(node, {})))
    return node
