"""Where the table lies in a sheet: its header, its rows, and what is only decoration."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from steadfit._errors import SteadfitError, listed, rows_named
from steadfit._tables.grid import Cell, Grid, filled_places
from steadfit._tables.header import Top
from steadfit._tables.non_data_rows import REMARK, find_non_data_rows
from steadfit._tables.numerals import text_of


@dataclass
class Layout:
    headers: list[str]  # as typed
    names: list[str]  # distinct, and not blank
    rows: dict[int, list[Cell]]  # by the number that a spreadsheet shows
    non_data: set[int] = field(default_factory=set)  # among them, those that are not data
    notes: list[str] = field(default_factory=list)


def find_layout(grid: Grid, header_row: int | None) -> Layout:
    rows = {number: row for number, row in enumerate(grid.rows, 1) if filled_places(row)}
    if not rows:
        raise SteadfitError("it is empty.")
    if header_row is not None and header_row not in rows:
        raise SteadfitError(f"row {header_row} is empty, so it cannot be the header.")
    top = Top(rows)
    header = header_row or (1 if grid.has_names else top.header())
    below = [number for number in rows if number > header]
    is_units = top.is_heading if header_row else top.is_units
    units = [number for number in below[:1] if not grid.has_names and is_units(number)]
    body = {number: rows[number] for number in below[len(units) :]}
    if not body:
        raise SteadfitError(f"it has a header in row {header}, but no rows below it.")

    layout = _with_columns(rows[header], body, grid)
    dropped = {
        "above the header": [number for number in rows if number < header],
        "as units": units,
        "as empty": [number for number in range(header + 1, max(body)) if number not in rows],
    }
    dropped |= find_non_data_rows(layout.rows, layout.headers, set(dropped["as empty"]))
    for why, numbers in dropped.items():
        if numbers:
            layout.notes.append(f"Skipped {rows_named(numbers)} {why}.")
            layout.non_data.update(number for number in numbers if number in body)
    return layout


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def _with_columns(header: list[Cell], body: dict[int, list[Cell]], grid: Grid) -> Layout:
    width = max(len(header), *map(len, body.values()))
    if grid.delimiter is not None:
        for number, row in body.items():
            if filled_places(row)[-1] >= len(header) and not REMARK.match(text_of(row[0])):
                raise SteadfitError(
                    f"row {number} has {len(row)} cells, but the header has {len(header)}. "
                    f"Put any cell that contains {grid.delimiter!r} in quotation marks."
                )
        width = len(header)
    short = [number for number, row in body.items() if 1 < len(row) <= filled_places(header)[-1]]
    if short and grid.delimiter == " ":
        raise SteadfitError(
            f"row {short[0]} lacks a cell, and spaces do not show which. Write NA there."
        )
    headers = [text_of(cell) for cell in header] + [""] * (width - len(header))
    padded = {
        number: row if len(row) == width else [*row, *[""] * width][:width]
        for number, row in body.items()
    }
    every_row: list[Sequence[Cell]] = [headers, *padded.values()]
    used = [p for p in range(width) if any(text_of(row[p]).strip() for row in every_row)]
    if len(used) < width:
        padded = {number: [row[place] for place in used] for number, row in padded.items()}

    layout = Layout([headers[place] for place in used], [], padded)
    if empty := sorted(set(range(used[-1])) - set(used)):
        layout.notes.append(
            f"Skipped the empty column{'s' * (len(empty) > 1)} {listed(map(_letters, empty))}."
        )
    if short:
        layout.notes.append(
            f"Counted the cells missing at the end of {rows_named(short)} as blank."
        )
    typed, taken = {" ".join(each.split()) for each in headers}, set()
    for place in used:
        own = " ".join(headers[place].replace("\u200b", "").split())
        name, copy = own or f"column {_letters(place)}", 1
        while name in taken or (name != own and copy > 1 and name in typed):
            copy += 1
            name = f"{own or 'column'} ({copy})"
        if name != own:
            why = f"repeats the name {own!r}" if own else "has no name"
            layout.notes.append(f"Column {_letters(place)} {why}, and is called {name!r}.")
        taken.add(name)
        layout.names.append(name)
    return layout
