"""A workbook's merged cells, which hold their value in the top left corner only."""

from steadfit._columns.numerals import Cell, text_of
from steadfit._errors import listed
from steadfit._tables.grid import Merge


def _at(row: list[Cell], place: int) -> Cell:
    return row[place] if place < len(row) else ""


def _put(row: list[Cell], place: int, cell: Cell) -> None:
    row.extend([""] * (place + 1 - len(row)))
    row[place] = cell


def has_lower_tier(header: int, merges: list[Merge]) -> bool:
    """Whether some of the header's names reach into the next row."""
    return any(merge.top == header < merge.bottom for merge in merges)


def merged_header(rows: dict[int, list[Cell]], header: int, merges: list[Merge]) -> list[Cell]:
    """With names that reach down into it, and a group's name before any that needs it."""
    names = list(rows[header])
    typed = [text_of(cell).strip() for cell in names]
    for merge in merges:
        label = text_of(_at(rows.get(merge.top, []), merge.left))
        if merge.top < header <= merge.bottom:
            _put(names, merge.left, label)
        elif merge.bottom == header - 1:
            for place, name in list(enumerate(typed))[merge.left : merge.right + 1]:
                if name and typed.count(name) > 1:
                    names[place] = f"{label} {name}"
    return names


def fill_merged(body: dict[int, list[Cell]], merges: list[Merge]) -> list[str]:
    """Gives each row the value that a person sees in it, and says so."""
    down, across = [], []
    for merge in merges:
        if (cell := _at(body.get(merge.top, []), merge.left)) == "":
            continue
        if covered := [n for n in range(merge.top + 1, merge.bottom + 1) if n in body]:
            down.append(merge)
        for number in covered:
            _put(body[number], merge.left, cell)
        if merge.right > merge.left:
            across.append(merge)
    notes = (
        (down, f"Repeated the merged cells {listed(down)} in each of their rows."),
        (across, f"Counted the merged cells {listed(across)} as blank past their first column."),
    )
    return [note for found, note in notes if found]
