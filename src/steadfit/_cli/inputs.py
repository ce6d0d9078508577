"""From the files that `fit` is given to the arguments of an estimator's `fit`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from steadfit._cli.console import warn
from steadfit._errors import SteadfitError, rows_named
from steadfit._tables.table import Hints, Sheet, idle_columns


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The columns that the command line names, as they were typed there."""

    target: str
    group: str | None = None
    weight: str | None = None
    exclude: list[str] = field(default_factory=list)
    require: list[str] = field(default_factory=list)
    rising: list[str] = field(default_factory=list)
    falling: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Inputs:
    X: pd.DataFrame
    y: pd.Series
    extras: dict[str, Any] = field(default_factory=dict)  # further arguments of `fit`
    parameters: dict[str, Any] = field(default_factory=dict)  # those that name columns
    notes: list[str] = field(default_factory=list)  # what was done to the tables


@contextmanager
def opened(path: Path, hints: Hints, prefix: str = "") -> Iterator[Sheet]:
    """Says what was done to the table, also where that ends in an error which it may explain."""
    sheet = Sheet(path, hints)
    try:
        yield sheet
    finally:
        sheet.notes[:] = [prefix + note for note in sheet.notes]
        for note in sheet.notes:
            warn(note)


def _with_target(sheet: Sheet, target: str, kinds: dict[str, bool | None]) -> pd.DataFrame:
    frame = sheet.frame({target: True, **kinds})
    blank = frame[target].isna()
    if blank.all():
        raise SteadfitError(f"{sheet.label} has no usable rows: none has a value of {target!r}.")
    if blank.any():
        sheet.notes.append(f"Left out {rows_named(frame.index[blank])}, with no {target!r}.")
    return frame[~blank]


def read_inputs(path: Path, hints: Hints, roles: Roles) -> Inputs:
    with opened(path, hints) as sheet:
        target = sheet.name(roles.target)
        special = {"groups": roles.group, "sample_weight": roles.weight}
        special_names = {
            role: sheet.name(name) for role, name in special.items() if name is not None
        }
        excluded, required, codes = (
            list(map(sheet.name, names))
            for names in (roles.exclude, roles.require, roles.categorical)
        )
        rising, falling = (list(map(sheet.name, names)) for names in (roles.rising, roles.falling))
        if both := set(rising) & set(falling):
            raise SteadfitError(f"The prediction cannot both rise and fall with {min(both)!r}.")
        monotonic = dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)
        if target in special_names.values():
            raise SteadfitError(
                f"{target!r} is the target, so it cannot be a group or a weight too."
            )
        names = [n for n in sheet.names if n not in {target, *excluded, *special_names.values()}]
        if clash := [name for name in (*required, *monotonic) if name not in names]:
            raise SteadfitError(
                f"{clash[0]!r} is asked for in the formula, but is excluded or has another role."
            )
        kinds: dict[str, bool | None] = {name: False if name in codes else None for name in names}
        kinds |= {name: role == "sample_weight" or None for role, name in special_names.items()}
        frame = _with_target(sheet, target, kinds)
        for name, why in idle_columns(
            frame, [n for n in names if n not in {*required, *monotonic, *codes}]
        ).items():
            sheet.notes.append(f"Left out column {name!r}, which {why}.")
            names.remove(name)
    extras = {role: frame[name] for role, name in special_names.items()}
    parameters = {
        "categorical": tuple(name for name in codes if name in names),
        "require": tuple(required),
        "monotonic": monotonic,
    }
    return Inputs(frame[names], frame[target], extras, parameters, sheet.notes)


def with_sources(inputs: Inputs, paths: list[Path], hints: Hints, *, whole: bool) -> Inputs:
    """With `whole`, a source must have every column."""
    sources, notes, own = [], list(inputs.notes), inputs.X
    for path in paths:
        with opened(path, hints, prefix=f"{path}: ") as sheet:
            sheet.label = f"the source {sheet.label}"
            target = sheet.name(inputs.y.name)
            found = {name: sheet.name(name) if whole else sheet.find(name) for name in own}
            theirs = {other: name for name, other in found.items() if other is not None}
            is_text = {name: isinstance(own[name].dtype, pd.CategoricalDtype) for name in own}
            frame = _with_target(
                sheet, target, {other: not is_text[name] for other, name in theirs.items()}
            )
        X = frame[list(theirs)].rename(columns=theirs)
        for name in filter(is_text.get, X):
            X[name] = respelled(X[name], own[name].cat.categories)
        sources.append((X, frame[target]))
        notes += sheet.notes
    return (
        replace(inputs, extras={**inputs.extras, "source": sources}, notes=notes)
        if paths
        else inputs
    )


def respelled(column: pd.Series, labels: Iterable[object]) -> pd.Series:
    """Levels that differ from known ones only by case or spaces, spelled as those are."""
    texts = [label for label in labels if isinstance(label, str)]
    known = {" ".join(text.split()).casefold(): text for text in texts}
    spelling = {
        cell: cell if cell in texts else known.get(cell.casefold(), cell)
        for cell in column.cat.categories
    }
    return column.astype(object).map(spelling)
