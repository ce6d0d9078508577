"""A workbook's merged cells, which hold their value in the top left corner only."""

import re
from collections.abc import Sequence
from itertools import pairwise

from steadfit._columns.numerals import Cell, text_of
from steadfit._errors import listed
from steadfit._tables.grid import Merge, filled_places, put
from steadfit._tables.rows import SheetRows

# The numbers of replicates, below a header that spans them.
_NUMBERING = re.compile(r"(?:1 2 (?:3 (?:\d+ )*?)?)+")


def _at(row: Sequence[Cell], place: int) -> Cell:
    return row[place] if place < len(row) else ""


def _texts(row: list[Cell]) -> list[str]:
    return [text_of(row[place]).strip() for place in filled_places(row)]


def has_lower_tier(rows: SheetRows, header: int, merges: list[Merge]) -> bool:
    """Whether some of the header's names reach into the next row, or it numbers their columns."""
    upper, lower = _texts(rows[header]), _texts(rows[header + 1])
    return any(merge.top == header < merge.bottom for merge in merges) or (
        filled_places(rows[header + 1])[0] > 0
        and len(set(upper)) <= len(lower)
        and bool(_NUMBERING.fullmatch(" ".join(lower) + " "))
    )


def implied_merges(rows: SheetRows, header: int) -> list[Merge]:
    """Those of names above repeated or numbered ones, where a file has lost them."""
    upper, lower = rows.get(header - 1, []), rows[header]
    starts = filled_places(upper)
    if not starts or not 0 < starts[-1] < len(lower):
        return []
    names, last = _texts(lower), _texts(lower[starts[-1] :])
    is_numbered = len(last) > 1 and len({name.rstrip("0123456789") for name in last}) == 1
    if len(set(names)) == len(names) and not (is_numbered or all(map(str.isdigit, names))):
        return []
    return [
        Merge(header - 1, left, header - 1, stop - 1)
        if lower[left] != ""
        else Merge(header - 1, left, header, left)
        for left, stop in pairwise([*starts, len(lower)])
    ]


def spanning_names(rows: SheetRows, header: int, merges: list[Merge]) -> dict[int, str]:
    """By place: the name that is merged across the row above the header."""
    return {
        place: label
        for merge in merges
        if merge.bottom == header - 1
        and (label := text_of(_at(rows.get(merge.top, []), merge.left)).strip())
        for place in range(merge.left, merge.right + 1)
    }


def merged_header(rows: SheetRows, header: int, merges: list[Merge]) -> list[Cell]:
    """With names that reach down into it, and a group's name before any that needs it."""
    names = list(rows[header])
    typed = [text_of(cell).strip() for cell in names]
    for merge in merges:
        if merge.top < header <= merge.bottom:
            put(names, merge.left, text_of(_at(rows.get(merge.top, []), merge.left)))
    for place, label in spanning_names(rows, header, merges).items():
        if (name := text_of(_at(typed, place))) and (typed.count(name) > 1 or name.isdigit()):
            names[place] = f"{label} {name}"
    return names


def fill_merged(rows: SheetRows, merges: list[Merge]) -> tuple[dict[int, list[Cell]], list[str]]:
    """The rows with the values that a person sees in them, if any are merged; and notes."""
    body = dict(rows.items()) if merges else {}
    down, across = dict[Merge, None](), []
    for merge in merges:
        if (cell := _at(body.get(merge.top, []), merge.left)) == "":
            continue
        for number in filter(body.__contains__, range(merge.top + 1, merge.bottom + 1)):
            if _at(body[number], merge.left) != "":  # pandas overstates its merges in ods
                break
            put(body[number], merge.left, cell)
            down[merge] = None
        if merge.right > merge.left:
            across.append(merge)
    notes = (
        (down, f"Repeated the merged cells {listed(down)} in each of their rows."),
        (across, f"Counted the merged cells {listed(across)} as blank past their first column."),
    )
    return body if down else {}, [note for found, note in notes if found]
