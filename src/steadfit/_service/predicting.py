"""A saved model and a file in, the file's rows with their predictions out."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from steadfit._arrays import Flags, Floats
from steadfit._columns.columns import CategoryColumn, Cells, Column, NumericColumn
from steadfit._columns.numerals import Cell, text_of
from steadfit._errors import counted, refusal, unused_name
from steadfit._model.blanks import reasons_for_doubt
from steadfit._model.decisions import USUAL_THRESHOLD
from steadfit._model.intervals import USUAL_LEVEL
from steadfit._model.model_file import SavedModel
from steadfit._notes import Mention
from steadfit._options.values import wrong_value
from steadfit._service.opening import OnNote, opened, respelled
from steadfit._tables.column_reader import Row
from steadfit._tables.table import Hints, Sheet

# A spreadsheet would run such a label, unless an apostrophe stands before it.
_LIVE = re.compile(r"\s*(?:[=@]|[-+].*[(|!])", re.DOTALL)
_ADDED = ["prediction", "low", "high", "note"]
_BATCH = 16_384  # rows at a time, which bounds the memory


class PredictedTable(NamedTuple):
    headers: list[str]
    # The cells as typed, then the prediction, its interval, a note, and any class and chances.
    rows: list[list[Cell]]


# The same, but its rows may be worked out as they are read, and so be readable only once.
StreamedTable: TypeAlias = tuple[list[str], Iterable[list[Cell]]]


def inert(label: str) -> str:
    """The label as a CSV file's cell that no spreadsheet will run."""
    return f"'{label}" if _LIVE.match(label) else label


def predict_file(
    model: SavedModel, path: Path, hints: Hints, level: float | None, on_note: OnNote
) -> PredictedTable:
    headers, rows = stream_predictions(model, path, hints, level, on_note)
    return PredictedTable(headers, list(rows))


def stream_predictions(
    model: SavedModel,
    path: Path,
    hints: Hints,
    level: float | None,
    on_note: OnNote,
    threshold: float | None = None,
) -> StreamedTable:
    """The columns are read whole, since any cell may settle how. The rest is done in batches."""
    _require_suited(model, level, threshold)
    given, hints = hints, with_date_order(hints, model)
    with opened(path, hints, on_note) as sheet:
        # The time says how far ahead a row is, even where the formula has no use for it.
        columns = model.equation.columns_with_time
        wanted = [x for x in columns if x in model.equation.columns or sheet.find(x.name)]
        cells = model_cells(sheet, wanted)
        figures = _row_figures(sheet, model, on_note)
    if hints != given and any(
        c.written.day_first == hints.day_first for c in sheet.columns.values()
    ):
        on_note(
            f"Read dates with the {'day' if hints.day_first else 'month'} first, as in training."
        )
    if level is None and model.ladder is not None and not model.classes:
        level = model.ladder.chosen.intervals.usual_level
        if level != USUAL_LEVEL:
            on_note(f"So few training rows allow only {level:.0%} intervals.")
    own = sheet.layout.headers[: _own_width(sheet.layout.headers, model.inputs, on_note)]
    added = [*_ADDED, *_class_headers(model)]

    def results() -> Iterator[tuple[Cell, ...]]:
        for start in range(0, len(sheet.numbers), _BATCH):
            batch = slice(start, start + _BATCH)
            some, known = ({name: x[batch] for name, x in xs.items()} for xs in (cells, figures))
            notes = _notes(sheet, sheet.numbers[batch], reasons_for_doubt(model.equation, some))
            predictions = model.equation.predict(some, len(notes))
            classes = _class_columns(model, predictions, threshold)
            if len(model.classes) > 2:
                predictions = predictions.max(axis=1)
            low = high = np.full(len(notes), np.nan)
            if model.ladder is not None and level is not None:
                low, high = model.ladder.chosen.interval(some, len(notes), level, **known)
            numbers = predictions.tolist(), low.tolist(), high.tolist()
            yield from zip(*numbers, notes, *classes, strict=True)

    rows = _beside_the_cells(sheet, len(own), results(), len(added), on_note)
    return [*own, *(unlike(own, header) for header in added)], rows


def _beside_the_cells(
    sheet: Sheet, kept: int, results: Iterator[Sequence[Cell]], added: int, on_note: OnNote
) -> Iterator[list[Cell]]:
    """Each row's first `kept` cells, followed by its `added` results."""
    note, doubted = _ADDED.index("note"), 0
    skipped = ["Not a row of data" if place == note else "" for place in range(added)]
    for number, typed in sheet.layout.rows.items():
        is_data = number not in sheet.layout.non_data
        result = next(results) if is_data else skipped
        doubted += is_data and bool(result[note])
        yield [*typed[:kept], *result]
    if doubted:
        count = counted(doubted, "row")
        on_note(f"Warning: trust the prediction less on {count}; see the note column.")


