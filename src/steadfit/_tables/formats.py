"""Opens a file with the reader that its name asks for."""

import gzip
import io
import sys
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pandas as pd

from steadfit._errors import SteadfitError, counted, listed, unknown
from steadfit._files import PathLike
from steadfit._notes import Mention, Note
from steadfit._tables import grid as limits
from steadfit._tables.delimited import read_text
from steadfit._tables.grid import Grid, as_cell, check_bytes, check_size, is_filled
from steadfit._tables.ods import Ods
from steadfit._tables.xlsx import Workbook, Xlsx

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def read_grid(path: PathLike, sheet: str | int | None, encoding: str | None) -> Grid:
    name = str(path).lower()
    suffix, content = Path(name.removesuffix(".gz")).suffix, _content(path)
    if suffix in _WORKBOOKS:
        return _from_workbook(content, sheet)
    if sheet is not None:
        raise SteadfitError("it is not a workbook, so it has no sheets to choose from.")
    return _from_parquet(content) if suffix == ".parquet" else read_text(content, encoding)


def sheet_names(path: Path) -> list[str]:
    """None for a file that is no workbook, or a damaged one; reading it will say why."""
    with suppress(SteadfitError, *_damage()):
        if path.suffix.lower() in _WORKBOOKS:
            return list(_opened(_content(path)).sheets)
    return []


def _content(path: PathLike) -> bytes:
    if str(path) == "-":
        content = sys.stdin.buffer.read(limits.MOST_BYTES + 1)
    elif str(path).lower().endswith(".gz"):
        try:
            with gzip.open(path) as file:
                content = file.read(limits.MOST_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise SteadfitError(f"it cannot be unpacked as gzip: {error}.") from error
    else:
        check_bytes(Path(path).stat().st_size)
        content = Path(path).read_bytes()
    check_bytes(len(content))
    return content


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


def _from_parquet(content: bytes) -> Grid:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise SteadfitError(
            "reading Parquet needs pyarrow, which the parquet extra installs."
        ) from error
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        check_size(file.metadata.num_rows, len(file.schema_arrow))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups))
        frame = pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")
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
    cells = frame.astype(object).where(frame.notna(), "").itertuples(index=False, name=None)
    rows = (list(map(as_cell, row)) for row in [map(str, frame.columns), *cells])
    return Grid({n: row for n, row in enumerate(rows, 1) if is_filled(row)}, categories=categories)
