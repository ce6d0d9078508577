"""Telling the files that steadfit wrote, in this release or an earlier one, from the user's."""

import re
import zipfile
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

# XlsxWriter signs a workbook as this build of Excel 2007. Any program that saves it signs anew.
_XLSXWRITER = b'lastEdited="4" lowestEdited="4" rupBuild="4505"'
# More than a header needs, and a bound on what is read of a file that may be anything.
_MOST_BYTES = 65_536


def _start(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(_MOST_BYTES).decode("utf-8-sig", errors="replace")


def is_model(path: Path) -> bool:
    return bool(re.match(r'\s*\{\s*"format":\s*"steadfit model"', _start(path)))


def is_report(path: Path) -> bool:
    if not re.match(r"<!doctype html>.*<title>A formula for ", _start(path), re.DOTALL):
        return False
    return bool(re.search(rb"<p>The formula was \w+ by steadfit \d", path.read_bytes()))


def has_header(pattern: str, path: Path) -> bool:
    """Whether the first line of a CSV file matches the pattern."""
    return bool(re.fullmatch(pattern, _start(path).partition("\n")[0].rstrip("\r")))


def is_workbook(path: Path) -> bool:
    """A workbook of a formula or of predictions, unless the user has saved it since."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("xl/workbook.xml") as part:
            if _XLSXWRITER not in part.read(_MOST_BYTES):
                return False
        with CalamineWorkbook.from_path(path) as book:
            if book.sheet_names != ["Predictions"]:
                return book.sheet_names[:2] == ["Formula", "Workings"]
            (headers,) = book.get_sheet_by_index(0).to_python(nrows=1) or [[]]
    except (zipfile.BadZipFile, KeyError, CalamineError):
        return False
    return bool(re.search(r",prediction[ \d]*,low[ \d]*,high", ",".join(map(str, ["", *headers]))))
