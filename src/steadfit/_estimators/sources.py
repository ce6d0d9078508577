"""A related table or a model, checked and matched to the user's own."""

from contextlib import suppress
from dataclasses import replace
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from steadfit._columns.cells import has_names
from steadfit._columns.columns import CategoryColumn, describe, encode, new_cells, training_cells
from steadfit._design.design import Design
from steadfit._design.missing_codes import without_codes
from steadfit._errors import SteadfitError, listed, prefaced
from steadfit._estimators.base import FormulaEstimator
from steadfit._estimators.refusals import refusing
from steadfit._estimators.training import as_table, target_without_limits
from steadfit._model.model_file import SavedModel, read_model
from steadfit._model.rows import Rows
from steadfit._transfer.given import SourceTable
from steadfit._transfer.saved_model import SourceFormula

Pair: TypeAlias = tuple[Any, Any]


def as_sources(source: Any) -> list[Pair | SavedModel]:
    """The `source` argument as a list of pairs (X, y) and opened models."""

    def is_source(value: Any) -> bool:
        is_model = isinstance(value, FormulaEstimator | SavedModel | str | PathLike)
        return is_model or (isinstance(value, tuple) and len(value) == 2)

    if source is None:
        return []
    if isinstance(source, list | tuple) and all(map(is_source, source)):
        return list(map(_opened, source))
    if is_source(source):
        return [_opened(source)]
    if isinstance(source, list) and len(source) == 2:
        return [tuple(source)]
    raise SteadfitError("source must be a pair (X, y) or a fitted model, or a list of those.")


def _opened(source: Any) -> Pair | SavedModel:
    if isinstance(source, FormulaEstimator):
        source._require_fitted()
        return source._saved()
    return read_model(source) if isinstance(source, str | PathLike) else source


def labelled_sources(source: Any) -> list[tuple[str, Pair | SavedModel]]:
    """Each source, with what a message calls it."""
    found = as_sources(source)
    return [
        ("The source" if len(found) == 1 else f"Source {number}", each)
        for number, each in enumerate(found, 1)
    ]


def whole_tables(source: Any, own: Rows, names: list[str], *, keep_all: bool) -> list[SourceTable]:
    """Each source, which must be a table with all the user's columns."""
    found = []
    for label, each in labelled_sources(source):
        if isinstance(each, SavedModel):
            raise SteadfitError(f"{label} is a model, but this method weighs a source's rows.")
        found.append(source_table(each, label, own, names, whole=True, keep_all=keep_all))
    return found


def source_table(
    pair: Pair, label: str, own: Rows, names: list[str], *, whole: bool, keep_all: bool
) -> SourceTable:
    """A source's rows, read as the user's columns `names` were. With `whole` it needs them all."""
    X, y = pair
    with refusing(f"{label} is not a table: "):
        shape = np.shape(X)
    if shape[:1] == (0,):
        raise SteadfitError(f"{label} has no rows.")
    frame = matched(X, names, label)
    y, _, notes = target_without_limits(y, len(frame), "a source needs values", f"{label}'s target")
    target = y.to_numpy()
    (used,) = np.nonzero(~np.isnan(target))
    if not len(used):
        raise SteadfitError(f"{label} has no usable rows: its target is blank in every one.")
    columns = describe(own.cells, own.writings)
    missing = [name for name in columns if name not in frame.columns]
    if missing and (whole or len(missing) == len(columns)):
        raise SteadfitError(
            f"{label} lacks the column{'s' * (len(missing) > 1)} {listed(map(repr, missing))}."
        )
    try:
        cells = new_cells(frame.iloc[used], (columns[n] for n in columns if n not in missing))
    except SteadfitError as error:
        raise prefaced(error, f"{label} does not match the table. ") from None
    labels = frame.index.to_numpy(object)[used]
    rows = Rows(own.target_name, cells, target[used], np.ones(len(used)), used, labels)
    design = Design(rows) if keep_all else without_codes(rows)
    replace(design, notes=(*notes, *design.notes)).warn(preface=f"{label}: ")
    return SourceTable(
        design.rows, len(frame), _other_cells(frame.drop(columns=names, errors="ignore"))
    )


def _other_cells(frame: pd.DataFrame) -> dict[str, np.ndarray]:
    """The columns that can be read and encoded. No fit needs them, so the rest are passed over."""
    found: dict[str, np.ndarray] = {}
    for name in frame:
        with suppress(SteadfitError):
            cells = training_cells(frame[[name]])
            encode(describe(cells), cells)
            found |= cells
    return found


def source_formula(model: SavedModel, label: str, own: Rows) -> SourceFormula:
    """A model as a source. It is refused if its family differs, or the table lacks its columns."""
    if model.equation.family != own.family.name:
        raise SteadfitError(
            f"{label} is a {model.equation.family} model, and this fit is {own.family.name}."
        )
    formula = SourceFormula(model)
    for column in formula.columns:
        if column.name not in own.cells:
            raise SteadfitError(f"{label} needs the column {column.name!r}, which this fit lacks.")
        if own.cells[column.name].dtype == object and not isinstance(column, CategoryColumn):
            raise SteadfitError(
                f"{label} needs numbers in {column.name!r}, which holds categories."
            )
    if not set(model.inputs) & set(own.cells):
        raise SteadfitError(f"{label} has no column in common with the table.")
    return formula


def matched(X: Any, names: list[str], label: str) -> pd.DataFrame:
    frame = as_table(X)
    if has_names(X):
        return frame
    if frame.shape[1] != len(names):
        raise SteadfitError(
            f"{label} has {frame.shape[1]} columns with no names, and the table has {len(names)}."
        )
    return frame.set_axis(names, axis=1)
