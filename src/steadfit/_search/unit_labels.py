"""A finished ladder with the units of its constants, and notes on forms that cannot balance."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from steadfit._export.form_text import form_text
from steadfit._expression.digits import number
from steadfit._expression.tree import (
    ONE,
    Call,
    Expression,
    Numeric,
    Symbol,
    call,
    rewrite,
    symbols_in,
    walk,
)
from steadfit._model.estimates import Estimates
from steadfit._model.ladder import AssessedFormula, Ladder
from steadfit._notes import Note
from steadfit._units.balancing import ALIKE
from steadfit._units.constants import balanced, constant_units
from steadfit._units.unit import TableUnits


def with_units(ladder: Ladder, units: TableUnits, notes: Sequence[str]) -> Ladder:
    """`notes` say how the units were read."""
    return replace(ladder, formulas=tuple(_labelled(x, units, notes) for x in ladder.formulas))


def _labelled(formula: AssessedFormula, units: TableUnits, notes: Sequence[str]) -> AssessedFormula:
    equation, estimates = formula.equation, formula.estimates
    if estimates is None:
        return formula
    found = constant_units(estimates, units)
    shown = [(equation.target, str(units.target))]
    shown += [(column.name, str(units.of(column.name))) for column in equation.columns]
    is_named = any(symbols_in(term.expression) for term in equation.terms)
    for each in estimates.parameters:
        label = each.name if is_named or each.printed is None else number(abs(each.printed))
        shown.append((label, found[each.name]))
    equation = replace(
        equation,
        units=tuple(dict.fromkeys(pair for pair in shown if pair[1] not in {"", "1"})),
        is_dimensionless=_is_dimensionless(estimates, units),
    )
    faults = _fault_notes(estimates, units) if estimates.kind == "form" else ()
    return replace(
        formula,
        equation=equation,
        estimates=replace(estimates, units=tuple(found.items())),
        assessment=replace(formula.assessment, notes=[*formula.assessment.notes, *notes, *faults]),
    )


def _is_dimensionless(estimates: Estimates, units: TableUnits) -> bool:
    """Whether the formula balances with every constant a pure number, apart from conversions."""
    printed = {each.name: each.printed or each.estimate for each in estimates.parameters}

    def as_number(node: Expression) -> Expression:
        if not isinstance(node, Symbol):
            return node
        return call("mul", printed[node.name], ONE)

    balance = balanced(rewrite(estimates.expression, as_number), estimates, units)
    has_faults = any(balance.mismatch(fault).dimension for fault in balance.faults)
    return not (has_faults or balance.has_numbers_with_units)


def _fault_notes(estimates: Estimates, units: TableUnits) -> Iterator[Note]:
    """On the first fault alone, since others may only follow from it."""
    balance = balanced(estimates.expression, estimates, units)
    for fault in balance.faults:
        where, mismatch = fault.where, balance.mismatch(fault)
        left, right = balance.unit(fault.left), balance.unit(fault.right)
        if not fault.right and isinstance(where, Call) and where.operator.startswith("log"):
            continue  # another unit would only add a constant to a logarithm
        sides = f"{left} on one side and {right} on the other"
        if left is None or right is None:
            sides = f"sides that differ by a factor of {mismatch}"
        if fault.is_whole:
            cause = f"it gives {left}, but the target is in {units.target}"
        elif isinstance(where, Call) and where.operator in ALIKE:
            noun = "the sum " if where.operator in {"add", "sub"} else ""
            cause = f"{noun}{form_text(where)} has {sides}"
        else:
            cause = f"{form_text(where)} needs a pure number, but is given {mismatch}"
        columns = [node.column for node in walk(where) if isinstance(node, Numeric)]
        text = f"The form cannot be consistent in its units: {cause}."
        yield Note(text, kind="units", column=next(iter(columns), None))
        return
