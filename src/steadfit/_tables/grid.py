"""A file's cells, row by row, before anything is made of them."""

import csv
import datetime
import gzip
import io
import re
import sys
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from steadfit._columns.numerals import Cell as Cell
from steadfit._errors import SteadfitError, counted, listed, unknown
from steadfit._files import PathLike
from steadfit._tables.dialect import find_dialect
from steadfit._tables.sparse_xlsx import Packed, letters, packed

MOST_BYTES, MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 500_000_000, 2_000_000, 20_000, 50_000_000

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
# Left to choose among all encodings, chardet reads a French header as Chinese.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


class Merge(NamedTuple):
    """Cells that a workbook shows as one: rows by their numbers, and columns from 0."""

    top: int
    left: int
    bottom: int
    right: int

    def __str__(self) -> str:
        return f"{letters(self.left)}{self.top}:{letters(self.right)}{self.bottom}"


@dataclass
class Grid:
    """`rows[0]` is the row that a spreadsheet numbers 1. Rows may differ in length."""

    rows: list[list[Cell]]
    delimiter: str | None = None  # None for a workbook
    has_names: bool = False  # whether the format says that the first row is the header
    notes: list[str] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)


def filled_places(row: list[Cell]) -> list[int]:
    return [place for place, cell in enumerate(row) if not isinstance(cell, str) or cell.strip()]


def is_filled(row: list[Cell]) -> bool:
    for cell in row:  # noqa: SIM110 (a generator costs more than the usual single step)
        if not isinstance(cell, str) or cell.strip():
            return True
    return False


def read_grid(path: PathLike, sheet: str | int | None, encoding: str | None) -> Grid:
    name = str(path).lower()
    suffix, content = Path(name.removesuffix(".gz")).suffix, _content(path)
    if suffix in _WORKBOOKS:
        return _from_workbook(content, sheet)
    if sheet is not None:
        raise SteadfitError("it is not a workbook, so it has no sheets to choose from.")
    return _from_parquet(content) if suffix == ".parquet" else _from_text(content, encoding)


def sheet_names(path: Path) -> list[str]:
    """None for a file that is no workbook, or a damaged one; reading it will say why."""
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(CalamineError):
        return (
            CalamineWorkbook.from_path(path).sheet_names
            if path.suffix.lower() in _WORKBOOKS
            else []
        )
    return []


