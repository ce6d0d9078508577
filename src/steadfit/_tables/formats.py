"""Opens a file with the reader that its name asks for."""

import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import pandas as pd

from steadfit._columns.numerals import Cell
from steadfit._errors import SteadfitError, counted, listed, unknown
from steadfit._files import PathLike
from steadfit._notes import Mention, Note
from steadfit._tables.delimited import read_text
from steadfit._tables.grid import Grid, as_cell, check_bytes, check_size, is_filled
from steadfit._tables.ods import Ods
from steadfit._tables.rows import SheetRows, scratch_file
from steadfit._tables.xlsx import Workbook, Xlsx

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PART = 1 << 20  # bytes of a file at a time
_PARQUET_ROWS = 10_000  # at a time


def read_grid(path: PathLike, sheet: str | int | None, encoding: str | None) -> Grid:
    name = str(path).lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    with _unpacked(path) as file:
        if suffix in _WORKBOOKS:
            return _from_workbook(file.read(), sheet)
        if sheet is not None:
            raise SteadfitError("it is not a workbook, so it has no sheets to choose from.")
        return _from_parquet(file) if suffix == ".parquet" else read_text(file, encoding)


def sheet_names(path: Path) -> list[str]:
    """None for a file that is no workbook, or a damaged one; reading it will say why."""
    with suppress(SteadfitError, *_damage()):
        if path.suffix.lower() in _WORKBOOKS:
            with _unpacked(path) as file:
                return list(_opened(file.read()).sheets)
    return []


@contextmanager
def _unpacked(path: PathLike) -> Iterator[IO[bytes]]:
    """The content as a file that can be read more than once, which a pipe cannot."""
    with ExitStack() as stack:
        source: Any = sys.stdin.buffer if str(path) == "-" else None
        if source is None:
            check_bytes(Path(path).stat().st_size)
            source = stack.enter_context(Path(path).open("rb"))
            if str(path).lower().endswith(".gz"):
                source = gzip.open(source)  # noqa: SIM115 (it owns no file)
            elif Path(path).is_file():
                yield source
                return
        file = stack.enter_context(scratch_file())
        try:
            while file.write(source.read(_PART)):
                check_bytes(file.tell())
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise SteadfitError(f"it cannot be unpacked as gzip: {error}.") from error
        file.seek(0)
        yield file


def _damage() -> tuple[type[Exception], ...]:
    """What reading a damaged workbook raises."""
    from python_calamine import CalamineError

    return CalamineError, LookupError, ValueError, ParseError, zipfile.BadZipFile, zlib.error


def _opened(content: bytes) -> Workbook | Ods:
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return Workbook(content)
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_bytes(sum(part.file_size for part in archive.infolist()))
    if "content.xml" in archive.namelist():
        return Ods(archive)
    return Xlsx(content) if "xl/workbook.xml" in archive.namelist() else Workbook(content)


def _from_workbook(content: bytes, wanted: str | int | None) -> Grid:
    try:
        book = _opened(content)
        names = list(book.sheets)
        if wanted is not None:
            return book.grid(_sheet_name(wanted, names))
        for name in filter(book.sheets.get, names):
            grid = book.grid(name)
            # Anything smaller is a cover sheet.
            if len(grid.rows) > 2 and any(is_filled(row[1:]) for row in grid.rows.values()):
                break
        else:
            name, grid = names[0], book.grid(names[0])
    except SteadfitError:
        raise
    except _damage() as error:
        raise SteadfitError(f"it cannot be read as a workbook: {error}.") from error
    if len(names) > 1:
        text = f"Read sheet {name!r}, of {listed(map(repr, names))}."
        remedy = ("Choose another with ", Mention("sheet"), ".")
        grid.notes.append(Note(text, kind="sheet", remedy=remedy))
    return grid


def _sheet_name(wanted: str | int, names: list[str]) -> str:
    for name in names:
        if isinstance(wanted, str) and name.strip().casefold() == wanted.strip().casefold():
            return name
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise unknown("sheet", wanted, names, f"its {counted(len(names), 'sheet')}")


def _from_parquet(content: IO[bytes]) -> Grid:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise SteadfitError(
            "reading Parquet needs pyarrow, which the parquet extra installs."
        ) from error
    try:
        file = pyarrow.parquet.ParquetFile(content)
        check_size(file.metadata.num_rows, len(file.schema_arrow))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups))
        frame = pd.read_parquet(content, dtype_backend="numpy_nullable")
    except SteadfitError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise SteadfitError(f"it cannot be read as Parquet: {error}.") from error
    if named := [name for name in frame.index.names if name not in {None, *frame.columns}]:
        frame = frame.reset_index(named)
    # Only pandas' own record says that a column of numbers was a category.
    record = (file.schema_arrow.pandas_metadata or {}).get("columns", ())
    categories = {each["name"] for each in record if each["pandas_type"] == "categorical"}
    categories |= set(map(str, frame.select_dtypes("category")))
    rows = ((number, row) for number, row in enumerate(_cells(frame), 1) if is_filled(row))
    return Grid(SheetRows(rows), categories=categories)


def _cells(frame: pd.DataFrame) -> Iterator[list[Cell]]:
    yield list(map(str, frame.columns))
    for start in range(0, len(frame), _PARQUET_ROWS):
        part = frame.iloc[start : start + _PARQUET_ROWS]
        for row in part.astype(object).where(part.notna(), "").itertuples(index=False, name=None):
            yield list(map(as_cell, row))
