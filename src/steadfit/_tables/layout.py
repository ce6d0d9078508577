"""Where the table lies in a sheet: its header, its rows, and what is only decoration."""

from dataclasses import dataclass, field

from steadfit._columns.numerals import Cell, text_of
from steadfit._errors import SteadfitError, listed, rows_named
from steadfit._tables.grid import Grid, filled_places, is_filled
from steadfit._tables.header import Top
from steadfit._tables.merged_cells import fill_merged, has_lower_tier, merged_header
from steadfit._tables.non_data_rows import find_non_data_rows
from steadfit._tables.sparse_xlsx import letters


@dataclass
class Layout:
    headers: list[str]  # as typed
    names: list[str]  # distinct, and not blank
    rows: dict[int, list[Cell]]  # by the number that a spreadsheet shows
    non_data: set[int] = field(default_factory=set)  # among them, those that are not data
    notes: list[str] = field(default_factory=list)


def find_layout(grid: Grid, header_row: int | None) -> Layout:
    rows = {number: row for number, row in enumerate(grid.rows, 1) if is_filled(row)}
    if not rows:
        raise SteadfitError("it is empty.")
    if header_row is not None and header_row not in rows:
        raise SteadfitError(f"row {header_row} is empty, so it cannot be the header.")
    top = Top(rows, spaced=grid.delimiter == " ")
    header = header_row or (1 if grid.has_names else top.header())
    if has_lower_tier(header, grid.merges) and header + 1 in rows and not top.is_units(header + 1):
        header += 1
    below = [number for number in rows if number > header]
    is_units = top.is_heading if header_row else top.is_units
    units = [number for number in below[:1] if not grid.has_names and is_units(number)]
    body = {number: rows[number] for number in below[len(units) :]}
    if not body:
        raise SteadfitError(f"it has a header in row {header}, but no rows below it.")

    names = merged_header(rows, header, grid.merges) if grid.merges else top.names(header)
    non_data = find_non_data_rows(body, names)
    skipped = {number for numbers in non_data.rows.values() for number in numbers}
    data = {number: row for number, row in body.items() if number not in skipped}
    notes = fill_merged(data, grid.merges) + _check_lengths(names, data, grid.delimiter)
    layout = _with_columns(names, body, grid.delimiter)
    layout.non_data = skipped
    dropped = {
        "above the header": [number for number in rows if number < header],
        "as units": units,
        "as empty": [n for n in range(header + 1, max(data, default=0)) if n not in rows],
        **non_data.rows,
    }
    layout.notes += notes
    layout.notes += [f"Skipped {rows_named(some)} {why}." for why, some in dropped.items() if some]
    layout.notes += non_data.notes
    return layout


def _check_lengths(
    header: list[Cell], data: dict[int, list[Cell]], delimiter: str | None
) -> list[str]:
    """Refuses a row of text whose cells cannot be matched to the names; notes a short one."""
    if delimiter is None:
        return []
    for number, row in data.items():
        if len(row) > len(header) and filled_places(row)[-1] >= len(header):
            raise SteadfitError(
                f"row {number} has {len(row)} cells, but the header has {len(header)}. "
                f"Put any cell that contains {delimiter!r} in quotation marks, "
                "or delete the surplus, or give the header a name for each column."
            )
    named = filled_places(header)[-1] + 1
    short = [number for number, row in data.items() if len(row) < named]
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
    if len(row) <= width:
        return row
    if filled_places(row)[-1] < width:
        return row[:width]
    return [*row[: width - 1], delimiter.join(map(text_of, row[width - 1 :]))]


def _with_columns(header: list[Cell], body: dict[int, list[Cell]], delimiter: str | None) -> Layout:
    if delimiter is not None:
        body = {number: _fitted(row, len(header), delimiter) for number, row in body.items()}
    filled = set(filled_places(header))
    dense = next(place for place in range(len(header) + 1) if place not in filled)
    for row in body.values():
        if len(row) > dense:
            filled.update(filled_places(row))
    used = sorted(filled)
    headers = [text_of(cell) for cell in header] + [""] * (used[-1] + 1 - len(header))
    padded = {
        number: row
        if len(row) == len(used) == used[-1] + 1
        else [row[place] if place < len(row) else "" for place in used]
        for number, row in body.items()
    }

    layout = Layout([headers[place] for place in used], [], padded)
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