def with_date_order(hints: Hints, model: SavedModel) -> Hints:
    """The hints with training's order of day and month, unless they give one."""
    orders = {column.written.day_first for column in model.equation.columns_with_time} - {None}
    is_remembered = hints.day_first is None and len(orders) == 1
    return replace(hints, day_first=orders.pop()) if is_remembered else hints


def _require_suited(model: SavedModel, level: float | None, threshold: float | None) -> None:
    if model.classes and level is not None:
        reason = " does not go with classes, whose chances have no interval."
        raise refusal(Mention("level"), reason, kind="conflict")
    if threshold is not None and len(model.classes) != 2:
        reason = " decides between two classes, and this model is not one of yes or no."
        raise refusal(Mention("threshold"), reason, kind="conflict")
    if threshold is not None and not 0 < threshold < 1:
        raise wrong_value(Mention("threshold"), "must lie between 0 and 1, like 0.2", threshold)


def _class_headers(model: SavedModel) -> list[str]:
    if len(model.classes) > 2:
        return ["class", *model.equation.outputs]
    return ["class"] if model.classes else []


def _class_columns(model: SavedModel, chances: Floats, threshold: float | None) -> list[list[Any]]:
    """The columns that only a classifier adds."""
    if not model.classes:
        return []
    labels = [inert(text_of(label)) for label in model.classes]
    if len(labels) == 2:
        return [[labels[x] for x in (chances > (threshold or USUAL_THRESHOLD)).tolist()]]
    return [[labels[place] for place in chances.argmax(axis=1)], *chances.T.tolist()]


def _row_figures(sheet: Sheet, model: SavedModel, on_note: OnNote) -> dict[str, Floats]:
    """Each new row's `sigma` or `trials`, from the column that held them in the fit."""
    if model.ladder is None or model.classes:
        return {}
    intervals, found = model.ladder.chosen.intervals, {}
    for role, figure in {"sigma": intervals.sigma, "trials": intervals.trials}.items():
        if figure is None or figure.column is None:
            continue
        if (name := sheet.find(figure.column)) is None:
            median = f"the training rows' median, {figure.median:g}"
            on_note(f"There is no column {figure.column!r}, so the intervals take {median}.")
        else:
            found[role] = sheet.column(name).to_numpy(float)
    return found


def _own_width(headers: list[str], inputs: Collection[str], on_note: OnNote) -> int:
    """The number of a table's columns, without those that an earlier `predict` added at its end."""
    names = [re.sub(r" \d+$", "", header) for header in headers]
    for start in reversed(range(len(names))):
        found, rest = names[start : start + len(_ADDED)], names[start + len(_ADDED) :]
        is_ours = found == _ADDED and all(re.fullmatch("class|chance of .*", x) for x in rest)
        if is_ours and not set(headers[start:]) & set(inputs):
            on_note("The table had predictions already, which the new ones replace.")
            return start
    return len(names)


def unlike(taken: Collection[str], header: str) -> str:
    """The header, with a number after it if the table has a column of that name."""
    return unused_name(header, taken, " ")


def model_cells(sheet: Sheet, columns: list[Column]) -> Cells:
    cells = {}
    for column in columns:
        name, is_numeric = sheet.name(column.name), isinstance(column, NumericColumn)
        found = sheet.frame({name: is_numeric}, codes=[name], trained=column.written)[name]
        if isinstance(column, CategoryColumn) and not column.any_spelling:
            found = respelled(found, column.labels)
        cells[column.name] = column.read(found.rename(column.name))
    return cells


def _notes(sheet: Sheet, numbers: Sequence[Row], unfamiliar: dict[str, Flags]) -> list[str]:
    """For each of these rows, why to trust its prediction less, or nothing."""
    doubts: list[list[str]] = [[] for _ in numbers]
    for why, rows in unfamiliar.items():
        for place in np.flatnonzero(rows).tolist():
            doubts[place].append(why)
    for name, column in sheet.columns.items():
        for place, number in enumerate(numbers if column.unread else ()):
            if number in column.unread:
                doubts[place].append(f"{column.unread[number]!r} in {name} was counted as blank")
    # A note opens with our own word, so that no name in it can start a spreadsheet formula.
    return [f"Trust less: {'; '.join(each)}" if each else "" for each in doubts]
