"""OpenDocument workbooks.

Calamine expands every repeated cell as it opens one, so a tiny file can end the process. Nor does
it report merged cells, hidden rows or times of a day and more.
"""

import zipfile
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from xml.etree.ElementTree import Element, iterparse

from pydantic import TypeAdapter

from steadfit._columns.numerals import Cell
from steadfit._tables.grid import UNCALCULATED, Grid, Merge, check_size, is_filled
from steadfit._tables.rows import SheetRows

_TABLE, _OFFICE, _TEXT, _STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("table", "office", "text", "style")
)
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_DURATION = TypeAdapter(timedelta)
_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}


class Ods:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.sheets: dict[str, bool] = {}  # by name: whether it is shown
        hidden_styles = set()
        for element in self._elements():
            if element.tag == f"{_STYLE}style":
                if element.find(f"*[@{_TABLE}display='false']") is not None:
                    hidden_styles.add(element.attrib[f"{_STYLE}name"])
            elif element.tag == f"{_TABLE}table":
                is_shown = element.get(f"{_TABLE}style-name") not in hidden_styles
                self.sheets[element.attrib[f"{_TABLE}name"]] = is_shown

    def _elements(self) -> Iterator[Element]:
        """Each as it ends. A row is then forgotten."""
        with self._archive.open("content.xml") as file:
            for _, element in iterparse(file):
                yield element
                if element.tag == f"{_TABLE}table-row":
                    element.clear()

    def grid(self, name: str) -> Grid:
        grid, sheets_before = Grid(SheetRows(())), list(self.sheets).index(name)
        rows: dict[int, list[Cell]] = {}
        number, width = 1, 0
        for element in self._elements():
            if element.tag == f"{_TABLE}null-date" and (day := element.get(f"{_TABLE}date-value")):
                grid.day_zero = datetime.fromisoformat(day)
            elif element.tag == f"{_TABLE}table":
                sheets_before -= 1
            elif element.tag == f"{_TABLE}table-row" and sheets_before == 0:
                numbers = range(number, number + _count(element, "rows-repeated"))
                if is_filled(row := _row(element, number, grid.merges)):
                    check_size(len(rows) + len(numbers), width := max(width, len(row)))
                    rows |= dict.fromkeys(numbers, row)
                    if element.get(f"{_TABLE}visibility", "visible") != "visible":
                        grid.hidden += numbers
                number = numbers.stop
        grid.rows = SheetRows(rows.items())
        return grid


def _count(element: Element, what: str) -> int:
    return max(1, int(element.get(f"{_TABLE}number-{what}", 1)))


def _row(element: Element, number: int, merges: list[Merge]) -> list[Cell]:
    """Up to its last filled cell. Adds the merges that start in it to `merges`."""
    row: list[Cell] = []
    place = 0
    for child in element:
        repeats = _count(child, "columns-repeated")
        if (cell := _cell(child)) != "":
            check_size(1, place + repeats)
            row += [""] * (place - len(row)) + [cell] * repeats
            down, across = _count(child, "rows-spanned"), _count(child, "columns-spanned")
            if down > 1 or across > 1:
                merges.append(Merge(number, place, number + down - 1, place + across - 1))
        place += repeats
    return row


def _cell(element: Element) -> Cell:
    kind = element.get(f"{_OFFICE}value-type")
    if element.get(f"{_CALC}value-type") == "error":
        return ""
    if kind in {"float", "percentage", "currency"}:
        return float(element.attrib[f"{_OFFICE}value"])
    if kind == "date":
        day = element.attrib[f"{_OFFICE}date-value"]
        return datetime.fromisoformat(day) if "T" in day else date.fromisoformat(day)
    if kind == "time":
        return _DURATION.validate_python(element.attrib[f"{_OFFICE}time-value"])
    if kind == "boolean":
        return element.attrib[f"{_OFFICE}boolean-value"].upper()
    lines = element.findall(f"{_TEXT}p")
    if kind is None and not lines and f"{_TABLE}formula" in element.attrib:
        return UNCALCULATED
    return element.get(f"{_OFFICE}string-value") or "\n".join(map(_text, lines))


def _text(element: Element) -> str:
    inner = "".join(_text(child) + (child.tail or "") for child in element)
    return _SPACES.get(element.tag, element.text or "") + inner
