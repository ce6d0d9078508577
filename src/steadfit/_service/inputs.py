"""From the files that `fit` is given to the arguments of an estimator's `fit`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from steadfit._errors import SteadfitError, rows_named
from steadfit._service.choices import Choices
from steadfit._tables.table import Hints, Sheet, idle_columns

# Hears of what is done to a table, as it happens.
OnNote: TypeAlias = Callable[[str], None]


@dataclass(frozen=True)
class Inputs:
    X: pd.DataFrame
    y: pd.Series
    extras: dict[str, Any] = field(default_factory=dict)  # further arguments of `fit`
    parameters: dict[str, Any] = field(default_factory=dict)  # those that name columns
    notes: list[str] = field(default_factory=list)  # what was done to the tables


@contextmanager
def opened(path: Path, hints: Hints, on_note: OnNote, prefix: str = "") -> Iterator[Sheet]:
    """Says what was done to the table, also where that ends in an error which it may explain."""
    sheet = Sheet(path, hints)
    try:
        yield sheet
    finally:
        sheet.notes[:] = [prefix + note for note in sheet.notes]
        for note in sheet.notes:
            on_note(note)


def _with_target(sheet: Sheet, target: str, kinds: dict[str, bool | None]) -> pd.DataFrame:
    frame = sheet.frame({target: True, **kinds})
    blank = frame[target].isna()
    if blank.all():
        raise SteadfitError(f"{sheet.label} has no usable rows: none has a value of {target!r}.")
    if blank.any():
        sheet.notes.append(f"Left out {rows_named(frame.index[blank])}, with no {target!r}.")
    return frame[~blank]


def read_inputs(path: Path, choices: Choices, on_note: OnNote) -> Inputs:
    with opened(path, choices.hints, on_note) as sheet:
        target = sheet.name(choices.target)
        special = {"groups": choices.group, "sample_weight": choices.weight}
        special_names = {
            role: sheet.name(name) for role, name in special.items() if name is not None
        }
        excluded, required, codes = (
            list(map(sheet.name, names))
            for names in (choices.exclude, choices.require, choices.categorical)
        )
        rising, falling = (
            list(map(sheet.name, names)) for names in (choices.rising, choices.falling)
        )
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
    inputs = Inputs(frame[names], frame[target], extras, parameters, sheet.notes)
    for source in choices.source:
        extras.setdefault("source", []).append(_read_source(source, inputs, choices, on_note))
    return inputs


def _read_source(
    path: Path, inputs: Inputs, choices: Choices, on_note: OnNote
) -> tuple[pd.DataFrame, pd.Series]:
    # The hints that describe a file's layout are the table's own.
    own, hints = inputs.X, Hints(decimal=choices.hints.decimal, day_first=choices.hints.day_first)
    with opened(path, hints, on_note, prefix=f"{path}: ") as sheet:
        sheet.label = f"the source {sheet.label}"
        target, find = (
            sheet.name(inputs.y.name),
            sheet.name if choices.method == "tlgp" else sheet.find,
        )
        theirs = {other: name for name in own if (other := find(name)) is not None}
        is_text = {name: isinstance(own[name].dtype, pd.CategoricalDtype) for name in own}
        frame = _with_target(sheet, target, {o: not is_text[name] for o, name in theirs.items()})
    X = frame[list(theirs)].rename(columns=theirs)
    for name in filter(is_text.get, X):
        X[name] = respelled(X[name], own[name].cat.categories)
    inputs.notes.extend(sheet.notes)
    return X, frame[target]


def respelled(column: pd.Series, labels: Iterable[object]) -> pd.Series:
    """Levels that differ from known ones only by case or spaces, spelled as those are."""
    texts = [label for label in labels if isinstance(label, str)]
    known = {" ".join(text.split()).casefold(): text for text in texts}
    spelling = {
        cell: cell if cell in texts else known.get(cell.casefold(), cell)
        for cell in column.cat.categories
    }
    return column.astype(object).map(spelling)
