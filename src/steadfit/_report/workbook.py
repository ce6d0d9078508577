"""A workbook in which the formula is live. Users' text is only ever written as a string."""

import io
import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name, xl_rowcol_to_cell

from steadfit._arrays import Floats
from steadfit._columns.columns import CategoryColumn, Cells, Column, FeatureValues, NumericColumn
from steadfit._columns.dates import iso_text, to_datetime
from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError
from steadfit._export.excel import (
    ConstantCells,
    Excel,
    Step,
    all_steps,
    code_in,
    is_blank,
    same_label,
    steps,
)
from steadfit._export.expectations import expectations
from steadfit._export.text import to_text
from steadfit._expression.digits import roughly
from steadfit._expression.operators import evaluate
from steadfit._expression.tree import Feature, Level, Numeric, Symbol
from steadfit._model.constants_table import refit_advice, shown_estimates
from steadfit._model.levels_table import levels_table, random_table
from steadfit._model.result import Result
from steadfit._model.rows import Rows
from steadfit._report import wording
from steadfit._report.constants_sheet import write_constants
from steadfit._report.sheet_cells import put
from steadfit._report.timeline import accepted_range, as_typed, has_clock, known_range

_MOST_ROWS = 1000
_FIRST_INPUT_ROW = 3  # from 0
_LAST_YEAR_AS_TEXT = 1908  # the number of an earlier day could be taken for a year
_AS_TEXT = {"num_format": "@"}  # or a label such as 007 or 1-2 would change when it is typed


def to_workbook(result: Result, *, rows: bool = False) -> bytes:
    """An xlsx file in which the formula is live. It holds training rows only if `rows`."""
    if rows and result.rows is None:
        raise SteadfitError("A loaded model has no training rows to put in a workbook.")
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        for name in ("Formula", "Workings", *(("Rows",) if rows else ())):
            book.add_worksheet(name)
        writer = _Writer(book, result)
        writer.constants(has_rows=result.rows is not None)
        writer.calculator()
        writer.repeated_measures()
        if rows and result.rows is not None:
            writer.training_rows(result.rows.take(np.arange(min(len(result.rows), _MOST_ROWS))))
    return file.getvalue()


def _holds_text(column: Column) -> bool:
    return isinstance(column, CategoryColumn) and isinstance(column.labels[0], str)


def _shown(column: Column, cell: Any) -> Any:
    """A date as the sheet's own, or as ISO text if it is too early for that."""
    if not column.is_date or (when := to_datetime(cell)) is None:
        return cell
    return when if when.year > _LAST_YEAR_AS_TEXT else iso_text(when)


