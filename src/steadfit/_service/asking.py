"""The app's questions to a model: typed fields in, a table out."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from steadfit._columns.columns import CategoryColumn, NumericColumn, new_cells
from steadfit._columns.dates import date_text, iso_text
from steadfit._columns.numerals import numeral, text_of
from steadfit._errors import SteadfitError, counted
from steadfit._expression.digits import roughly
from steadfit._inference.conclusions import comparison_conclusion, p_text
from steadfit._model.blanks import reasons_for_doubt
from steadfit._model.model_file import SavedModel
from steadfit._model.result import Result
from steadfit._options.values import as_whole_number, check_count
from steadfit._report import wording
from steadfit._report.timeline import as_typed, later_times
from steadfit._service import questions
from steadfit._service.predicting import PredictedTable, predict_file, unlike
from steadfit._service.read_back import read_back_file
from steadfit._service.saved_rows import check_file
from steadfit._tables.table import Hints

_MOST_PERIODS = 1000
_OPEN_ENDS = {-math.inf: "no lower limit", math.inf: "no upper limit"}


@dataclass(frozen=True)
class Asked:
    result: Result
    fields: Mapping[str, str]  # a column's own is called `at:NAME`
    file: Path | None = None
    hints: Hints = field(default_factory=Hints)
    notes: list[str] = field(default_factory=list)

    @property
    def model(self) -> SavedModel:
        return self.result.model

    def text(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def value(self, column: str, text: str) -> Any:
        """A typed value of a column: a number, or else the text of a date or a level."""
        found = self.model.equation.columns_by_name.get(column)
        is_number = isinstance(found, NumericColumn) and not found.is_date
        return typed_number(text) if is_number else text

    def held(self, free: str = "") -> list[dict[str, Any]]:
        """The values typed for all columns but `free`; once for each level, if none is picked."""
        columns = [each for each in self.model.equation.columns if each.name != free]
        texts = {each.name: self.text(f"at:{each.name}") for each in columns}
        given = {name: self.value(name, text) for name, text in texts.items() if text}
        if (varied := level_column(self.model)) is None or varied.name in given:
            return [given]
        return [{varied.name: label} | given for label in varied.labels]


class Answer(NamedTuple):
    title: str
    table: PredictedTable
    notes: list[str]

    def texts(self, count: int) -> list[list[str]]:
        """The first rows, with the digits that their intervals call for."""
        rows = [dict(zip(self.table.headers, row, strict=True)) for row in self.table.rows[:count]]
        return [[_shown(name, cell, row) for name, cell in row.items()] for row in rows]


def _shown(header: str, cell: Any, row: Mapping[str, Any]) -> str:
    if not isinstance(cell, float) or math.isnan(cell):
        return text_of(cell)
    if header == "p":
        return p_text(cell)
    low, high, digits = row.get("low"), row.get("high"), 3 if header.startswith("chance") else 6
    if isinstance(low, float) and isinstance(high, float) and 0 < high - low < math.inf:
        digits = min(3 + math.ceil(math.log10(max(abs(cell) / (high - low), 10))), 12)
    return _OPEN_ENDS.get(cell) or roughly(cell, digits)


def typed_number(text: str) -> float:
    """A typed number, in which a comma is a decimal mark. An ambiguous one is refused."""
    found = numeral(text)
    if found is None or (found.is_ambiguous and "," in text):
        advice = " Write it without a mark between thousands." * bool(found)
        raise SteadfitError(f"{text!r} cannot be read as a number.{advice}")
    value = found.with_comma if found.with_point is None else found.with_point
    assert value is not None
    return value


def level_column(model: SavedModel) -> CategoryColumn | None:
    """The column whose every level gets an answer: `by`, or else the only one of levels."""
    estimates = model.estimates
    found = [each for each in model.equation.columns if isinstance(each, CategoryColumn)]
    found = [each for each in found if estimates and each.name == estimates.by] or found
    return found[0] if len(found) == 1 else None


def _as_table(frame: pd.DataFrame) -> PredictedTable:
    """A frame as a table of cells for the screen, without its empty columns."""

    def cell(value: Any) -> Any:
        if pd.isna(value):
            return ""
        if isinstance(value, datetime):
            return iso_text(value)
        return value if isinstance(value, float) else text_of(value)

    cells = frame.astype(object).map(cell)
    cells = cells.loc[:, (cells != "").any()]
    return PredictedTable(list(cells), cells.to_numpy(object).tolist())


def _predictions(asked: Asked, frame: pd.DataFrame, given: set[str]) -> PredictedTable:
    model, equation, count = asked.model, asked.model.equation, len(frame)
    for column in (each for each in equation.columns if each.name not in frame):
        usual = column.fill if isinstance(column, NumericColumn) else column.commonest
        frame[column.name] = 1.0 if column.name == equation.exposure else usual
    asked.notes.extend(questions.held_columns(model, given))
    cells = new_cells(frame, [each for each in equation.columns_with_time if each.name in frame])
    predictions, added = equation.predict(cells, count), dict[str, Any]()
    if predictions.ndim == 1:
        added[wording.predicted(model)] = predictions
    else:
        added |= dict(zip(equation.outputs, predictions.T, strict=True))
    if intervals := wording.shown_intervals(model):
        level = intervals.usual_level
        added["low"], added["high"] = model.sizes().chosen.interval(cells, count, level)
        asked.notes.append(f"Low and high bound a {level:.0%} interval for a new row.")
    doubts = reasons_for_doubt(equation, cells).items()
    added["note"] = ["; ".join(why for why, rows in doubts if rows[n]) for n in range(count)]
    shown = frame[[name for name in frame if name in given]]
    return _as_table(shown.assign(**{unlike(shown, name): x for name, x in added.items()}))


def _predict(asked: Asked) -> tuple[str, PredictedTable]:
    frame = pd.DataFrame(held := asked.held(), index=range(len(held)))
    return "Prediction", _predictions(asked, frame, set(frame))


def _forecast(asked: Asked) -> tuple[str, PredictedTable]:
    equation, rows = asked.model.equation, asked.result.rows
    if equation.horizon is None or rows is None or rows.times is None:
        raise SteadfitError("A forecast needs a fit along time, and its rows.")
    what = "The number of periods"
    count = check_count(what, as_whole_number(what, asked.text("periods")), 1, _MOST_PERIODS)
    time, times = equation.horizon.column, np.unique(rows.times)
    later: Any = later_times(time, times, float(np.median(np.diff(times))), count)[1:]
    if time.is_date:
        later = [date_text(as_typed(equation, time, each)) for each in later]
    frame = pd.DataFrame([{time.name: t} | each for t in later for each in asked.held(time.name)])
    return f"Forecast for {counted(count, 'period')}", _predictions(asked, frame, set(frame))


def _predict_table(asked: Asked) -> tuple[str, PredictedTable]:
    assert asked.file is not None
    table = predict_file(asked.model, asked.file, asked.hints, None, asked.notes.append)
    if len(asked.model.classes) == 2:
        own, added = table.headers[:-5], table.headers[-5:]
        headers = [*own, unlike(own, wording.predicted(asked.model)), *added[3:]]
        table = PredictedTable(headers, [[*row[:-4], *row[-2:]] for row in table.rows])
    return "Predictions", table


def _readings(asked: Asked) -> int | None:
    text = asked.text("readings")
    return as_whole_number("The number of readings", text) if text else None


def _solve(asked: Asked) -> tuple[str, PredictedTable]:
    column, target = asked.text("column"), wording.predicted(asked.model)
    wanted = [typed_number(each) for each in re.split(r",?[;\s]+", asked.text("equals"))]
    parts = []
    for held in asked.held(column):
        found = questions.solved(
            asked.model, column, wanted, held, asked.notes.append, _readings(asked)
        )
        ends = found[["low", "high"]].astype(object)
        is_open = (ends.isna() | ends.isin(_OPEN_ENDS)).mul(found["value"].notna(), axis=0)
        found[["low", "high"]] = ends.mask(is_open.astype(bool), "beyond the rows")
        found = found.rename(columns={"equals": target, "value": column})
        parts.append(pd.concat([pd.DataFrame(held, index=found.index), found], axis=1))
    of = "the curve" if _readings(asked) is None else "a measured unknown"
    asked.notes.append(f"Low and high bound a 95% interval for {of}.")
    return f"{column} for a given {target}", _as_table(pd.concat(parts))


def _read_back(asked: Asked) -> tuple[str, PredictedTable]:
    assert asked.file is not None
    column, readings = asked.text("column"), _readings(asked) or 1
    held = asked.held(column)
    at = held[0] if len(held) == 1 else {}
    table = read_back_file(
        asked.model, column, asked.file, asked.hints, asked.notes.append, at=at, readings=readings
    )
    return f"{column}, read back", table


def _optimum(asked: Asked) -> tuple[str, PredictedTable]:
    goal, rows = asked.text("goal"), []
    for held in asked.held():
        best = questions.best_inputs(asked.model, goal, held)
        rows.append(best.to_dict() | {"note": best.attrs.get("note", "")})
    target = wording.predicted(asked.model)
    table = pd.DataFrame(rows).rename(columns={"prediction": target})
    return f"The {'highest' if goal == 'max' else 'lowest'} {target}", _as_table(table)


def _derive(asked: Asked) -> tuple[str, PredictedTable]:
    found = questions.derived(asked.model, [asked.text("expression")], asked.notes.append)
    return asked.text("expression"), _as_table(found.drop(columns="name"))


def _area(asked: Asked) -> tuple[str, PredictedTable]:
    column, typed = asked.text("column"), [asked.text("start"), asked.text("end")]
    start, end = (float(x) if x in ("inf", "-inf") else asked.value(column, x) for x in typed)
    held = asked.held(column)
    at = held[0] if len(held) == 1 else {}
    found = questions.area_under(asked.model, column, start, end, at, asked.notes.append)
    title = f"Area under the curve, for {column} from {' to '.join(typed)}"
    return title, _as_table(found.drop(columns="name"))


def _compare(asked: Asked) -> tuple[str, PredictedTable]:
    name = asked.text("expression")
    pairs = questions.compared(asked.model, name)
    asked.notes.append(comparison_conclusion(name, pairs))
    return f"{name}, level against level", _as_table(pairs.rename(columns=_spaced))


def _check(asked: Asked) -> tuple[str, PredictedTable]:
    assert asked.file is not None
    found = check_file(asked.model, asked.file, asked.hints, asked.notes.append)
    verdict = "The model holds" if found.holds else "The model does not hold"
    return verdict, PredictedTable(["finding"], [[line] for line in str(found).splitlines()])


def _spaced(header: str) -> str:
    return header.replace("_", " ")


QUESTIONS: dict[str, Callable[[Asked], tuple[str, PredictedTable]]] = {
    "predict": _predict,
    "forecast": _forecast,
    "solve": _solve,
    "optimum": _optimum,
    "derive": _derive,
    "compare": _compare,
    "area": _area,
}
OF_FILES = {"predict table": _predict_table, "read back": _read_back, "check": _check}


def answer(question: str, asked: Asked) -> Answer:
    asked = replace(asked, notes=[])
    title, table = (QUESTIONS | OF_FILES)[question](asked)
    return Answer(title, table, list(dict.fromkeys(asked.notes)))
