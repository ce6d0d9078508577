"""Where the table lies in a sheet: its header, its rows, and what is only decoration."""

from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from steadfit._columns.numerals import Cell, text_of
from steadfit._errors import SteadfitError, listed, rows_named
from steadfit._notes import Mention, Note
from steadfit._tables.grid import Grid, filled_places, is_filled, letters
from steadfit._tables.header import Top
from steadfit._tables.merged_cells import (
    fill_merged,
    has_lower_tier,
    implied_merges,
    merged_header,
    spanning_names,
)
from steadfit._tables.non_data_rows import NonData, find_non_data_rows
from steadfit._tables.rows import SheetRows


@dataclass
class Layout:
    headers: list[str]  # as typed
    names: list[str]  # distinct, and not blank
    rows: SheetRows  # by the number that a spreadsheet shows
    places: list[int]  # of the columns in the sheet, from 0
    spans: list[str] = field(default_factory=list)  # the header that each column stands under
    units: dict[str, str] = field(default_factory=dict)  # the cells of a row of units, by name
    non_data: set[int] = field(default_factory=set)  # among them, those that are not data
    notes: list[str] = field(default_factory=list)


def find_layout(grid: Grid, header_row: int | None) -> Layout:
    rows, is_typed = grid.rows, grid.categories is not None
    if not rows:
        raise SteadfitError("it is empty.")
    if header_row is not None and header_row not in rows:
        raise SteadfitError(f"row {header_row} is empty, so it cannot be the header.")
    top = Top(rows, spaced=grid.delimiter == " ")
    header = header_row or (1 if is_typed else top.header())
    has_second = not is_typed and header + 1 in rows and not top.is_units(header + 1)
    if has_second and has_lower_tier(rows, header, grid.merges):
        header += 1
    merges = grid.merges or implied_merges(rows, header)
    below = rows.take(rows.numbers > header)
    is_units = top.is_heading if header_row else top.is_units
    units = [number for number in islice(below, 1) if not is_typed and is_units(number)]
    body = below.without(units)
    if not body:
        raise SteadfitError(f"it has a header in row {header}, but no rows below it.")

    names = merged_header(rows, header, merges) if merges else top.names(header)
    non_data = NonData({}, []) if is_typed else find_non_data_rows(body, names)
    skipped = {number for numbers in non_data.rows.values() for number in numbers}
    data = body.without(skipped)
    filled, notes = fill_merged(data, grid.merges)
    notes += _check_lengths(names, data, grid.delimiter)
    layout = _with_columns(names, body.replaced(filled), grid.delimiter)
    layout.non_data = skipped
    for number in units:
        cells = dict(enumerate(text_of(cell).strip() for cell in rows[number]))
        places = zip(layout.names, layout.places, strict=True)
        layout.units = {name: cells[place] for name, place in places if cells.get(place)}
    layout.spans = _spans(layout, spanning_names(rows, header, merges))
    if hidden := [number for number in grid.hidden if number in data]:
        remedy = ("To leave a row out, use ", Mention("skip_row"), ".")
        text = f"Read the hidden {rows_named(hidden)} too."
        notes.append(Note(text, kind="hidden rows", rows=hidden, remedy=remedy))
    is_empty = np.ones(data.numbers.max(initial=0), bool)
    is_empty[: header + 1] = is_empty[rows.numbers[rows.numbers < len(is_empty)]] = False
    dropped = {
        "above the header": rows.numbers[rows.numbers < header].tolist(),
        "as units": units,
        "as empty": np.flatnonzero(is_empty).tolist(),
        **non_data.rows,
    }
    layout.notes += notes
    layout.notes += [f"Skipped {rows_named(some)} {why}." for why, some in dropped.items() if some]
    layout.notes += non_data.notes
    return layout


def _spans(layout: Layout, above: dict[int, str]) -> list[str]:
    """A column with no header stands under that of its neighbour on the left."""
    spans: dict[int, str] = {}
    for place, header in zip(layout.places, layout.headers, strict=True):
        spans[place] = above.get(place) or " ".join(header.split()) or spans.get(place - 1, "")
    return list(spans.values())


def _too_long(rows: SheetRows, width: int) -> SheetRows:
    """Those that have something past so many cells."""
    longer = rows.take(rows.lengths > width)
    places = range(width, longer.lengths.max(initial=0))
    found = {n for place in places for n in longer.where(place, lambda cell: is_filled([cell]))}
    return longer.take(np.isin(longer.numbers, list(found)))


def _check_lengths(header: list[Cell], data: SheetRows, delimiter: str | None) -> list[str]:
    """Refuses a row of text whose cells cannot be matched to the names; notes a short one."""
    if delimiter is None:
        return []
    for number, row in _too_long(data, len(header)).items():
        raise SteadfitError(
            f"row {number} has {len(row)} cells, but the header has {len(header)}. "
            f"Put any cell that contains {delimiter!r} in quotation marks, "
            "or delete the surplus, or give the header a name for each column."
        )
    named = filled_places(header)[-1] + 1
    short = data.numbers[data.lengths < named].tolist()
    if short and delimiter == " ":
        raise SteadfitError(
            f"row {short[0]} has fewer cells than the header, and spaces do not show which it "
            "lacks. Write NA there, or put any name that contains a space in quotation marks."
        )
    return (
        [f"Counted the cells missing at the end of {rows_named(short)} as blank."] if short else []
    )


def _fitted(row: list[Cell], width: int, delimiter: str) -> list[Cell]:
    """A remark's surplus cells are the rest of its sentence."""
    return [*row[: width - 1], delimiter.join(map(text_of, row[width - 1 :]))]


def _with_columns(header: list[Cell], body: SheetRows, delimiter: str | None) -> Layout:
    width, named = len(header), set(filled_places(header))
    if delimiter is None:
        width = max(width, body.lengths.max())
    else:
        remarks = _too_long(body, width).items()
        body = body.replaced({number: _fitted(row, width, delimiter) for number, row in remarks})
    used = [place for place in range(width) if place in named or is_filled(body.column(place))]
    headers = [text_of(cell) for cell in header] + [""] * (used[-1] + 1 - len(header))

    layout = Layout([headers[place] for place in used], [], body.with_columns(used), used)
    if empty := sorted(set(range(used[-1])) - set(used)):
        layout.notes.append(
            f"Skipped the empty column{'s' * (len(empty) > 1)} {listed(map(letters, empty))}."
        )
    typed, taken = {" ".join(each.split()) for each in headers}, set()
    for place in used:
        own = " ".join(headers[place].replace("\u200b", "").split())
        name, copy = own or f"column {letters(place)}", 1
        while name in taken or (name != own and copy > 1 and name in typed):
            copy += 1
            name = f"{own or 'column'} ({copy})"
        if name != own:
            why = f"repeats the name {own!r}" if own else "has no name"
            layout.notes.append(f"Column {letters(place)} {why}, and is called {name!r}.")
        taken.add(name)
        layout.names.append(name)
    return layout
