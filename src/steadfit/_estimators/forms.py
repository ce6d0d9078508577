"""`form`, and the parameters that go with it, checked against the table before any fit."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from steadfit._arrays import Floats
from steadfit._columns.columns import NumericColumn
from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError, refusal, rows_named, unknown
from steadfit._estimators.refusals import refusing
from steadfit._estimators.repeated import random_constants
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
from steadfit._model.rows import Sample
from steadfit._notes import Mention
from steadfit._options.table import Options
from steadfit._search.settings import Settings


def check_forms(options: Options, table: pd.DataFrame, target: str) -> tuple[Form, ...]:
    """The typed forms, parsed. An option that names a constant which none has is refused."""
    columns = list(table.columns)
    forms = parsed_forms(options, columns, target, table)
    known = [name for each in forms for name in each.names]
    if not forms:
        known = [
            name for curve in CURVES for name in curve_form(curve, ONE, {*columns, target}).names
        ]
    asked = form_options(options)
    named: dict[str, Collection[str] | None] = {
        "constants": options.constants,
        "start": options.start,
        "shared": asked.shared,
        "random": [each.name for each in asked.random or ()],
    }
    for option, names in named.items():
        for name in names or ():
            if name not in known:
                raise unknown("constant", name, known, "the form, as ", Mention(option), " asks")
    return forms


def declared_constants(options: Options) -> set[str]:
    """The names that the user has marked as constants, by giving them a value or a start."""
    return {*(options.constants or ()), *(options.start or ())}


def parsed_forms(
    options: Options, columns: Collection[str], target: str, table: pd.DataFrame | None = None
) -> tuple[Form, ...]:
    declared = declared_constants(options)
    return tuple(parse_form(text, columns, target, declared, table) for text in options.forms)


def form_options(options: Options) -> FormOptions:
    _check_variance(options)
    return FormOptions(
        bounds={
            name: value if isinstance(value, tuple) else (value, value)
            for name, value in (options.constants or {}).items()
        },
        start=options.start or {},
        by=options.by,
        shared=None if options.shared == ("auto",) else options.shared,
        variance=options.variance,
        random=random_constants(options),
    )


def _check_variance(options: Options) -> None:
    """Refuse a model of the noise that could not weight this fit."""
    if options.variance in ("auto", "constant"):
        return
    asked = Mention("variance", options.variance)
    if options.variance == "level" and options.by is None:
        raise refusal(asked, " needs ", Mention("by"), ", which names the levels.", kind="conflict")
    if not options.forms and options.by is None:
        remedy = "For a search with errors in proportion, use ", Mention("scale", "log"), "."
        parts = asked, " weights the fit of a form, and needs ", Mention("form"), "."
        raise refusal(*parts, kind="conflict", remedy=remedy)
    for other, is_given, why in (
        (Mention("sigma"), options.sigma is not None, "which already gives each row's noise"),
        (Mention("scale", "log"), options.scale == "log", "whose noise is in proportion already"),
        ("censored targets", options.censored is not None, "whose residuals are unknown"),
    ):
        if is_given:
            raise refusal(asked, " does not go with ", other, f", {why}.", kind="conflict")


def per_row(name: str, value: Any, rows: int) -> Floats:
    with refusing(f"{name} must be a number, or one for each row: "):
        return np.broadcast_to(np.asarray(value, float), rows)


def weights_from_sigma(sigma: Any, index: pd.Index) -> Floats:
    deviations = per_row("sigma", sigma, len(index))
    with np.errstate(all="ignore"):
        weights = deviations**-2.0
    if (bad := ~((deviations > 0) & np.isfinite(weights) & (weights > 0))).any():
        raise refusal(
            Mention("sigma"),
            f" must be a positive number, and is not in {rows_named(index[bad])}.",
            kind="impossible value",
            rows=index[bad],
        )
    return weights


class NamedColumns(NamedTuple):
    named: set[str]  # by a form, or by `by`
    used: list[str]  # those, and any others that a search may use
    categories: set[str]
    needed: list[str]  # a row with a blank in one of these is left out


def named_columns(forms: Sequence[Form], by: str | None, available: list[str]) -> NamedColumns:
    features = [feature for form in forms for feature in features_in(form.expression)]
    of_levels = {by} if by else set()
    named = {feature.column for feature in features} | of_levels
    if excluded := named - set(available):
        raise barred_from_form(min(excluded))
    categories = {each.column for each in features if isinstance(each, Level)} | of_levels
    filled = {each.column for each in features if isinstance(each, Blank)} - {by}
    # A form that lacks a column is refused later, with a suggestion from among them all.
    searches = not forms or any(form.is_open or form.lacks_a_column for form in forms)
    used = [name for name in available if searches or name in named]
    return NamedColumns(named, used, categories, [n for n in used if n in named - filled])


def barred_from_form(column: str) -> SteadfitError:
    text = f"The form names {column!r}, which is excluded or has another role."
    return refusal(text, kind="conflict", column=column)


def with_known_levels(form: Form, sample: Sample) -> Form:
    """The form with each level spelled as the table has it."""

    def known(node: Expression) -> Expression:
        if not isinstance(node, Feature):
            return node
        if (column := sample.columns.get(node.column)) is None:
            raise SteadfitError(f"The form names {node.column!r}, which is blank in every row.")
        if isinstance(column, NumericColumn) or not isinstance(node, Numeric | Level):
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


def check_pairing(settings: Settings) -> None:
    """Refuse a required column that a closed form lacks."""
    by, forms = settings.form_options.by, settings.forms
    for form in (each for each in forms if not each.is_open):
        used = {by, *(each.column for each in features_in(form.expression))}
        if lacking := settings.constraints.required - used:
            raise SteadfitError(f"{min(lacking)!r} is required, but the form {form.text} lacks it.")
