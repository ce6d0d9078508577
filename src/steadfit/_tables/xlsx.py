"""Excel's workbooks. Calamine reads the cells; what it does not report is read from the XML."""

import io
import re
import zipfile
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from xml.etree import ElementTree

from steadfit._columns.numerals import Cell
from steadfit._tables.grid import (
    UNCALCULATED,
    Grid,
    Merge,
    as_cell,
    check_size,
    is_filled,
    letters,
    put,
)
from steadfit._tables.rows import SheetRows

_CELL = re.compile(rb'(<(?:\w+:)?c\s[^>]*?(?<=\s)r=")([A-Z]+)(\d+)("[^>]*>)')
_UNADDRESSED_CELL = re.compile(rb'<(?:\w+:)?c(?:>|\s(?![^>]*?\br="))')
_FORMULA = re.compile(
    _CELL.pattern + rb"\s*<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row(?=[^>]*\shidden="(?:1|true)")[^>]*\sr="(\d+)"')
# Formats that show a time and no day: the built-in ones, and those that are spelt out.
_CLOCK_NUMBER = re.compile(rb'(<(?:\w+:)?xf\s[^>]*?numFmtId=")(?:1[89]|2[01]|4[57])"')
_CLOCK_CODE = re.compile(rb'formatCode="(?:\[\$[^\]]*\])?(?i:h+|m+)\\?:[^"dDyY]*"')
# A longer time is a date, shown without its day.
_LONGEST_DURATION = timedelta(days=10_000)
# So many cells cost too little to be worth avoiding.
_SMALL = 1_000_000
_EVERY = range(2**31)


class Workbook:
    """Any that Calamine reads, such as xls and xlsb."""

    def __init__(self, content: bytes) -> None:
        from python_calamine import CalamineWorkbook, SheetVisibleEnum

        self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        # By name: whether it is shown.
        self.sheets = {
            each.name: each.visible == SheetVisibleEnum.Visible
            for each in self._book.sheets_metadata
        }

    def grid(self, name: str, rows: Sequence[int] = _EVERY, places: Sequence[int] = _EVERY) -> Grid:
        """`rows` and `places` say where each of the sheet's rows and columns belongs, from 0."""
        sheet, filled, merges = self._book.get_sheet_by_name(name), {}, []
        check_size(sheet.height, sheet.width)
        top, left = sheet.start or (0, 0)
        for number, values in enumerate(sheet.to_python(), top):
            # A row ends at its last filled cell, so that a stray one does not widen them all.
            cells = {places[p]: as_cell(v) for p, v in enumerate(values, left) if v != ""}
            if is_filled(row := [cells.get(p, "") for p in range(max(cells, default=0) + 1)]):
                filled[rows[number] + 1] = row
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
            merges.append(Merge(top + 1, left, bottom + 1, right))
        return Grid(SheetRows(filled.items()), merges=merges)


class Xlsx(Workbook):
    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._settings = self._archive.read("xl/workbook.xml")

    def grid(self, name: str, rows: Sequence[int] = _EVERY, places: Sequence[int] = _EVERY) -> Grid:
        path = self._path(name)
        sheet = self._archive.read(path)
        packed, rows, places = _without_gaps(sheet)
        grid = Workbook(self._with_sheet(path, packed)).grid(name, rows, places)
        grid.hidden = list(map(int, _HIDDEN_ROW.findall(sheet)))
        if re.search(rb'date1904="(?:1|true)"', self._settings):
            grid.day_zero = datetime(1904, 1, 1)
        dated = {n: [_dated(cell, grid.day_zero) for cell in row] for n, row in grid.rows.items()}
        for number, place in self._uncalculated(sheet):
            put(dated.setdefault(number, []), place, UNCALCULATED)
        grid.rows = SheetRows(sorted(dated.items()))
        return grid

    def _path(self, name: str) -> str:
        sheets = ElementTree.fromstring(self._settings).iterfind(".//{*}sheet")
        keys = {
            s.get("name"): s.get(key) for s in sheets for key in s.attrib if key.endswith("}id")
        }
        links = ElementTree.fromstring(self._archive.read("xl/_rels/workbook.xml.rels"))
        target = {link.get("Id"): link.attrib["Target"] for link in links}[keys[name]]
        return str(PurePosixPath("/xl", target)).lstrip("/")

    def _with_sheet(self, path: str, sheet: bytes) -> bytes:
        """The workbook with this sheet alone, and with every time formatted as a duration.

        Calamine would give 30 hours, shown as h:mm, as a date in January 1900.
        """
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as book:
            book.writestr(path, sheet)
            for name in set(self._archive.namelist()) - {path}:
                if not name.startswith(("xl/worksheets/", "xl/media/")):
                    part = self._archive.read(name)
                    if name == "xl/styles.xml":
                        part = _CLOCK_NUMBER.sub(rb'\g<1>46"', part)
                        part = _CLOCK_CODE.sub(b'formatCode="[h]:mm"', part)
                    book.writestr(name, part)
        return file.getvalue()

    def _uncalculated(self, sheet: bytes) -> list[tuple[int, int]]:
        """Rows and places. A program writes a formula with no value, or with 0 for every one."""
        formulas = _FORMULA.findall(sheet) if re.search(rb"[<:]f[ >]", sheet) else []
        is_stale = b"fullCalcOnLoad" in self._settings and all(f[-1] == b"0" for f in formulas)
        return [
            (int(row), _place(column))
            for start, column, row, end, value in formulas
            if is_stale or not (value or b't="str"' in start + end)
        ]


def _dated(cell: Cell, day_zero: datetime) -> Cell:
    return day_zero + cell if isinstance(cell, timedelta) and cell > _LONGEST_DURATION else cell


def _place(name: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(name[::-1])) - 1


def _without_gaps(sheet: bytes) -> tuple[bytes, Sequence[int], Sequence[int]]:
    """The sheet without its unused rows and columns, and where those that are left were.

    Calamine holds every cell between a sheet's corners, so one stray cell can cost gigabytes.
    """
    used_rows, used_columns = set[bytes](), set[bytes]()
    for cell in _CELL.finditer(sheet):
        if not cell[4].endswith(b"/>"):  # such a cell has only a format
            used_columns.add(cell[2])
            used_rows.add(cell[3])
    check_size(len(used_rows), len(used_columns))
    rows, columns = sorted(used_rows, key=int), sorted(used_columns, key=_place)
    area = int(rows[-1]) * (_place(columns[-1]) + 1) if rows else 0
    # Cells without an address follow one another, and cannot move.
    if area <= max(_SMALL, 2 * len(rows) * len(columns)) or _UNADDRESSED_CELL.search(sheet):
        return sheet, _EVERY, _EVERY
    new_row = {row: b"%d" % number for number, row in enumerate(rows, 1)}
    new_column = {column: letters(place).encode() for place, column in enumerate(columns)}

    def moved(cell: re.Match[bytes]) -> bytes:
        is_empty = cell[4].endswith(b"/>")
        return b"" if is_empty else cell[1] + new_column[cell[2]] + new_row[cell[3]] + cell[4]

    return _CELL.sub(moved, sheet), [int(row) - 1 for row in rows], list(map(_place, columns))
