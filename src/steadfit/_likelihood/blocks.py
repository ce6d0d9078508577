"""Rows divided among levels or groups, and the small matrices that each of those needs."""

from collections.abc import Iterator

import numpy as np

from steadfit._arrays import Flags, Floats, Integers


class Blocks:
    """Rows divided into blocks, none empty. `codes` gives each row's block, counted from 0."""

    def __init__(self, codes: Integers) -> None:
        self.codes, self.sizes = codes, np.bincount(codes)
        self._order = np.argsort(codes, kind="stable")
        self._firsts = np.cumsum(self.sizes) - self.sizes

    def __len__(self) -> int:
        return len(self.sizes)

    def rows(self) -> list[Integers]:
        """The rows of each block."""
        return np.split(self._order, self._firsts[1:])

    def sums(self, values: Floats) -> Floats:
        """Each block's sum of the values, from shape (..., rows) to (..., blocks)."""
        return np.add.reduceat(values[..., self._order], self._firsts, axis=-1)

    def ranges(self, values: Floats) -> tuple[Floats, Floats]:
        """Each block's least and greatest value."""
        ordered, firsts = values[self._order], self._firsts
        return np.minimum.reduceat(ordered, firsts), np.maximum.reduceat(ordered, firsts)

    def products(self, left: Floats, right: Floats) -> Floats:
        """Cross-products within each block, from (a, rows) and (b, rows) to (blocks, a, b)."""
        return self.sums(left[:, None] * right).transpose(2, 0, 1)

    def fitted(self, columns: Floats, coefficients: Floats) -> Floats:
        """Columns (a, rows) times each block's own coefficients (blocks, a, b), as (b, rows)."""
        return np.einsum("ar,rab->br", columns, coefficients[self.codes])

    def padded(self, blocks: Integers, least: int) -> tuple[Integers, Flags]:
        """The blocks' row numbers as a rectangle at least `least` wide, and which are real."""
        sizes = self.sizes[blocks, None]
        places = np.arange(max(sizes.max(), least))
        return self._order[self._firsts[blocks, None] + places % sizes], places < sizes

    def batches(self, blocks: Integers, rows: int) -> Iterator[Integers]:
        """Those blocks in batches of about so many rows, which padding at most doubles."""
        classes = np.ceil(np.log2(self.sizes[blocks]))
        for each in np.unique(classes):
            alike = blocks[classes == each]
            count = min(len(alike), -(-int(self.sizes[alike].sum()) // rows))
            yield from np.array_split(alike, count)
