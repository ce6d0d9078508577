"""From `units` and `target_unit` to the unit of each column, with notes on what was assumed."""

import re
from collections.abc import Mapping
from typing import Any

from steadfit._columns.writing import ROW_OF_UNITS
from steadfit._errors import SteadfitError, listed, refusal
from steadfit._estimators.checks import column_name
from steadfit._model.rows import Rows
from steadfit._notes import Mention, Note
from steadfit._options.kinds import split_units
from steadfit._options.table import Options
from steadfit._units.unit import PURE, TableUnits, Unit, read_unit

# The end of a name such as `v (m/s)`, `k (W/(m K))` or `v [m/s]`.
_IN_BRACKETS = re.compile(r"\(((?:[^()]|\([^()]*\))+)\)\s*$|\[([^][]+)\]\s*$")


def table_units(
    X: Any, names: list[str], rows: Rows, options: Options
) -> tuple[TableUnits | None, list[Note]]:
    """`names` are all the columns of `X`, of which `rows` has those that the search may use."""
    if options.units is None and options.target_unit is None:
        return None, []
    target, notes = rows.target_name, list[Note]()
    numeric = [name for name, cells in rows.cells.items() if cells.dtype != object]
    has_unit = not rows.family.is_discrete  # a count or a chance is a pure number
    wanted = [*numeric, target] if has_unit else numeric
    found: dict[str, Unit] = {}
    typed, from_headers = split_units(options.units)
    if from_headers:
        row_of_units = getattr(X, "attrs", {}).get(ROW_OF_UNITS, {})
        for name, text in _in_headers([x for x in wanted if x not in typed], row_of_units).items():
            try:
                found[name] = read_unit(text)
            except SteadfitError as error:  # brackets may hold any remark
                notes.append(Note(f"In column {name!r}, {error}.", kind="units", column=name))
    for key, text in typed.items():
        name = key if key == target else column_name(names, Mention("units"), key)
        found[name] = _typed_unit(name, text)
    target_unit = found.get(target)
    if options.target_unit is not None:
        target_unit = _typed_unit(target, options.target_unit)
    # Cells such as 12% are held as shares already.
    found |= {name: PURE for name, written in rows.writings.items() if written.kind == "percent"}

    # The target may have the name of a column, as a Series that was worked out from one does.
    named = [(name, found.get(name)) for name in numeric]
    named += [(target, target_unit)] if has_unit else []
    if lacking := [name for name, unit in named if unit is None]:
        text = f"Took {listed(map(repr, lacking))} for pure numbers, since no unit is given."
        if len(lacking) == 1:
            text = f"Took {lacking[0]!r} for a pure number, since no unit is given."
        notes.append(Note(text, kind="units", column=lacking[0]))
    if has_unit and not (options.form or options.by or options.time):  # else no law is tried
        notes += [_offset_note(name, unit) for name, unit in named if unit and unit.offset]
    columns = {name: found[name] for name in numeric if name in found and name != options.exposure}
    return TableUnits(columns, target_unit if target_unit and has_unit else PURE), notes


def _typed_unit(name: str, text: str) -> Unit:
    try:
        return read_unit(text)
    except SteadfitError as error:
        remedy = ('Write it like "m/s^2" or "mg/L", or as "1" for a pure number.',)
        cause = f"Cannot take the unit of {name!r}: {error}."
        raise refusal(cause, kind="wrong value", column=name, remedy=remedy) from error


def _in_headers(names: list[str], row_of_units: Mapping[str, str]) -> dict[str, str]:
    texts = {}
    for name in names:
        cell = row_of_units.get(name, "").removeprefix("in ")
        if found := _IN_BRACKETS.fullmatch(cell) if cell else _IN_BRACKETS.search(name):
            texts[name] = found[1] or found[2]
        elif cell:
            texts[name] = cell
    return texts


def _offset_note(name: str, unit: Unit) -> Note:
    text = (
        f"{name!r} is in {unit}, so a law that follows the units adds {unit.offset:g} to it. If it "
        "is a difference of temperatures, give its unit as delta_degC or delta_degF."
    )
    return Note(text, kind="units", column=name)