class _Writer:
    def __init__(self, book: Any, result: Result) -> None:
        self._book, self._model = book, result.model
        self._ladder = result.model.ladder
        self._equation = result.model.equation
        self._estimates = shown_estimates(result.model.estimates)
        self._intervals = wording.shown_intervals(result.model)
        self._bold = book.add_format({"bold": True})
        self._faint = book.add_format({"font_color": "#56636e"})
        self._text = book.add_format(_AS_TEXT)
        self._labels: dict[Level, str] = {}  # their addresses
        self._constants: dict[str, ConstantCells] = {}

    def _format(self, column: Column) -> dict[str, str]:
        if isinstance(column, NumericColumn) and column.is_date:
            return {"num_format": "yyyy-mm-dd" + " hh:mm" * has_clock(self._equation, column)}
        return _AS_TEXT if _holds_text(column) else {}

    def _step_values(self, found: list[Step], cells: Cells, count: int) -> list[Floats]:
        """Each step's value, to store beside its formula for viewers that do not calculate."""
        inputs = FeatureValues(self._equation.columns_by_name, cells)
        known = dict[Feature, Floats]()
        for cell, node in found:
            source = inputs if isinstance(node, Feature | Symbol) else known
            known[cell] = np.full(count, evaluate(node, source))
        return list(known.values())

    def constants(self, *, has_rows: bool) -> None:
        """Write the sheet of constants, if the formula reads them or the fit has its rows."""
        if self._equation.named_constants or (has_rows and self._estimates is not None):
            sheet = self._book.add_worksheet("Constants")
            sheet.set_column("A:L", 17)
            sheet.freeze_panes(1, 0)
            self._constants = write_constants(self._book, sheet, 0, self._equation, self._estimates)

    def repeated_measures(self) -> None:
        """A sheet for the levels of `by`, and one for the random constants, if there are any."""
        if self._estimates is None:
            return
        for name, table in (("Levels", levels_table), ("Random", random_table)):
            if len(frame := table(self._estimates)):
                sheet = self._book.add_worksheet(name)
                sheet.set_column(0, frame.shape[1], 15)
                sheet.freeze_panes(1, 1)
                sheet.autofilter(0, 0, len(frame), frame.shape[1] - 1)
                for row, cells in enumerate([frame.columns, *frame.itertuples(index=False)]):
                    for place, cell in enumerate(cells):
                        put(sheet, row, place, cell, None if row else self._bold)

    def calculator(self) -> None:
        sheet, workings = map(self._book.get_worksheet_by_name, ("Formula", "Workings"))
        sheet.hide_gridlines(2)
        longest = max([18, *(len(column.name) for column in self._equation.columns)])
        sheet.set_column(0, 0, min(50, 4 + longest))
        sheet.set_column(1, 3, 22)
        if self._equation.horizon or any(each.is_date for each in self._equation.columns):
            sheet.set_column(2, 2, 62)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        title = self._book.add_format({"bold": True, "font_size": 14})
        sheet.write_string(0, 0, wording.title(self._model), title)
        sheet.write_row(
            _FIRST_INPUT_ROW - 1, 0, ["Input", "Type here", "In training", "Check"], self._bold
        )
        columns = dict(enumerate(self._equation.columns, _FIRST_INPUT_ROW))
        inputs = {column.name: f"Formula!$B${row + 1}" for row, column in columns.items()}
        found = all_steps(self._equation, self._intervals)
        cells = {step.cell.column: f"Workings!$B${row}" for row, step in enumerate(found, 2)}
        worked = {step.expression: cells[step.cell.column] for step in found}
        examples = {
            c.name: self._input(sheet, workings, row, c, worked.get(Numeric(c.name)))
            for row, c in columns.items()
        }
        excel = Excel(self._equation, inputs, cells, self._labels, self._constants)
        workings.set_column(0, 1, 16)
        workings.write_row(0, 0, ["Step", "Value"], self._bold)
        values = [float(each[0]) for each in self._step_values(found, examples, 1)]
        for row, (step, value) in enumerate(zip(found, values, strict=True), 1):
            workings.write_string(row, 0, step.cell.column)
            stored = value if math.isfinite(value) else "#NUM!"
            workings.write_formula(row, 1, excel.formula(step), None, stored)

        example = dict(zip(cells, values, strict=True))
        row = self._results(sheet, _FIRST_INPUT_ROW + len(columns) + 1, cells, example)
        fixed = self._book.add_format({"font_name": "Consolas"})
        lines = [(line, fixed) for line in to_text(self._equation).split("\n")]
        lines += [(line, self._bold) for line in expectations(self._equation)]
        if self._ladder is not None:
            assessment = self._ladder.chosen.assessment
            assessed = f"\n{assessment}"
            if assessment.dispersion is not None:
                assessed += f"\nDispersion {roughly(assessment.dispersion)}; chance alone gives 1."
            if not assessment.transfer and (advice := refit_advice(self._ladder.chosen.estimates)):
                assessed += f"\n{advice}"
            lines += [(line, self._faint) for line in assessed.split("\n")]
        for place, (line, style) in enumerate(lines, row + 2):
            sheet.write_string(place, 0, line, style)
        if self._estimates is not None and not self._book.get_worksheet_by_name("Constants"):
            write_constants(
                self._book, sheet, row + len(lines) + 3, self._equation, self._estimates
            )

    def _input(
        self, sheet: Any, workings: Any, row: int, column: Column, number: str | None
    ) -> np.ndarray:
        """Write an input's row, and return its example value. `number` is where it is converted."""
        cell = f"B{row + 1}"
        entry = self._book.add_format(
            {"bg_color": "#fff8dc", "border": 1, "border_color": "#c9c2a5", "align": "right"}
            | self._format(column)
        )
        if isinstance(column, NumericColumn):
            example = np.array([as_typed(self._equation, column, column.fill)])
            known = known_range(self._equation, column)
            value = cell if column.written.kind == "plain" or number is None else number
            low, high = (repr(end).upper() for end in accepted_range(self._equation, column))
            fine = f"IF(ISNUMBER({value}),AND({value}>={low},{value}<={high}),FALSE)"
        else:
            assert isinstance(column, CategoryColumn)
            example, known = np.array(column.labels[:1], object), "choose from the list"
            fine = self._choices(sheet, workings, row, column)
        put(sheet, row, 0, column.name)
        put(sheet, row, 1, _shown(column, example.tolist()[0]), entry)
        put(sheet, row, 2, f" {known}", self._faint)
        doubts = [] if column.had_blanks else ["never blank"]
        is_unknown = isinstance(column, NumericColumn) or not column.had_blanks
        if self._intervals is not None and is_unknown:
            doubts.append("the interval does not allow for a blank")
        blank = f'"{"; ".join(doubts)}"'
        alarm = self._book.add_format({"font_color": "#a8431b"})
        sheet.write_formula(
            row, 3, f'=IF({is_blank(cell, column)},{blank},IF({fine},"","out of range"))', alarm, ""
        )
        return example

    def _choices(self, sheet: Any, workings: Any, row: int, column: CategoryColumn) -> str:
        """List an input's labels, then their codes. Return a test that the input is among them."""
        cell, letter, last = f"B{row + 1}", xl_col_to_name(row), len(column.labels) + 1
        put(workings, 0, row, column.name, self._bold)
        for place, label in enumerate(column.labels, 1):
            put(workings, place, row, label, self._text if _holds_text(column) else None)
            self._labels[Level(column.name, label)] = f"Workings!${letter}${place + 1}"
        choices = f"Workings!${letter}$2:${letter}${last}"
        sheet.data_validation(
            cell, {"validate": "list", "source": f"={choices}", "error_type": "warning"}
        )
        listed = f"SUMPRODUCT(--{same_label(cell, choices, column)})>0"
        if not column.codes:
            return listed
        workings.write_column(last + 1, row, ["as numbers", *column.codes.values()], self._faint)
        codes = f"Workings!${letter}${last + 3}:${letter}${last + 2 + len(column.codes)}"
        return f"OR({listed},ISNUMBER(MATCH({code_in(cell)},{codes},0)))"

    def _results(
        self, sheet: Any, row: int, cells: Mapping[str, str], example: Mapping[str, float]
    ) -> int:
        """Write from `row` on, and return the last row. Both mappings are by the names of steps."""
        doubts = [f"SUMPRODUCT(LEN(D{_FIRST_INPUT_ROW + 1}:D{row}))>0"]
        if free := cells.get("free prediction"):
            doubts.append(f"IFERROR(ABS({cells['prediction']}-{free})>1E-5*ABS({free}),FALSE)")
        usual = abs(example["prediction"]) or 1.0
        places = max(0, 3 - math.floor(math.log10(usual)))  # four digits, or all the whole ones
        digits = {"num_format": f"{0:.{places}f}" if 1e-4 < usual < 1e10 else "0.000E+00"}
        plain, bold = (self._book.add_format(digits | {"bold": bold}) for bold in (False, True))
        if len(self._model.classes) > 2:
            row = self._chances(sheet, row, cells, example)
        else:
            sheet.write_string(row, 0, "Prediction", self._bold)
            if wording.is_yes_or_no(self._model):
                put(sheet, row, 2, f" the {wording.predicted(self._model)}", self._faint)
            sheet.write_formula(row, 1, f"={cells['prediction']}", bold, example["prediction"])
        if (intervals := self._intervals) is not None:
            for name, outer in (("low", "MIN"), ("high", "MAX")):
                end = cells[name]
                if free and intervals.spans_limits:
                    end = f"{outer}({end},IFERROR({cells[f'free {name}']},{end}))"
                sheet.write_string(
                    row := row + 1, 0, f"{intervals.usual_level:.0%} interval, {name}"
                )
                style = None if intervals.counts else plain
                sheet.write_formula(row, 1, f"={end}", style, example[name])
        sheet.write_string(row := row + 1, 0, "Out of range?")
        right = self._book.add_format({"align": "right"})
        verdict = f'=IF(OR({",".join(doubts)}),"yes: trust it less","no")'
        sheet.write_formula(row, 1, verdict, right, "no")
        return row

    def _chances(
        self, sheet: Any, row: int, cells: Mapping[str, str], example: Mapping[str, float]
    ) -> int:
        """Write the classes' chances and the likeliest from `row` on; return the last row."""
        names, first = list(self._equation.outputs), row + 2
        digits = self._book.add_format({"num_format": "0.0000"})
        sheet.write_row(row, 0, ["Class", "Chance"], self._bold)
        for label, name in zip(self._model.classes, names, strict=True):
            sheet.write_string(row := row + 1, 0, text_of(label))
            sheet.write_formula(row, 1, f"={cells[name]}", digits, example[name])
        labels, chances = (f"{letter}{first}:{letter}{row + 1}" for letter in "AB")
        likeliest = self._model.classes[np.argmax([example[name] for name in names])]
        formula = f"=INDEX({labels},MATCH(MAX({chances}),{chances},0))"
        style = self._book.add_format({"bold": True, "align": "right"})
        sheet.write_string(row + 1, 0, "Likeliest class", self._bold)
        sheet.write_formula(row + 1, 1, formula, style, text_of(likeliest))
        return row + 1

    def training_rows(self, rows: Rows) -> None:
        sheet = self._book.get_worksheet_by_name("Rows")
        names = [c.name for c in self._equation.columns]
        found = steps(self._equation)
        live, helpers = len(names) + 1, [step.cell.column for step in found[:-1]]
        headers = [*names, rows.target_name, "live formula", "Python's prediction", *helpers]
        for place, header in enumerate(headers):
            put(sheet, 0, place, header, self._bold if place <= live + 1 else self._faint)
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, live + 1, 18)
        if rows.censored is not None:
            place = len(headers)
            put(sheet, 0, place, "the true value is", self._bold)
            for row in np.flatnonzero(rows.censored).tolist():
                put(sheet, row + 1, place, "above" if rows.censored[row] > 0 else "below")
        columns = self._equation.columns
        styles = {p: self._book.add_format(self._format(c)) for p, c in enumerate(columns)}
        shown = [[_shown(c, cell) for cell in rows.cells[c.name]] for c in columns]
        places = [*range(live + 2, live + 2 + len(helpers)), live]
        values = self._step_values(found, rows.cells, len(rows))
        predictions = self._equation.predict(rows.cells, len(rows))
        targets = list(rows.target)
        if len(classes := self._model.classes) > 2:
            targets, predictions = [classes[int(x)] for x in targets], predictions.max(axis=1)
        for row in range(1, len(rows) + 1):
            for place, column in enumerate([*shown, targets]):
                put(sheet, row, place, column[row - 1], styles.get(place))
            cell = partial(xl_rowcol_to_cell, row)
            inputs = {name: cell(place) for place, name in enumerate(names)}
            excel = Excel(
                self._equation,
                inputs,
                dict(zip(helpers, map(cell, places), strict=False)),
                self._labels,
                self._constants,
            )
            for step, place, value in zip(found, places, values, strict=True):
                style = None if place == live else self._faint
                sheet.write_formula(row, place, excel.formula(step), style, value[row - 1])
            sheet.write_number(row, live + 1, predictions[row - 1])
