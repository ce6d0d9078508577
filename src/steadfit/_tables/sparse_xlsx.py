"""Closes the gaps in an xlsx file whose cells lie far apart.

Calamine holds every cell between a sheet's corners, so one stray cell can cost gigabytes.
"""

import io
import re
import zipfile
from collections.abc import Sequence
from typing import NamedTuple

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_CELL = re.compile(rb'(<(?:\w+:)?c\s[^>]*?(?<=\s)r=")([A-Z]+)(\d+)(?=")')
_ANY_CELL = re.compile(rb"<(?:\w+:)?c[\s>/]")
# A sheet states its size within so many bytes of its start.
_HEAD = 4096
# So many cells cost too little to be worth avoiding.
_SMALL = 1_000_000
_EVERY = range(2**31)


class Packed(NamedTuple):
    content: bytes
    rows: Sequence[int] = _EVERY  # where each row of `content` was, from 0
    columns: Sequence[int] = _EVERY


def letters(place: int) -> str:
    """A column's name in a spreadsheet."""
    return (letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def _place(name: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(name[::-1])) - 1


def packed(content: bytes) -> Packed:
    """Without the rows and columns that no sheet uses, if those are most of one."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return Packed(content)
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        sheets = list(filter(_SHEET.fullmatch, book.namelist()))
        if not any(_may_be_sparse(book, name) for name in sheets):
            return Packed(content)
        parts = {name: book.read(name) for name in book.namelist()}
    rows, columns, addressed = set[bytes](), set[bytes](), 0
    for name in sheets:
        for cell in _CELL.finditer(parts[name]):
            columns.add(cell[2])
            rows.add(cell[3])
            addressed += 1
    if addressed != sum(len(_ANY_CELL.findall(parts[name])) for name in sheets):
        return Packed(content)  # cells without an address follow one another, and cannot move
    new_row = {row: b"%d" % number for number, row in enumerate(sorted(rows, key=int), 1)}
    new_column = {c: letters(p).encode() for p, c in enumerate(sorted(columns, key=_place))}
    for name in sheets:
        parts[name] = _CELL.sub(lambda c: c[1] + new_column[c[2]] + new_row[c[3]], parts[name])
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as book:
        for name, part in parts.items():
            book.writestr(name, part)
    return Packed(file.getvalue(), [int(r) - 1 for r in new_row], list(map(_place, new_column)))


def _may_be_sparse(book: zipfile.ZipFile, name: str) -> bool:
    with book.open(name) as sheet:
        head = sheet.read(_HEAD)
    if (corner := _DIMENSION.search(head)) is None:
        return True
    # A filled cell takes many bytes, so a sheet with more cells than bytes is nearly empty.
    return (_place(corner[1]) + 1) * int(corner[2]) > max(_SMALL, book.getinfo(name).file_size)
