"""A table of predictions, in the format that its file's name promises."""

import csv
import io
import math
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

import pandas as pd

from steadfit._columns.numerals import Cell, text_of
from steadfit._errors import SteadfitError
from steadfit._report.sheet_cells import put
from steadfit._service.predicting import StreamedTable, inert
from steadfit._tables.rows import blocks, scratch_file

# Other programs would refuse text under these names. Any other name may hold text.
_NOT_TEXT = re.compile(
    r"\.(xl[st][xmb]?|f?ods|numbers|parquet|pq|feather|arrow|orc|avro|h5|hdf5?|pkl|pickle|np[yz]"
    r"|mat|dta|sav|sas7bdat|rds|rdata|db|sqlite3?|duckdb|docx?|pdf|zip|gz|bz2|xz|zst|7z|tar)",
    re.IGNORECASE,
)
# These are text, but not the text of a table.
_MARKUP = {".json", ".jsonl", ".ndjson", ".xml", ".html", ".htm", ".yaml", ".yml"}
# What a sheet holds: rows, columns, and characters in a cell.
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
# A whole number of more digits is a code, whose end Excel would turn to zeros.
_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def promises_binary(path: Path) -> bool:
    return bool(_NOT_TEXT.fullmatch(path.suffix))


def table_writer(path: Path | None) -> Callable[[StreamedTable], bytes | IO[bytes]]:
    """The writer gives the whole content or fails, so that no part of a table is ever sent."""
    suffix = "" if path is None else path.suffix.lower()
    if suffix == ".xlsx":
        return _as_workbook
    if path is not None and (promises_binary(path) or suffix in _MARKUP):
        raise SteadfitError(f"--out cannot write {suffix} files. Use .csv, .tsv or .xlsx.")
    return partial(_as_text, delimiter="\t" if suffix == ".tsv" else ",", is_file=path is not None)


def csv_file(frame: pd.DataFrame) -> str:
    """A table of ours as a CSV file, in which no label can start a spreadsheet's formula."""
    cells = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    rows = [[inert(cell) if isinstance(cell, str) else cell for cell in row] for row in cells]
    with _as_text((list(map(inert, frame.columns)), rows), ",", is_file=True) as file:
        return file.read().decode()


def _as_text(table: StreamedTable, delimiter: str, *, is_file: bool) -> IO[bytes]:
    """Excel takes a CSV file for UTF-8 only after a byte order mark, which ASCII does without."""
    (headers, rows), is_ascii = table, True
    with ExitStack() as on_failure:
        file = on_failure.enter_context(scratch_file())
        file.write(BOM_UTF8)
        for block in blocks(chain[Sequence[Cell]]([headers], rows)):
            text = io.StringIO()
            texts = ([x if isinstance(x, str) else text_of(x) for x in row] for row in block)
            csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(texts)
            file.write(content := text.getvalue().encode())
            is_ascii &= content.isascii()
        on_failure.pop_all()
    file.seek(0 if is_file and not is_ascii else len(BOM_UTF8))
    return file


def _as_workbook(table: StreamedTable) -> bytes:
    from xlsxwriter import Workbook

    headers, body = table[0], iter(table[1])
    rows: list[Sequence[Cell]] = [headers, *islice(body, _MOST_ROWS)]
    longest = max(len(text_of(cell)) for row in rows for cell in row)
    for what, count, most in (
        ("rows", len(rows) + sum(1 for _ in body), _MOST_ROWS),
        ("columns", len(headers), _MOST_COLUMNS),
        ("characters in a cell", longest, _LONGEST_TEXT),
    ):
        if count > most:
            raise SteadfitError(f"A workbook holds {most:,} {what}, not {count:,}. Use .csv.")
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Predictions")
        sheet.freeze_panes(1, 0)
        for column, (header, *cells) in enumerate(zip(*rows, strict=True)):
            for row, cell in enumerate([header, *_with_numbers(cells)]):
                if isinstance(cell, float) and math.isfinite(cell):
                    sheet.write_number(row, column, cell)
                elif text := text_of(cell):
                    put(sheet, row, column, text)
    return file.getvalue()


def _with_numbers(cells: Sequence[Cell]) -> Sequence[Cell]:
    """A column of text becomes numbers only if each would show as typed, and mean one thing."""
    texts = [cell for cell in cells if isinstance(cell, str) and cell]
    is_plain = all(_PLAIN_NUMBER.fullmatch(text) and _shows_as_typed(text) for text in texts)
    dotted = [text for text in texts if "." in text]
    if not is_plain or (dotted and all(map(_MAYBE_THOUSANDS.fullmatch, dotted))):
        return cells
    return [float(cell) if isinstance(cell, str) and cell else cell for cell in cells]


def _shows_as_typed(text: str) -> bool:
    return text_of(float(text)) == text.removesuffix(".0")
