"""The shortest way to write a law: a search finds it in any of many equal forms."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations

import numpy as np

from steadfit._expression.simplify import (
    Powers,
    Sum,
    as_sum,
    collect,
    from_powers,
    from_sum,
    simplify,
)
from steadfit._expression.tree import Call, Expression, call, size
from steadfit._search.evidence import NEGLIGIBLE
from steadfit._search.laws.sample import LawSample

_MOST_ADDENDS = 16


def shortest(expression: Expression, sample: LawSample) -> Expression:
    """The shortest rewriting of an expression that is found, with the same values on the rows."""
    output = sample.output(expression)
    tolerance = NEGLIGIBLE * np.abs(output).max()
    is_positive, tried = cache(sample.is_positive), set[Expression]()
    while True:
        forms = [x for x in dict.fromkeys(_forms(expression, is_positive)) if x not in tried]
        tried.update(forms)
        simpler = (simplify(form, is_positive) for form in forms)
        for form in sorted((x for x in simpler if size(x) < size(expression)), key=size):
            if np.abs(sample.output(form) - output).max() <= tolerance:
                expression = form
                break
        else:
            return expression


def _forms(node: Expression, is_positive: Callable[[Expression], bool]) -> Iterator[Expression]:
    """The expression with one part of it written another way."""
    if not isinstance(node, Call):
        return
    total = as_sum(node, is_positive)
    yield from _factored(_expanded(total))
    if len(total) > 1:
        yield from _factored(total)
    for powers, coefficient in total.items() if len(total) == 1 else ():
        for first, second in combinations(powers, 2):
            if first[1] == second[1]:  # √(a + b) × √(a − b) is √(a² − b²)
                joined = from_sum(_expanded({((first[0], 1.0), (second[0], 1.0)): 1.0}))
                rest = from_powers(tuple(power for power in powers if power not in (first, second)))
                yield call("mul", call("mul", coefficient, rest), call("pow", joined, first[1]))
    for place, argument in enumerate(node.arguments):
        for form in _forms(argument, is_positive):
            yield Call(node.operator, (*node.arguments[:place], form, *node.arguments[place + 1 :]))


def _expanded(total: Sum) -> Sum:
    """The sum with its products of sums multiplied out, unless that makes too many addends."""
    result: Sum = {}
    sizes: Sum = {}
    for powers, coefficient in total.items():
        addends: list[tuple[Powers, float]] = [((), coefficient)]
        for base, exponent in powers:
            inner = _without_scaled_log(base)
            is_sum = len(inner) > 1 and exponent in {1, 2}
            part = _expanded(inner) if is_sum else {((base, exponent),): 1.0}
            for _ in range(int(exponent) if is_sum else 1):
                addends = [(collect([*p, *q]), c * d) for p, c in addends for q, d in part.items()]
            if len(addends) > _MOST_ADDENDS:
                return total
        for addend, factor in addends:
            result[addend] = result.get(addend, 0.0) + factor
            sizes[addend] = sizes.get(addend, 0.0) + abs(factor)
    return {addend: c for addend, c in result.items() if abs(c) > NEGLIGIBLE * sizes[addend]}


def _without_scaled_log(base: Expression) -> Sum:
    """A base as a sum, with log(k × x) as log(k) + log(x): a nearby constant may take in the k."""
    if isinstance(base, Call) and base.operator == "log":
        match list(as_sum(base.arguments[0]).items()):
            case [(powers, factor)] if factor > 0:
                return as_sum(call("add", math.log(factor), call("log", from_powers(powers))))
    return as_sum(base)


def _factored(total: Sum) -> Iterator[Expression]:
    """Ways to write a sum: as it is, and with a common factor or a part of an addend taken out."""
    yield from_sum(total)
    if len(total) < 2:
        return
    exponents = [dict(powers) for powers in total]
    bases = dict.fromkeys(base for powers in total for base, _ in powers)
    lowest = collect([(base, min(each.get(base, 0.0) for each in exponents)) for base in bases])
    shared = collect(
        [(base, min((each.get(base, 0.0) for each in exponents), key=abs)) for base in bases]
    )
    singles = [(power,) for powers in total for power in powers]
    for factor in dict.fromkeys([lowest, shared, *total, *singles]):
        inverse = [(base, -exponent) for base, exponent in factor]
        for unit in dict.fromkeys([1.0, *map(abs, total.values())]):
            rest = {
                collect([*powers, *inverse]): float(f"{c / unit:.13g}")
                for powers, c in total.items()
            }
            yield call("mul", call("mul", unit, from_powers(factor)), from_sum(rest))
