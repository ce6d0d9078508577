"""The workbook's table of constants. A form's live formula reads its values from there."""

from typing import Any

from xlsxwriter.utility import xl_col_to_name

from steadfit._columns.columns import CategoryColumn
from steadfit._export.excel import ConstantCells
from steadfit._export.form_text import form_text
from steadfit._expression.tree import Label, Symbol
from steadfit._model.constants_table import caveat, constants_table
from steadfit._model.equation import Equation
from steadfit._model.estimates import Estimates
from steadfit._model.family import FAMILIES
from steadfit._report.sheet_cells import put

_FIGURES = {
    "estimate": "Estimate",
    "error": "Standard error",
    "low": "95% low",
    "high": "95% high",
    "note": "Note",
}
_HEADERS = ("Constant", "Level", "In the formula")
_LABELS, _VALUES = "B", "C"
_LIVE = "The formula reads the shaded cells. Its limits and intervals are for the fitted values."


def write_constants(
    book: Any, worksheet: Any, row: int, equation: Equation, estimates: Estimates | None
) -> dict[str, ConstantCells]:
    """Write from `row` on, and return where each named constant stands."""
    named, sheet = equation.named_constants, _Table(book, worksheet, row, equation, estimates)
    cells = {name: sheet.add_named(constant) for name, constant in named.items()}
    if estimates is not None and not named:
        for each in estimates.parameters:
            sheet.add(each.name, each.level, each.printed)
        sheet.remark(f"They are named as in {form_text(estimates.expression)}")
    sheet.remark(_LIVE if named or estimates is None else caveat(estimates))
    return cells


class _Table:
    def __init__(
        self, book: Any, sheet: Any, row: int, equation: Equation, estimates: Estimates | None
    ) -> None:
        self._sheet, self._row = sheet, row + 1  # the last written, from 1
        self._columns = equation.columns_by_name
        records = [] if estimates is None else constants_table(estimates).to_dict("records")
        self._figures = {(each["name"], each["level"]): each for each in records}
        self._shaded = book.add_format({"bg_color": "#fff8dc"})
        self._bold = book.add_format({"bold": True})
        self._shown = dict(_FIGURES)
        if estimates is not None and estimates.units:
            self._shown["unit"] = "Unit"
        if estimates is not None and estimates.ratios:
            ratio = FAMILIES[equation.family].ratio.capitalize()
            self._shown |= {
                "ratio": ratio,
                "ratio_low": "Its 95% low",
                "ratio_high": "Its 95% high",
            }
        headers = [*_HEADERS, *self._shown.values()]
        self._codes = xl_col_to_name(len(headers))
        self._sheet.write_row(row, 0, headers, self._bold)

    def add(self, name: str, level: Label | None, value: float | None, style: Any = None) -> None:
        figures = self._figures.get((name, level), {})
        for place, cell in enumerate([name, level, value, *map(figures.get, self._shown)]):
            put(self._sheet, self._row, place, cell, style if place == 2 else None)
        self._row += 1

    def add_named(self, constant: Symbol) -> ConstantCells:
        first = self._row + 1
        for level, value in constant.by_level:
            self.add(constant.name, level.label, value, self._shaded)
            column = self._columns[level.column]
            if isinstance(column, CategoryColumn) and level.label in column.codes:
                self._sheet.write(f"{self._codes}1", "Level as a number", self._bold)
                self._sheet.write(f"{self._codes}{self._row}", column.codes[level.label])
        last = self._row
        self.add(constant.name, None, constant.value, self._shaded)
        usual = f"Constants!${_VALUES}${self._row}"
        if not constant.by_level:
            return ConstantCells(usual)
        self._sheet.write(f"{_LABELS}{self._row}", "(any other)")
        ranges = (f"Constants!${x}${first}:${x}${last}" for x in (_VALUES, _LABELS, self._codes))
        return ConstantCells(usual, *ranges)

    def remark(self, text: str) -> None:
        put(self._sheet, self._row + 1, 0, text)
        self._row += 1
