"""A file's cells, row by row, before anything is made of them."""

import csv
import datetime
import gzip
import io
import re
import sys
import zlib
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from steadfit._errors import SteadfitError, counted, listed, unknown
from steadfit._files import PathLike

# A workbook's numbers stay numbers. All else is text.
Cell: TypeAlias = str | float

MOST_BYTES, MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 500_000_000, 2_000_000, 20_000, 50_000_000

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
# Left to choose among all encodings, chardet reads a French header as Chinese.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_DELIMITERS = [",", ";", "\t", "|", " "]
# The dialect is found from so many lines, and so many characters at most.
_SAMPLE_LINES, _SAMPLE_LENGTH = 200, 100_000


@dataclass
class Grid:
    """`rows[0]` is the row that a spreadsheet numbers 1."""

    rows: list[list[Cell]]
    delimiter: str | None = None  # None for a workbook
    has_names: bool = False  # whether the format says that the first row is the header
    notes: list[str] = field(default_factory=list)


def filled_places(row: list[Cell]) -> list[int]:
    return [place for place, cell in enumerate(row) if not isinstance(cell, str) or cell.strip()]


def read_grid(path: PathLike, sheet: str | int | None, encoding: str | None) -> Grid:
    name = str(path).lower()
    suffix, content = Path(name.removesuffix(".gz")).suffix, _content(path)
    if suffix in _WORKBOOKS:
        return _from_workbook(content, sheet)
    if sheet is not None:
        raise SteadfitError("it is not a workbook, so it has no sheets to choose from.")
    return _from_parquet(content) if suffix == ".parquet" else _from_text(content, encoding)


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
    import clevercsv

    detect = partial(chardet.detect, include_encodings=_ENCODINGS, max_bytes=MOST_BYTES)
    if (used := encoding or detect(content)["encoding"]) is None:
        raise SteadfitError("it is not text. A workbook's name must end in .xlsx, .xls or .ods.")
    try:
        text = content.decode(used).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise SteadfitError(f"it cannot be read as {used} ({error}). Set --encoding.") from error
    if "\0" in text:
        raise SteadfitError("it has a NUL character, so it is damaged or is not text.")
    grid, lines = Grid([]), io.StringIO(text, newline="")
    if encoding is None and used == "Windows-1252":
        grid.notes.append(f"Read the text as {used}; --encoding overrides that.")

    if declared := re.match(r'"?sep=([^"\r\n])"?[,;]*(?:\r\n?|\n)', text, re.IGNORECASE):
        grid.delimiter, quote = declared[1], ""
        lines.readline()  # a spreadsheet does not show this line, so it has no number
    else:
        sample = "\n".join(text[:_SAMPLE_LENGTH].splitlines()[:_SAMPLE_LINES])
        dialect = clevercsv.Detector().detect(sample, _DELIMITERS)
        if dialect is None:
            raise SteadfitError("its separator is unclear. Name it in a first line such as sep=;")
        grid.delimiter, quote = dialect.delimiter or "\0", dialect.quotechar

    source = map(str.strip, lines) if grid.delimiter == " " else lines
    reader = csv.reader(
        source,
        delimiter=grid.delimiter,
        quotechar=quote if quote == "'" else '"',
        skipinitialspace=grid.delimiter == " ",
        strict=True,
    )
    width = 0
    try:
        for row in reader:
            grid.rows.append(row)  # type: ignore[arg-type]
            _check_size(len(grid.rows), width := max(width, len(row)))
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
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return "" if value is None else str(value)


def _from_workbook(content: bytes, wanted: str | int | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = book.sheet_names
        if wanted is None:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            name = next(
                (n for n in shown if _may_hold_a_table(book.get_sheet_by_name(n))), names[0]
            )
        else:
            name = _sheet_name(wanted, names)
        sheet = book.get_sheet_by_name(name)
        _check_size(sheet.total_height + 1, sheet.total_width + 1)
        grid = Grid([list(map(_as_cell, row)) for row in sheet.to_python(skip_empty_area=False)])
    except (CalamineError, IndexError) as error:
        raise SteadfitError(f"it cannot be read as a workbook: {error}.") from error
    if wanted is None and len(names) > 1:
        grid.notes.append(
            f"Read sheet {name!r}, of {listed(map(repr, names))}; --sheet chooses another."
        )
    return grid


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
