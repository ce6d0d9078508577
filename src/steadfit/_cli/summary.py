"""A fitted model, as the terminal shows it."""

import json
from dataclasses import asdict, replace
from typing import Any

from steadfit._cli.console import wrapped
from steadfit._cli.repeated import plate_text, random_text
from steadfit._cli.tables import (
    comparison_text,
    constants_text,
    quantities_text,
    records,
    sizes_text,
)
from steadfit._columns.numerals import text_of
from steadfit._errors import listed
from steadfit._export.aligning import aligned
from steadfit._export.text import Text, equation_lines, printable, to_text
from steadfit._expression.tree import Numeric
from steadfit._inference.comparisons import comparison_table, tests_table
from steadfit._inference.conclusions import conclusions
from steadfit._inference.derived import derived_table
from steadfit._model.assessment import LEAST_SPREAD, SPREAD_MEANING, Assessment
from steadfit._model.constants_table import caveat, constants_table, refit_advice, shown_estimates
from steadfit._model.decisions import Confusion
from steadfit._model.equation import Equation
from steadfit._model.error_basis import error_basis
from steadfit._model.estimates import Estimates
from steadfit._model.family import FAMILIES
from steadfit._model.levels_table import levels_table, random_table
from steadfit._model.model_file import SavedModel
from steadfit._model.result import Result
from steadfit._options.typed import as_flag
from steadfit._report.wording import is_yes_or_no, stability_sentence

# Of a plate, the derived quantities would bury the rest.
_MOST_DERIVED = 48
_HALF_TIME = "\nEC50 is where the curve has gone half its way (in time, the half-time); EC90, 90%."


def as_json(result: Result) -> str:
    equation, ladder = result.model.equation, result.model.ladder
    columns = [column.name for column in equation.columns]
    figures = {} if ladder is None else _figures(ladder.chosen.assessment)
    if (found := result.model.estimates) is not None:
        figures |= {
            "constants": records(constants_table(found)),
            "constants_caveat": caveat(found) or None,
            "comparison": records(comparison_table(found)),
            "derived": records(derived_table(found)),
            "tests": records(tests_table(found)),
            "levels": records(levels_table(found)),
            "random": records(random_table(found)),
        }
    if len(result.model.classes) == 2:
        figures["event"] = result.model.classes[1]
    return json.dumps(
        {"formula": to_text(equation), "rows": result.table_rows, "columns": columns, **figures}
    )


def _figures(assessment: Assessment) -> dict[str, Any]:
    """Its fields, with its tables under the names that the library has for them."""
    figures = asdict(assessment)
    del figures["cutoffs"], figures["confusions"]
    if assessment.transfer is not None:
        figures["transfer"]["differences"] = records(assessment.transfer.differences)
    if assessment.cutoffs is not None:
        figures["thresholds"] = records(assessment.cutoffs.table())
    if (found := assessment.confusions) is not None:
        figures |= {"classes": found.classes, "confusion": found.counts}
    return figures


def summary(result: Result) -> str:
    model = result.model
    if model.ladder is None:
        return f"{to_text(model.equation)}\n\nIt has not been scored on rows that it had not seen."
    chosen, family = model.ladder.chosen, FAMILIES[model.equation.family]
    parts = [_formula(model.equation)]
    if family.is_discrete and len(model.classes) <= 2:
        parts.append(wrapped([_meaning(model)]))
    if found := shown_estimates(chosen.estimates):
        if found.parameters:
            remarks = wrapped([error_basis(found, family), caveat(found)])
            table = plate_text(found, family) if found.is_plate else constants_text(found, family)
            parts.append(f"{table}\n{remarks}".rstrip())
        if found.random:
            parts.append(random_text(found))
        parts += filter(None, [_derived(found), wrapped(list(conclusions(found)))])
        if found.kind != "shape" and len(found.comparison) > 1:
            parts.append(comparison_text(found, family))
    return "\n\n".join([*parts, _assessment(model)])


def _derived(estimates: Estimates) -> str:
    table = derived_table(estimates)
    if len(table) > _MOST_DERIVED or (estimates.is_plate and len(table)):
        return f"steadfit derive lists each level's {listed(table['name'].unique())}."
    if not len(table):
        return ""
    # Only a curve of doses keeps its EC50 above zero.
    is_growth = any(x.name == "EC50" and not x.is_positive for x in estimates.definitions)
    return quantities_text(table, estimates.by, "Derived") + _HALF_TIME * is_growth


def _formula(equation: Equation) -> str:
    """A searched formula's whole text; or a form's without the values, fills and guards."""
    if not equation.named_constants:
        return to_text(equation)
    held = (x for x in equation.limits if None not in (x.low, x.high) and not x.against_overflow)
    limits = tuple(each for each in held if isinstance(each.subject, Numeric))
    clauses = Text(replace(equation, limits=limits, is_bare=True)).clauses()
    return wrapped([*equation_lines(equation), *clauses])


def _meaning(model: SavedModel) -> str:
    """What a formula of a discrete family gives, and on which scale."""
    equation = model.equation
    mean, link = "rate", "the logarithm of the rate"
    if FAMILIES[equation.family].possible[1] is not None:
        mean, link = "chance", "the log odds"
    found = model.estimates
    subject = "The form was taken as" if found and found.kind == "form" else "The formula models"
    text = f"{subject} {f'the {mean} itself' if equation.scale == 'linear' else link}"
    if equation.exposure is not None:
        text += f", per unit of {printable(equation.exposure)}"
    if model.classes:
        other, event = map(repr, model.classes)
        text += f". The event is {event}, as against {other}"
    return f"{text}."


def _confusion(confusion: Confusion) -> str:
    names = [printable(text_of(label)) for label in confusion.classes]
    rows = [[name, *map(str, counts)] for name, counts in zip(names, confusion.counts, strict=True)]
    return aligned([["True class, taken for", *names], *rows], "<" + ">" * len(names))


def _assessment(model: SavedModel) -> str:
    ladder = model.sizes()
    assessment = ladder.chosen.assessment
    if model.equation.named_constants:  # whoever fits a form has no use for a forest
        baselines = {name: r2 for name, r2 in assessment.baselines.items() if "forest" not in name}
        assessment = replace(assessment, baselines=baselines)
    score, *lines = assessment.lines()
    if (dispersion := assessment.dispersion) is not None and not model.equation.named_constants:
        lines.insert(1, f"Dispersion {dispersion:.2f}, where chance alone would give 1.")
    if line := stability_sentence(ladder.chosen):
        lines.insert(1, line)
    if not is_yes_or_no(model):
        lines.insert(1, f"Expect {ladder.chosen.intervals}.")
    if assessment.r2_spread >= LEAST_SPREAD:
        lines.insert(1, SPREAD_MEANING)
    if not assessment.transfer and (advice := refit_advice(ladder.chosen.estimates)):
        lines.append(advice.reworded(as_flag))
    text = f"{score}\n{wrapped(lines)}"
    if (confusion := assessment.confusions) is not None:
        text += f"\n\n{_confusion(confusion)}"
    return text if len(ladder.formulas) == 1 else f"{text}\n\n{sizes_text(ladder)}"
