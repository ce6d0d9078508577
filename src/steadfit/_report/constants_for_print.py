"""The constants and what follows from them, as a table for a paper."""

import io
import math
from typing import Any, NamedTuple

import pandas as pd
from xlsxwriter import Workbook

from steadfit._columns.numerals import text_of
from steadfit._errors import counted
from steadfit._export.text import headline
from steadfit._expression.digits import rounded_to_error
from steadfit._inference.derived import derived_table
from steadfit._model.constants_table import constants_table, shown_unit, uncertainty
from steadfit._model.error_basis import error_basis
from steadfit._model.family import FAMILIES
from steadfit._model.result import Result
from steadfit._report.sheet_cells import put

_WIDEST_COLUMN = 40  # letters


class PrintedTable(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str]]
    remark: str


class Numeral(str):
    """A number as it is to be printed."""


def with_digits(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """The table's rows as dicts, each with its `doubt` and the `digits` that show that."""
    records = table.to_dict("records")
    for each, doubt in zip(records, map(uncertainty, table.itertuples()), strict=True):
        ratio = abs(each["estimate"]) / doubt if doubt > 0 else 1.0
        each["doubt"] = doubt
        each["digits"] = 2 + math.ceil(math.log10(min(max(ratio, 100.0), 1e10)))
    return records


def printed_constants(result: Result) -> PrintedTable:
    """The constants and derived quantities as a table for a paper. The model must have errors."""
    equation, estimates = result.model.equation, result.model.estimates
    assert estimates is not None
    headers = ["Quantity", estimates.by or "", "Estimate", "Standard error", "95% low", "95% high"]
    headers += ["Unit", "Note"]
    rows: list[list[str]] = []
    for each in with_digits(constants_table(estimates)) + with_digits(derived_table(estimates)):
        figures = [
            Numeral(rounded_to_error(each[x], each["doubt"]))
            for x in ("estimate", "error", "low", "high")
        ]
        level = "all" if each["level"] is None else text_of(each["level"])
        rows.append(
            [each["name"], level * bool(estimates.by), *figures, shown_unit(each), each["note"]]
        )
    used = [place for place in range(len(headers)) if any(row[place] != "" for row in rows)]
    count = (
        "" if result.fitted_rows is None else f"Fitted to {counted(result.fitted_rows, 'row')}. "
    )
    return PrintedTable(
        headline(equation),
        [headers[place] for place in used],
        [[row[place] for place in used] for row in rows],
        count + error_basis(estimates, FAMILIES[equation.family]),
    )


def _as_number(book: Any, text: Numeral) -> tuple[float, Any]:
    """The number, and a format that shows it with the same places."""
    places = 0 if "e" in text else len(text.partition(".")[2])
    shown = {"num_format": f"0.{'0' * places}"} if places else {}
    value = float(text.replace("−", "-").replace("∞", "inf"))
    return value, book.add_format({"align": "right", **shown})


def constants_workbook(table: PrintedTable) -> bytes:
    file, last = io.BytesIO(), max(len(table.headers) - 1, 1)
    with Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Constants")
        heading = book.add_format({"bold": True, "top": 1, "bottom": 1, "align": "right"})
        right = book.add_format({"align": "right"})
        prose = book.add_format({"text_wrap": True, "valign": "top"})
        total = 0
        for column, (header, *cells) in enumerate(zip(table.headers, *table.rows, strict=True)):
            put(sheet, 1, column, header, heading)
            for row, cell in enumerate(cells, 2):
                if isinstance(cell, Numeral) and cell:
                    put(sheet, row, column, *_as_number(book, cell))
                else:
                    put(sheet, row, column, cell, right)
            width = min(3 + max(len(x) for x in (header, *cells)), _WIDEST_COLUMN)
            sheet.set_column(column, column, width)
            total += width
        for row, text in ((0, table.title), (len(table.rows) + 3, table.remark)):
            sheet.merge_range(row, 0, row, last, "", prose)
            put(sheet, row, 0, text, prose)
            sheet.set_row(row, 15 * (1 + len(text) // max(total, 20)))
        sheet.fit_to_pages(1, 0)
    return file.getvalue()