def _content(path: PathLike) -> bytes:
    too_large = SteadfitError(f"it is larger than the limit of {MOST_BYTES // 10**6} MB.")
    if str(path) == "-":
        content = sys.stdin.buffer.read(MOST_BYTES + 1)
    elif Path(path).stat().st_size > MOST_BYTES:
        raise too_large
    elif str(path).lower().endswith(".gz"):
        try:
            with gzip.open(path) as file:
                content = file.read(MOST_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise SteadfitError(f"it cannot be unpacked as gzip: {error}.") from error
    else:
        content = Path(path).read_bytes()
    if len(content) > MOST_BYTES:
        raise too_large
    return content


def _check_size(rows: int, columns: int) -> None:
    for count, most, what in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if count > most:
            raise SteadfitError(f"it has more than the limit of {most:,} {what}.")


def _from_text(content: bytes, encoding: str | None) -> Grid:
    import chardet

    detect = partial(chardet.detect, include_encodings=_ENCODINGS, max_bytes=MOST_BYTES)
    if (used := encoding or detect(content)["encoding"]) is None:
        raise SteadfitError(
            "it is not text. A workbook's name must end in .xlsx, .xls or .ods; text may need "
            "--encoding."
        )
    try:
        text = content.decode(used).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise SteadfitError(f"it cannot be read as {used} ({error}). Set --encoding.") from error
    if "\0" in text:
        raise SteadfitError("it has a NUL character, so it is damaged or is not text.")
    # StringIO would take four bytes for each character.
    encoded = io.BytesIO(text.encode(errors="surrogatepass"))
    grid, lines = Grid([]), io.TextIOWrapper(encoded, "utf-8", "surrogatepass", newline="")
    if encoding is None and used == "Windows-1252":
        grid.notes.append(f"Read the text as {used}; --encoding overrides that.")

    if declared := re.match(r'"?sep=([^"\r\n])"?[,;]*(?:\r\n?|\n)', text, re.IGNORECASE):
        grid.delimiter, quote = declared[1], ""
        lines.readline()  # a spreadsheet does not show this line, so it has no number
    else:
        grid.delimiter, quote = find_dialect(text)

    source = map(str.strip, lines) if grid.delimiter == " " else lines
    reader = csv.reader(
        source,
        delimiter=grid.delimiter,
        quotechar=quote if quote == "'" else '"',
        skipinitialspace=grid.delimiter == " ",
        strict=True,
    )
    width, most_rows = 0, MOST_ROWS
    try:
        for count, row in enumerate(reader, 1):
            grid.rows.append(row)  # type: ignore[arg-type]
            if len(row) > width or count > most_rows:
                _check_size(count, width := max(width, len(row)))
                most_rows = min(MOST_ROWS, MOST_CELLS // width)
    except csv.Error as error:
        raise SteadfitError(
            f"row {len(grid.rows) + 1} has a stray quotation mark or a huge cell ({error})."
        ) from error
    return grid


def _as_cell(value: Any) -> Cell:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return float(value) if abs(value) < 2**53 or isinstance(value, float) else str(value)
    if isinstance(value, datetime.timedelta):
        return _as_clock(value)
    return "" if value is None else str(value)


def _as_clock(duration: datetime.timedelta) -> str:
    # Parquet's durations arrive as pandas' subclass, which also counts nanoseconds.
    size = abs(duration)
    minutes, seconds = divmod(size.days * 86_400 + size.seconds, 60)
    fraction = f".{size.microseconds:06}{getattr(size, 'nanoseconds', 0):03}".rstrip("0")
    sign = "-" * (duration != size)
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}{fraction.rstrip('.')}"


def _from_workbook(content: bytes, wanted: str | int | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        source = packed(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.content))
        names = book.sheet_names
        if wanted is None:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            name = next(
                (n for n in shown if _may_hold_a_table(book.get_sheet_by_name(n))), names[0]
            )
        else:
            name = _sheet_name(wanted, names)
        sheet = book.get_sheet_by_name(name)
        _check_size(sheet.height, sheet.width)
        grid = Grid(_sheet_rows(sheet, source))
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
            grid.merges.append(Merge(top + 1, left, bottom + 1, right))
        if _has_ods_merges(content):
            grid.notes.append(
                "The file has merged cells, which count as blank past their first row and column. "
                "Save it as xlsx to have their values repeated in each row."
            )
    except (CalamineError, IndexError, zipfile.BadZipFile, zlib.error) as error:
        raise SteadfitError(f"it cannot be read as a workbook: {error}.") from error
    if wanted is None and len(names) > 1:
        grid.notes.append(
            f"Read sheet {name!r}, of {listed(map(repr, names))}; --sheet chooses another."
        )
    return grid


def _sheet_rows(sheet: Any, source: Packed) -> list[list[Cell]]:
    """Each ends at its last filled cell, so that a stray one does not widen them all."""
    top, left = sheet.start or (0, 0)
    places = source.columns[left : left + sheet.width]
    empty: list[Cell] = []
    rows: list[list[Cell]] = []
    for number, values in enumerate(sheet.to_python(), top):
        if values.count("") == len(values):
            continue
        cells = {p: _as_cell(v) for p, v in zip(places, values, strict=True) if v != ""}
        rows += [empty] * (source.rows[number] - len(rows))
        rows.append([cells.get(place, "") for place in range(max(cells) + 1)])
    return rows


def _has_ods_merges(content: bytes) -> bool:
    """Calamine does not report them."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return False
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        return "content.xml" in book.namelist() and bool(
            re.search(rb'rows-spanned="(?!1")', book.read("content.xml"))
        )


def _may_hold_a_table(sheet: Any) -> bool:
    """Unlike a cover sheet."""
    return bool(sheet.height > 2 and sheet.width > 1)


def _sheet_name(wanted: str | int, names: list[str]) -> str:
    for name in names:
        if isinstance(wanted, str) and name.strip().casefold() == wanted.strip().casefold():
            return name
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise unknown("sheet", wanted, names, f"its {counted(len(names), 'sheet')}")


def _from_parquet(content: bytes) -> Grid:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise SteadfitError(
            "reading Parquet needs pyarrow, which the parquet extra installs."
        ) from error
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        _check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    except (pyarrow.ArrowException, OSError) as error:
        raise SteadfitError(f"it cannot be read as Parquet: {error}.") from error
    names = [name for name in table.column_names if not name.startswith("__index_level_")]
    columns = [[name, *map(_as_cell, table[name].to_pylist())] for name in names]
    return Grid([list(row) for row in zip(*columns, strict=True)], has_names=True)
