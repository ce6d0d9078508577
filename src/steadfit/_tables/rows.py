"""A sheet's rows, stored so that millions of them take little memory.

A Python string takes some 60 bytes, so cells are strings only while they are looked at. Otherwise
a column's cells are joined, a block of rows at a time, in a file that is on disk once it is large.
"""

import copy
import pickle
import threading
import weakref
from array import array
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress, islice, zip_longest
from operator import indexOf
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Self, TypeVar

import numpy as np

from steadfit._arrays import Flags, Integers
from steadfit._columns.numerals import Cell, Packed, packed, unpacked

_Item = TypeVar("_Item")

_BLOCK = 1024  # rows; so few stay in the processor's cache
_MOST_BYTES_IN_MEMORY = 10_000_000
_EMPTY: Sequence[Cell] = ("",) * _BLOCK


def blocks(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, _BLOCK)), [])


def packed_blocks(cells: Sequence[Cell]) -> Iterator[Packed]:
    return cells.blocks() if isinstance(cells, _Column) else map(packed, blocks(cells))


def scratch_file() -> IO[bytes]:
    """A file with no name, which stays in memory while it is small."""
    return SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY)


class _Store:
    """The cells of each block of rows, column by column."""

    def __init__(self) -> None:
        self._file, self._lock = scratch_file(), threading.Lock()
        weakref.finalize(self, self._file.close)
        self._offsets: list[dict[int, int]] = []  # by block and place; an empty column has none
        self._open: tuple[int, dict[int, Sequence[Cell]]] = -1, {}

    def add(self, rows: Iterable[Sequence[Cell]]) -> None:
        self._offsets.append({})
        for place, cells in enumerate(zip_longest(*rows, fillvalue="")):
            if cells != _EMPTY[: len(cells)]:
                self._offsets[-1][place] = self._file.tell()
                pickle.dump(packed(cells), self._file)

    def column(self, block: int, place: int) -> Packed:
        if place not in self._offsets[block]:
            return _EMPTY
        with self._lock:
            self._file.seek(self._offsets[block][place])
            return pickle.load(self._file)

    def row(self, position: int, places: Iterable[int]) -> list[Cell]:
        """The last block is kept open, since rows are mostly read in order."""
        wanted, row = divmod(position, _BLOCK)
        block, columns = self._open
        if block != wanted:
            columns = {each: unpacked(self.column(wanted, each)) for each in self._offsets[wanted]}
            self._open = wanted, columns
        return [columns.get(place, _EMPTY)[row] for place in places]


class SheetRows(Mapping[int, list[Cell]]):
    """Rows by their rising numbers. They may differ in length, and never change."""

    def __init__(self, numbered: Iterable[tuple[int, Sequence[Cell]]]) -> None:
        self._store, numbers, lengths = _Store(), array("i"), array("i")
        for block in blocks(numbered):
            own_numbers, rows = zip(*block, strict=True)
            self._store.add(rows)
            numbers.extend(own_numbers)
            lengths.extend(map(len, rows))
        self.numbers: Integers = np.asarray(numbers)
        self._lengths: Integers = np.asarray(lengths)  # of every row in the store
        self._positions: Integers = np.arange(len(numbers), dtype=np.int32)  # in the store
        self._places: Sequence[int] | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[int]:
        return iter(self.numbers.data)

    def __getitem__(self, number: int) -> list[Cell]:
        index = bisect_left(self.numbers.data, number)
        if index == len(self.numbers) or self.numbers[index] != number:
            raise KeyError(number)
        return self.at(index)

    def at(self, index: int) -> list[Cell]:
        """The row that has so many before it."""
        position = self._positions.item(index)
        return self._store.row(position, self._places or range(self._lengths[position]))

    @property
    def lengths(self) -> Integers:
        """The number of cells that each row came with."""
        return self._lengths[self._positions]

    def take(self, which: slice | Flags) -> Self:
        part = copy.copy(self)
        part.numbers, part._positions = self.numbers[which], self._positions[which]
        return part

    def first(self, count: int) -> list[list[Cell]]:
        return list(islice(self.values(), count))

    def without(self, numbers: Collection[int]) -> Self:
        return self.take(~np.isin(self.numbers, list(numbers))) if numbers else self

    def replaced(self, rows: Mapping[int, list[Cell]]) -> "SheetRows":
        return SheetRows((n, rows.get(n, row)) for n, row in self.items()) if rows else self

    def with_columns(self, places: Sequence[int]) -> Self:
        """Every row has just these columns, with blanks where it was too short."""
        part = copy.copy(self)
        part._places = places
        return part

    def column(self, place: int) -> Sequence[Cell]:
        return _Column(self._store, self._positions, self._places[place] if self._places else place)

    def where(self, place: int, test: Callable[[Cell], object], signs: str = "") -> list[int]:
        """The numbers of the rows whose cell in this column passes the test.

        It is quicker given `signs`: characters of which any text that passes has at least one.
        """
        found, numbers = list[int](), self.numbers.data
        for block in packed_blocks(self.column(place)):
            is_text = isinstance(block, str)
            if not (is_text and signs) or any(sign in block for sign in signs):
                found += compress(numbers, map(test, unpacked(block)))
            numbers = numbers[block.count("\n") + 1 if is_text else len(block) :]
        return found


class _Column(Sequence[Cell]):
    def __init__(self, store: _Store, positions: Integers, place: int) -> None:
        self._store, self._positions, self._place = store, positions, place

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, index: Any) -> Any:
        block, row = divmod(self._positions.item(index), _BLOCK)
        return unpacked(self._store.column(block, self._place))[row]

    def __iter__(self) -> Iterator[Cell]:
        return chain.from_iterable(map(unpacked, self.blocks()))

    def __contains__(self, cell: Any) -> bool:
        return cell in iter(self)

    def index(self, cell: Cell, *_: int) -> int:
        return indexOf(self, cell)

    def blocks(self) -> Iterator[Packed]:
        start = 0
        while start < len(self):
            block = self._positions.item(start) // _BLOCK
            rows = self._positions[start : start + _BLOCK] - block * _BLOCK
            rows = rows[rows < _BLOCK]
            cells = self._store.column(block, self._place)
            if len(rows) < _BLOCK:
                cells = packed(list(map(unpacked(cells).__getitem__, rows.tolist())))
            yield cells
            start += len(rows)
