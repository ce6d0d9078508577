"""`form`, and the parameters that go with it, checked against the table before any fit."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.columns import CategoryColumn, NumericColumn
from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError, rows_named, unknown
from steadfit._estimators.checks import check_columns, check_number
from steadfit._estimators.refusals import refusing
from steadfit._export.form_text import form_text
from steadfit._expression.tree import (
    ONE,
    Blank,
    Expression,
    Feature,
    Level,
    Numeric,
    features_in,
    rewrite,
)
from steadfit._fitting.curves import CURVES
from steadfit._fitting.forms import Form, FormOptions, curve_form, parse_form
from steadfit._model.clipping import Bounds
from steadfit._model.rows import Sample
from steadfit._search.settings import Settings

_MOST_FORMS, _MOST_LEVELS = 50, 200


def check_forms(
    form: Any, columns: list[str], target: str, options: FormOptions
) -> tuple[Form, ...]:
    texts = [] if form is None else [form] if isinstance(form, str) else form
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise SteadfitError(f"form must be a formula as text, or a list of them, not {form!r}.")
    if form is not None and not 0 < len(texts) <= _MOST_FORMS:
        raise SteadfitError(f"form must list from 1 to {_MOST_FORMS} formulas.")
    declared = {"constants": options.bounds, "start": options.start, "shared": options.shared or ()}
    forms = tuple(
        parse_form(text, columns, target, {*options.bounds, *options.start}) for text in texts
    )
    known = [name for each in forms for name in each.names]
    if not forms:
        if options.bounds or options.start:
            raise SteadfitError("`constants` and `start` need a form, whose constants they name.")
        known = [
            name for curve in CURVES for name in curve_form(curve, ONE, {*columns, target}).names
        ]
    for parameter, names in declared.items():
        for name in names:
            if name not in known:
                raise unknown("constant", name, known, f"the form, as `{parameter}` asks")
    return forms


def check_form_options(model: Any, columns: list[str], *, known_variance: bool) -> FormOptions:
    by = None if model.by is None else check_columns("by", [model.by], columns)[0]
    shared = [model.shared] if isinstance(model.shared, str) else model.shared or ()
    if not isinstance(shared, Iterable) or not all(isinstance(name, str) for name in shared):
        raise SteadfitError(f'shared must be "auto" or names of constants, not {shared!r}.')
    if shared and by is None:
        raise SteadfitError("`shared` needs `by`, whose levels share the constants.")
    bounds = {
        name: _bounds(name, value) for name, value in _mapping("constants", model.constants).items()
    }
    start = {
        name: check_number(f"The start of {name}", value, -math.inf)
        for name, value in _mapping("start", model.start).items()
    }
    return FormOptions(
        bounds, start, by, None if list(shared) == ["auto"] else tuple(shared), known_variance
    )


def _mapping(parameter: str, value: Any) -> Mapping[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise SteadfitError(
            f"{parameter} must map the names of constants to values, not be {value!r}."
        )
    return value or {}


def _bounds(name: str, value: Any) -> Bounds:
    match list(value) if isinstance(value, tuple | list) else [value, value]:
        case [Real() | None as first, Real() | None as second] if value is not None:
            low, high = (
                -math.inf if first is None else float(first),
                math.inf if second is None else float(second),
            )
            if low < high or (low == high and math.isfinite(low)):
                return None if math.isinf(low) else low, None if math.isinf(high) else high
    raise SteadfitError(f"The constant {name} must be a number or a rising pair, not {value!r}.")


def weights_from_sigma(sigma: Any, sample_weight: Any, index: pd.Index) -> Floats:
    if sample_weight is not None:
        raise SteadfitError("Give sigma or sample_weight, not both: sigma sets each row's weight.")
    with refusing("sigma must be a number, or one for each row: "):
        deviations = np.broadcast_to(np.asarray(sigma, float), len(index))
    with np.errstate(all="ignore"):
        weights = deviations**-2.0
    if (bad := ~((deviations > 0) & np.isfinite(weights) & (weights > 0))).any():
        raise SteadfitError(
            f"sigma must be a positive number, and is not in {rows_named(index[bad])}."
        )
    return weights


class NamedColumns(NamedTuple):
    used: list[str]
    categories: set[str]
    needed: list[str]  # a row with a blank in one of these is left out


def named_columns(forms: Sequence[Form], by: str | None, available: list[str]) -> NamedColumns:
    features = [feature for form in forms for feature in features_in(form.expression)]
    named = {feature.column for feature in features} | ({by} if by else set())
    if excluded := named - set(available):
        raise SteadfitError(f"{min(excluded)!r} is excluded, but the form or `by` names it.")
    categories = {each.column for each in features if isinstance(each, Level)} | (
        {by} if by else set()
    )
    filled = {each.column for each in features if isinstance(each, Blank)} - {by}
    searches = not forms or any(form.is_open for form in forms)
    used = [name for name in available if searches or name in named]
    return NamedColumns(used, categories, [name for name in used if name in named - filled])


def with_known_levels(form: Form, sample: Sample) -> Form:
    """With each level spelled as the table has it."""

    def known(node: Expression) -> Expression:
        if not isinstance(node, Feature):
            return node
        if (column := sample.columns.get(node.column)) is None:
            raise SteadfitError(f"The form names {node.column!r}, which is blank in every row.")
        if isinstance(column, NumericColumn) or isinstance(node, Blank):
            return node
        if isinstance(node, Numeric):
            example = form_text(Level(node.column, column.labels[-1]))
            raise SteadfitError(
                f"The form uses {node.column!r} as a number, but it holds levels. Name one: "
                f"{example}."
            )
        if (label := column.read(pd.Series([node.label]))[0]) not in column.labels:
            raise unknown("level", text_of(node.label), map(text_of, column.labels), node.column)
        return Level(node.column, label)

    return replace(form, expression=rewrite(form.expression, known))


def check_pairing(settings: Settings, sample: Sample, *, has_source: bool) -> None:
    """Refuses what cannot go with a form, or with `by`."""
    by, forms = settings.form_options.by, settings.forms
    what = "a form" if forms else "`by`"
    if has_source:
        raise SteadfitError(
            f"A source cannot go with {what}: its rows would bias the constants. Stack the "
            "tables, and fit `by` a column that tells them apart."
        )
    if settings.constraints.monotonic:
        raise SteadfitError(
            f"`monotonic` cannot go with {what}. Give a form, and bound its constants with "
            "`constants`."
        )
    if (
        isinstance(column := sample.columns.get(by or ""), CategoryColumn)
        and len(column.labels) > _MOST_LEVELS
    ):
        raise SteadfitError(
            f"{by!r} has {len(column.labels):,} levels, and `by` takes at most {_MOST_LEVELS}."
        )
    for form in (each for each in forms if not each.is_open):
        if lacking := settings.constraints.required - {
            by,
            *(x.column for x in features_in(form.expression)),
        }:
            raise SteadfitError(f"{min(lacking)!r} is required, but the form {form.text} lacks it.")
