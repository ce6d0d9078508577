"""Rows of cells as a table of plain text."""

from collections.abc import Sequence


def aligned(rows: Sequence[Sequence[str]], sides: str) -> str:
    """Rows of cells as lines of even columns. `sides` has < or > for each column.

    A column that is empty below the first row is left out.
    """
    columns = [
        [f"{cell:{side}{max(map(len, cells))}}" for cell in cells]
        for side, cells in zip(sides, zip(*rows, strict=True), strict=True)
        if any(cells[1:] or cells)
    ]
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))
