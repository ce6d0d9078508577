"""From the files that `fit` is given to the arguments of an estimator's `fit`."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from steadfit._columns.spelling import spelling_key
from steadfit._errors import SteadfitError
from steadfit._service.choices import Choices
from steadfit._service.form_columns import form_columns
from steadfit._service.targets import Target, chosen_family, read_source_target, read_target
from steadfit._tables.table import Hints, Sheet, idle_columns

# Hears of what is done to a table, as it happens.
OnNote: TypeAlias = Callable[[str], None]

# A clause that advises a flag which describes the table's own file, and so cannot mend a source.
_LAYOUT_ADVICE = re.compile(r"[.;,] [^.;,]*--(?:sheet|encoding|header-row)\b[^.]*(?=\.)")
_SOURCE_ADVICE = "Save the source as UTF-8 CSV, with its columns' names in the first row."


@dataclass(frozen=True)
class Inputs:
    X: pd.DataFrame
    y: pd.Series
    extras: dict[str, Any] = field(default_factory=dict)  # further arguments of `fit`
    parameters: dict[str, Any] = field(default_factory=dict)  # those that name columns
    notes: list[str] = field(default_factory=list)  # what was done to the tables
    event: Any = None  # the label whose chance is fitted, for a target of yes or no


@contextmanager
def opened(
    path: Path, hints: Hints, on_note: OnNote, reworded: Callable[[str], str] = str
) -> Iterator[Sheet]:
    """Says what was done to the table, also where that ends in an error which it may explain."""
    sheet = Sheet(path, hints)
    try:
        yield sheet
    finally:
        sheet.notes[:] = map(reworded, sheet.notes)
        for note in sheet.notes:
            on_note(note)


def read_inputs(path: Path, choices: Choices, on_note: OnNote) -> Inputs:
    if choices.sigma is not None and choices.weight is not None:
        raise SteadfitError("Give --sigma or --weight, not both: sigma sets each row's weight.")
    family = chosen_family(choices)
    with opened(path, choices.hints, on_note) as sheet:
        sheet.leave_out(choices.skip_row)
        target = sheet.name(choices.target)
        special = {"groups": choices.group, "sample_weight": choices.weight, "sigma": choices.sigma}
        special_names = {
            role: sheet.name(name) for role, name in special.items() if name is not None
        }
        exposure, trials = (
            None if name is None else sheet.name(name)
            for name in (choices.exposure, choices.trials)
        )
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
        if target in (exposure, trials):
            raise SteadfitError(
                f"{target!r} is the target, so it cannot be its exposure or trials."
            )
        taken = {target, trials, *excluded, *special_names.values()} - {exposure}
        names = [name for name in sheet.names if name not in taken]
        if clash := [name for name in (*required, *monotonic) if name not in names]:
            raise SteadfitError(
                f"{clash[0]!r} is asked for in the formula, but is excluded or has another role."
            )
        time = None if choices.time is None else sheet.name(choices.time)
        if time is not None and (time not in names or time in codes):
            raise SteadfitError(f"{time!r} is the time, but is excluded or has another role.")
        by = None if choices.by is None else sheet.name(choices.by)
        # Subjects that are held out together may also have constants of their own.
        names += [by] if by is not None and by == special_names.get("groups") else []
        form = form_columns(choices, target, by, names, set(sheet.names) - {target, *names})
        wanted = {*required, *monotonic, *form.named, exposure, time}
        names = [name for name in names if form.searches or name in wanted]
        kinds: dict[str, bool | None] = dict.fromkeys(names)
        kinds |= {name: role != "groups" or None for role, name in special_names.items()}
        kinds |= {name: False for name in names if name in {*codes, *form.categories}}
        kinds |= {name: True for name in (exposure, time) if name is not None}
        outcome = read_target(sheet, target, choices)
        frame = sheet.frame(kinds, codes).loc[outcome.values.index]
        if time is not None:
            _require_readable(sheet, time, frame.index)
        for name, why in idle_columns(
            frame, [n for n in names if n not in {*wanted, *codes}]
        ).items():
            sheet.notes.append(f"Left out column {name!r}, which {why}.")
            names.remove(name)
    extras = {role: frame[name] for role, name in special_names.items()}
    of_target = {"sample_weight": outcome.trials, "censored": outcome.censored}
    extras |= {role: values for role, values in of_target.items() if values is not None}
    parameters = {
        "categorical": tuple(name for name in codes if name in names),
        "require": tuple(required),
        "monotonic": monotonic,
        "by": by,
        "time": time,
        "exposure": exposure,
        "family": family.name if family and outcome.event is None else None,
    }
    inputs = Inputs(frame[names], outcome.values, extras, parameters, sheet.notes, outcome.event)
    for source in choices.source:
        pair = _read_source(source, inputs, outcome, replace(choices, target=target), on_note)
        extras.setdefault("source", []).append(pair)
    return inputs


def _require_readable(sheet: Sheet, time: str, rows: pd.Index) -> None:
    for row, word in sheet.columns[time].unread.items():
        if row in rows:
            raise SteadfitError(
                f"The time {time!r} is {word!r} in row {row}, which cannot be put in order. "
                "Write it like the others, or remove the row."
            )


@contextmanager
def _opened_source(path: Path, hints: Hints, on_note: OnNote) -> Iterator[Sheet]:
    def reworded(note: str) -> str:
        return f"{path}: {_LAYOUT_ADVICE.sub('', note)}"

    try:
        with opened(path, hints, on_note, reworded) as sheet:
            sheet.label = f"the source {sheet.label}"
            yield sheet
    except SteadfitError as error:
        message, count = _LAYOUT_ADVICE.subn("", str(error))
        if not count:
            raise
        raise SteadfitError(f"{message} {_SOURCE_ADVICE}") from error


def _read_source(
    path: Path, inputs: Inputs, outcome: Target, choices: Choices, on_note: OnNote
) -> tuple[pd.DataFrame, pd.Series]:
    # The hints that describe a file's layout are the table's own.
    own, hints = inputs.X, Hints(decimal=choices.hints.decimal, day_first=choices.hints.day_first)
    with _opened_source(path, hints, on_note) as sheet:
        target, find = (
            sheet.name(choices.target),
            sheet.name if choices.method == "tlgp" else sheet.find,
        )
        theirs = {other: name for name in own if (other := find(name)) is not None}
        is_text = {name: isinstance(own[name].dtype, pd.CategoricalDtype) for name in own}
        y = read_source_target(sheet, target, outcome, choices)
        kinds = {other: not is_text[name] for other, name in theirs.items()}
        frame = sheet.frame(kinds, codes=theirs).loc[y.index]
    X = frame[list(theirs)].rename(columns=theirs)
    for name in filter(is_text.get, X):
        X[name] = respelled(X[name], own[name].cat.categories)
    inputs.notes.extend(sheet.notes)
    return X, respelled(y, inputs.y.unique()) if isinstance(outcome.event, str) else y


def respelled(column: pd.Series, labels: Iterable[object]) -> pd.Series:
    """Levels that differ from known ones only by case or spaces, spelled as those are."""
    texts = [label for label in labels if isinstance(label, str)]
    known = {spelling_key(text): text for text in texts}
    spelling = {
        cell: cell if cell in texts else known.get(spelling_key(cell), cell)
        for cell in column.cat.categories
    }
    return column.astype(object).map(spelling)
