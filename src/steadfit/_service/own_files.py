"""Telling the files that steadfit wrote, in this release or an earlier one, from the user's."""

import re
import zipfile
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from steadfit._report.seal import is_edited

# XlsxWriter signs a workbook as this build of Excel 2007. Any program that saves it signs anew.
_XLSXWRITER = b'lastEdited="4" lowestEdited="4" rupBuild="4505"'
# More than a header needs, and a bound on what is read of a file that may be anything.
_MOST_BYTES = 65_536
_EXPORTS = (
    # Python
    r'"""A formula found by steadfit\.',
    # LaTeX: one environment, and nothing around it
    r"(?s)\\begin\{aligned\}\n[^\n]*&.*\n\\end\{aligned\}\n\Z",
    # SQL: no statement, but an expression whose numbers all have exponents
    r"(/\* .* \*/\n)*(?=[-(\d]|CASE |[A-Z]+\()(.* )?\(*-?[\d.]+e[-+]?\d+[ ,)\n]",
    # text: an equation that stands alone, or has our signs or clauses; or a table of classes
    r"\S.* = .*\n\Z",
    r"(?=\S.* = )(?s:.*)( × | − | counts as | is held |kept within | if .+ is )",
    r"log odds of .*, against .*:\n",
    # a form: one line of names, each followed by an operator or a bracket
    r"""((`[^`]*`|"[^"]*"|[\w.]++(?! \w)|[-+*/^()<=>! ]|, )++)\n\Z""",
)


def _start(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(_MOST_BYTES).decode("utf-8-sig", errors="replace")


def is_model(path: Path) -> bool:
    return bool(re.match(r'\s*\{\s*"format":\s*"steadfit model"', _start(path)))


def is_report(path: Path) -> bool:
    if not re.match(r"<!doctype html>.*<title>A formula for ", _start(path), re.DOTALL):
        return False
    page = path.read_bytes().decode(errors="replace").replace("\r\n", "\n")
    return bool(re.search(r"<p>The formula was \w+ by steadfit \d", page)) and not is_edited(page)


def is_export(path: Path) -> bool:
    """Whether a file looks like a formula that `export` wrote, in any format."""
    text = _start(path).replace("\r\n", "\n")
    return any(re.match(look, text) for look in _EXPORTS) or is_workbook(path)


def is_read_back(path: Path) -> bool:
    """Whether a file is a table of unknowns to which `solve` added its columns."""
    added = r".*[,\t]value[ \d]*[,\t]low[ \d]*[,\t]high[ \d]*[,\t]note[ \d]*"
    return has_header(added, path) or is_workbook(path)


def has_header(pattern: str, path: Path) -> bool:
    """Whether the first line of a CSV file matches the pattern."""
    return bool(re.fullmatch(pattern, _start(path).partition("\n")[0].rstrip("\r")))


def is_workbook(path: Path) -> bool:
    """Whether a file is a workbook that steadfit wrote, and that nobody has saved since."""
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
    added = r",(prediction|value)[ \d]*,low[ \d]*,high"
    return bool(re.search(added, ",".join(map(str, ["", *headers]))))
