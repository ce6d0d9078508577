"""A table as it was read, and a form as it was understood, before anything is fitted."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from steadfit._columns.dates import date_text
from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError, listed
from steadfit._estimators.forms import parsed_forms
from steadfit._export.form_text import form_text
from steadfit._notes import as_note
from steadfit._options.table import Options
from steadfit._service.targets import likely_family
from steadfit._tables.column_reader import Row
from steadfit._tables.table import Hints, Sheet, idle_columns

_SHOWN_ROWS = 6


@dataclass(frozen=True)
class ColumnPreview:
    name: str
    kind: str  # in words; or why it cannot be read
    cells: list[str]  # the first few
    family: str | None = None  # that would suit it as a target, where that is not the default's


@dataclass(frozen=True)
class Preview:
    columns: list[ColumnPreview] = field(default_factory=list)
    numbers: list[Row] = field(default_factory=list)  # of the rows that are shown
    rows: int = 0
    notes: list[str] = field(default_factory=list)


def preview(path: Path, hints: Hints) -> Preview:
    sheet = Sheet(path, hints)
    columns = [_column(sheet, name) for name in sheet.names]
    return Preview(columns, sheet.numbers[:_SHOWN_ROWS], len(sheet.numbers), sheet.notes)


def _column(sheet: Sheet, name: str) -> ColumnPreview:
    try:
        frame = sheet.frame({name: None})
    except SteadfitError as error:
        sheet.notes.append(as_note(error))
        return ColumnPreview(name, "not read: see the note", ["?"] * _SHOWN_ROWS)
    values, is_date = frame[name], sheet.columns[name].written.kind == "date"
    is_text = isinstance(values.dtype, pd.CategoricalDtype)
    words = [f"{values.nunique():,} levels" if is_text else "dates" if is_date else "numbers"]
    words += [f"{values.isna().sum():,} blank"] * bool(values.isna().any())
    words += [f"left out, as it {why}" for why in idle_columns(frame, [name]).values()]
    shown = date_text if is_date else text_of
    cells = ["" if pd.isna(cell) else shown(cell) for cell in values.iloc[:_SHOWN_ROWS]]
    family = None if is_text or is_date else likely_family(values.dropna())
    return ColumnPreview(name, ", ".join(words), cells, family)


def form_reading(options: Options, columns: list[str]) -> str:
    """A sentence for each typed form, which says how it was read and which are its constants."""
    targets = options.columns("target")
    forms = parsed_forms(options, [name for name in columns if name not in targets], targets[0])
    return " ".join(
        f"Read as {form_text(form.expression)}{' + ...' * form.is_open}, with "
        f"{listed(form.names) or 'nothing'} to fit."
        for form in forms
    )
