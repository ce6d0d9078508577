"""A saved model asked a question, with names as they were typed. Notes go to `on_note`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from steadfit._columns.columns import CategoryColumn, NumericColumn
from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError, unknown
from steadfit._expression.digits import roughly
from steadfit._inference.area import area
from steadfit._inference.comparisons import compare_levels
from steadfit._inference.curve import Curve
from steadfit._inference.derived import derive, derived_table
from steadfit._inference.optimum import optimum
from steadfit._inference.solving import checked_readings, solve, solve_each_level
from steadfit._model.constants_table import caveat
from steadfit._model.estimates import Estimates
from steadfit._model.model_file import SavedModel
from steadfit._service.opening import OnNote


def derived(model: SavedModel, expressions: Sequence[str], on_note: OnNote) -> pd.DataFrame:
    """Those expressions of the constants, or with none, all that the model's curve derives."""
    estimates = estimates_of(model, "derive")
    if expressions:
        table = pd.concat([derive(estimates, each) for each in expressions], ignore_index=True)
    elif (table := derived_table(estimates)).empty:
        example = f"'2 * {estimates.parameters[0].name}'" if estimates.parameters else "'2 * a'"
        raise SteadfitError(
            f"This formula derives nothing by itself. Give an expression, like {example}."
        )
    if note := caveat(estimates):
        on_note(note)
    return table


def area_under(
    model: SavedModel, column: str, start: Any, end: Any, at: Mapping[str, Any], on_note: OnNote
) -> pd.DataFrame:
    curve, name, held = curve_of(model, "area"), named(model, column), with_names(model, at)
    found = area(curve, name, start, end, held)
    for note in held_notes(model, {name, *held, curve.constants.estimates.by}):
        on_note(note)
    return found


def compared(model: SavedModel, name: str) -> pd.DataFrame:
    return compare_levels(estimates_of(model, "compare"), name)


def solved(
    model: SavedModel,
    column: str,
    equals: float | Sequence[float],
    at: Mapping[str, Any],
    on_note: OnNote,
    readings: int | None = None,
) -> pd.DataFrame:
    """Where the formula gives `equals`. With `readings`, the intervals are for measured unknowns.

    Each level of `by` has its rows, unless `at` picks one.
    """
    curve, name, held = curve_of(model, "solve"), named(model, column), with_names(model, at)
    intervals = model.sizes().chosen.intervals
    measured = None if readings is None else checked_readings("value", readings, intervals)
    by = None if curve.estimates is None else curve.estimates.by
    varied = next((x for x in curve.equation.columns if x.name == by and by not in held), None)
    if isinstance(varied, CategoryColumn):
        found = solve_each_level(curve, name, equals, held, measured, varied)
    else:
        found = solve(curve, name, equals, held, measured)
    if found.empty and not isinstance(equals, Sequence):
        free = curve.free_column(name, held)
        on_note(
            f"The formula does not give {roughly(equals, 12)} for any {name} from "
            f"{free.shown(free.low)} to {free.shown(free.high)}, the range of training."
        )
    for note in held_notes(model, {name, *held, by}):
        on_note(note)
    return found


def held_notes(model: SavedModel, given: Collection[str | None]) -> Iterator[str]:
    """What an answer takes for granted: the columns that were not given, and a searched shape."""
    yield from held_columns(model, given)
    if model.estimates is not None and caveat(model.estimates):
        yield "The formula was searched, and the intervals take its shape as given."


def held_columns(model: SavedModel, given: Collection[str | None]) -> Iterator[str]:
    """A note on the value at which each column is held that was not `given`."""
    for each in (column for column in model.equation.columns if column.name not in given):
        if each.name == model.equation.exposure:
            yield f"Held the exposure {each.name} at 1."
        elif isinstance(each, NumericColumn):
            yield f"Held {each.name} at its median, {each.shown(each.fill, 12)}."
        elif each.commonest is not None:
            yield f"Held {each.name} at its commonest level, {text_of(each.commonest)}."


def best_inputs(model: SavedModel, goal: str, at: Mapping[str, Any]) -> pd.Series:
    """The inputs with the highest or lowest prediction. `attrs["note"]` says if on an edge."""
    return optimum(curve_of(model, "optimum"), goal, with_names(model, at), model.inputs)


def curve_of(model: SavedModel, command: str) -> Curve:
    if model.method != "formula":
        raise SteadfitError(f"{command} needs a model of the default method, not {model.method}.")
    return Curve(model.equation, model.estimates)


def estimates_of(model: SavedModel, command: str) -> Estimates:
    return curve_of(model, command).constants.estimates


def with_names(model: SavedModel, at: Mapping[str, Any]) -> dict[str, Any]:
    return {named(model, name): value for name, value in at.items()}


def named(model: SavedModel, typed: str) -> str:
    """The model's column of that name, whatever its case, where that leaves no doubt."""
    alike = [name for name in model.inputs if name.casefold() == typed.casefold()]
    if typed not in alike and len(alike) != 1:
        raise unknown("column", typed, model.inputs, "the model")
    return typed if typed in alike else alike[0]
