"""A saved model asked for the inputs behind a value, or for the best ones. Names are as typed."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import pandas as pd

from steadfit._columns.columns import CategoryColumn, NumericColumn
from steadfit._columns.dates import iso_text
from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError, unknown
from steadfit._expression.digits import roughly
from steadfit._inference.curve import Curve
from steadfit._inference.optimum import optimum
from steadfit._inference.solving import solve
from steadfit._model.constants_table import caveat
from steadfit._model.model_file import SavedModel
from steadfit._options.values import as_number
from steadfit._service.inputs import OnNote


def solved(
    model: SavedModel, column: str, equals: float, at: Mapping[str, Any], on_note: OnNote
) -> pd.DataFrame:
    curve, name, held = _curve(model, "solve"), _named(model, column), _held(model, at)
    found = solve(curve, name, equals, held)
    for each in (c for c in model.equation.columns if isinstance(c, NumericColumn)):
        if each.name == name and found.empty:
            on_note(
                f"The formula does not give {roughly(equals, 12)} for any {name} from "
                f"{each.shown(each.low)} to {each.shown(each.high)}, the range of training."
            )
        elif each.name == model.equation.exposure and each.name not in {name, *held}:
            on_note(f"Held the exposure {each.name} at 1.")
        elif each.name not in {name, *held}:
            on_note(f"Held {each.name} at its median, {each.shown(each.fill, 12)}.")
    for other in model.equation.columns:
        if (
            isinstance(other, CategoryColumn)
            and other.commonest is not None
            and other.name not in held
        ):
            on_note(f"Held {other.name} at its commonest level, {text_of(other.commonest)}.")
    if len(found) and curve.estimates is not None and caveat(curve.estimates):
        on_note("The formula was searched, and the intervals take its shape as given.")
    return found


def best_inputs(model: SavedModel, goal: str, at: Mapping[str, Any]) -> pd.Series:
    return optimum(_curve(model, "optimum"), goal, _held(model, at))


def answer(
    model: SavedModel, question: str, column: str, equals: str, at: Mapping[str, str]
) -> list[str]:
    """In sentences. The question is "solve", or else the goal of an optimum."""
    if question != "solve":
        best = best_inputs(model, question, at)
        return [f"{name}: {_shown(value)}" for name, value in best.items()]
    wanted = as_number("Solving", equals)
    notes: list[str] = []
    held = {name: value for name, value in at.items() if name != column}
    lines = []
    for row in solved(model, column, wanted, held, notes.append).to_dict("records"):
        ends = (_shown(row[end]) or "beyond the training range" for end in ("low", "high"))
        lines.append(f"{column} = {_shown(row['value'])} (95% interval: {' to '.join(ends)})")
    return lines + notes


def _shown(value: Any) -> str:
    if pd.isna(value):
        return ""
    return (
        roughly(value, 6)
        if isinstance(value, float)
        else iso_text(value)
        if isinstance(value, datetime)
        else text_of(value)
    )


def _curve(model: SavedModel, command: str) -> Curve:
    if model.method != "formula":
        raise SteadfitError(f"{command} needs a model of the default method, not {model.method}.")
    return Curve(model.equation, model.sizes().chosen.estimates)


def _held(model: SavedModel, at: Mapping[str, Any]) -> dict[str, Any]:
    return {_named(model, name): value for name, value in at.items()}


def _named(model: SavedModel, typed: str) -> str:
    """Whatever its case, where that leaves no doubt."""
    alike = [name for name in model.inputs if name.casefold() == typed.casefold()]
    if typed not in alike and len(alike) != 1:
        raise unknown("column", typed, model.inputs, "the model")
    return typed if typed in alike else alike[0]
