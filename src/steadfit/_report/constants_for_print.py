"""The constants and what follows from them, as a table for a paper."""

import io
import math
from typing import Any, NamedTuple

import pandas as pd
from xlsxwriter import Workbook

from steadfit._columns.numerals import text_of
from steadfit._errors import counted
from steadfit._export.text import headline
from steadfit._expression.digits import roughly
from steadfit._inference.derived import derived_table
from steadfit._model.constants_table import constants_table, uncertainty
from steadfit._model.error_basis import error_basis
from steadfit._model.family import FAMILIES
from steadfit._model.result import Result
from steadfit._report.sheet_cells import put

_WIDEST_COLUMN = 40  # letters


class PrintedTable(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str | float]]  # with each number rounded to the digits that its error allows
    remark: str


def figure_text(value: float | None, digits: int = 4) -> str:
    if value is None or math.isnan(value):
        return ""
    return roughly(value, digits).replace("inf", "∞")


def with_digits(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """With digits enough to show each error, as a year or a narrow peak's place needs."""
    records = table.to_dict("records")
    for each, doubt in zip(records, map(uncertainty, table.itertuples()), strict=True):
        ratio = abs(each["estimate"]) / doubt if doubt > 0 else 1.0
        each["digits"] = 2 + math.ceil(math.log10(min(max(ratio, 100.0), 1e10)))
    return records


def printed_constants(result: Result) -> PrintedTable:
    """The result's formula must have estimates."""
    equation, estimates = result.model.equation, result.model.sizes().chosen.estimates
    assert estimates is not None
    headers = ["Quantity", estimates.by or "", "Estimate", "Standard error", "95% low", "95% high"]
    rows: list[list[str | float]] = []
    for each in with_digits(constants_table(estimates)) + with_digits(derived_table(estimates)):
        digits = {"estimate": each["digits"], "error": 2, "low": each["digits"]}
        digits["high"] = each["digits"]
        figures = [_rounded(each[name], count) for name, count in digits.items()]
        level = "all" if each["level"] is None else text_of(each["level"])
        rows.append([each["name"], level * bool(estimates.by), *figures, each["note"]])
    used = [place for place in range(len(headers) + 1) if any(row[place] != "" for row in rows)]
    count = (
        "" if result.fitted_rows is None else f"Fitted to {counted(result.fitted_rows, 'row')}. "
    )
    return PrintedTable(
        headline(equation),
        [[*headers, "Note"][place] for place in used],
        [[row[place] for place in used] for row in rows],
        count + error_basis(estimates, FAMILIES[equation.family]),
    )


def _rounded(value: float, digits: int) -> str | float:
    return "" if math.isnan(value) else float(f"{value:.{digits}g}")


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
                put(sheet, row, column, cell, right)
            width = min(3 + max(len(text_of(x)) for x in (header, *cells)), _WIDEST_COLUMN)
            sheet.set_column(column, column, width)
            total += width
        for row, text in ((0, table.title), (len(table.rows) + 3, table.remark)):
            sheet.merge_range(row, 0, row, last, "", prose)
            put(sheet, row, 0, text, prose)
            sheet.set_row(row, 15 * (1 + len(text) // max(total, 20)))
        sheet.fit_to_pages(1, 0)
    return file.getvalue()
