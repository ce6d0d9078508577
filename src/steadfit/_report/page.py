"""The report: one HTML file that needs nothing else."""

import base64
import io
import math
import warnings
from importlib.metadata import version
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from steadfit._columns.columns import Column, NumericColumn
from steadfit._columns.dates import date_text
from steadfit._columns.numerals import text_of
from steadfit._export.form_text import form_text
from steadfit._export.html import log_remark, to_html
from steadfit._export.javascript import interval_in_javascript, to_javascript
from steadfit._export.text import headline, to_text
from steadfit._export.time_words import is_dated
from steadfit._expression.digits import roughly
from steadfit._inference.comparisons import SAME, compare_levels
from steadfit._inference.conclusions import conclusions, p_text
from steadfit._inference.derived import derived_table
from steadfit._model.assessment import two_places
from steadfit._model.constants_table import caveat, constants_table, uncertainty
from steadfit._model.equation import Equation
from steadfit._model.error_basis import error_basis
from steadfit._model.estimates import Estimates
from steadfit._model.family import FAMILIES
from steadfit._model.intervals import Intervals
from steadfit._model.result import Result
from steadfit._report import wording
from steadfit._report.figures import own_style
from steadfit._report.plots import Panel, Plots, figure
from steadfit._report.timeline import as_typed, has_clock, known_range, latest, slack

_MOST_COMPARED_LEVELS = 4


def _image(panel: Panel) -> str:
    svg = io.BytesIO()
    # The browser sets the text, so a letter that Matplotlib's font lacks is no loss.
    with (
        own_style({"svg.fonttype": "none", "svg.hashsalt": "steadfit"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph")
        figure([panel]).savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _input(equation: Equation, column: Column) -> dict[str, Any]:
    shared = {"name": column.name, "blanks": column.had_blanks}
    if isinstance(column, NumericColumn):
        field = {"type": "text", "fill": column.fill}
        if is_dated(column):
            day = date_text(as_typed(equation, column, column.fill))
            field = {"type": "date", "fill": day}
            if has_clock(equation, column):
                field = {"type": "datetime-local", "fill": day if " " in day else f"{day} 00:00"}
        end = latest(equation, column)
        return (
            shared
            | field
            | {
                "low": column.low - slack(column),
                "high": end + slack(column),
                "known": known_range(equation, column),
                "missing": column.missing_codes,
                "horizon": end > column.high,
            }
        )
    return shared | {"labels": [text_of(label) for label in column.labels]}


def _interval(equation: Equation, intervals: Intervals) -> dict[str, Any]:
    return {
        "level": intervals.usual_level,
        "counts": intervals.counts,
        "spans_limits": intervals.spans_limits,
        "ends": interval_in_javascript(equation, intervals),
    }


def _figure(value: float | None, digits: int = 4) -> str:
    if value is None or math.isnan(value):
        return ""
    return roughly(value, digits).replace("inf", "∞")


def _with_digits(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """With digits enough to show each error, as a year or a narrow peak's place needs."""
    records = table.to_dict("records")
    for each, doubt in zip(records, map(uncertainty, table.itertuples()), strict=True):
        ratio = abs(each["estimate"]) / doubt if doubt > 0 else 1.0
        each["digits"] = 2 + math.ceil(math.log10(min(max(ratio, 100.0), 1e10)))
    return records


def _pairs(estimates: Estimates) -> dict[str, list[dict[Any, Any]]]:
    """Each tested constant's pairs of levels, where those are few enough to read."""
    if len({each.level for each in estimates.parameters} - {None}) > _MOST_COMPARED_LEVELS:
        return {}
    names = [x.name.removeprefix(SAME) for x in estimates.tests if x.name.startswith(SAME)]
    return {name: compare_levels(estimates, name).to_dict("records") for name in names}


def _plain(equation: Equation) -> str:
    return "\n".join([to_text(equation), *log_remark(equation)])


FILTERS: dict[str, Any] = {
    "image": _image,
    "roughly": roughly,
    "two_places": two_places,
    "headline": headline,
    "plain": _plain,
    "figure": _figure,
    "label": text_of,
    "p": p_text,
}


def to_page(result: Result) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(FILTERS)
    return environment.get_template("page.html").render(page_values(result))


def page_values(result: Result) -> dict[str, Any]:
    model, plots, ladder = result.model, Plots(result), result.model.ladder
    intervals, family = wording.shown_intervals(model), FAMILIES[model.equation.family]
    estimates = None if ladder is None else ladder.chosen.estimates
    return {
        "cautions": wording.cautions(result),
        "result": result,
        "model": model,
        "title": wording.title(model),
        "predicted": wording.predicted(model),
        "ratio": wording.ratio_name(model),
        "family": family,
        "censored": result.rows is not None and result.rows.censored is not None,
        "formula": to_html(model.equation),
        "ladder": ladder,
        "stability": "" if ladder is None else wording.stability_sentence(ladder.chosen),
        "estimates": estimates,
        "constants": [] if estimates is None else _with_digits(constants_table(estimates)),
        "derived": [] if estimates is None else _with_digits(derived_table(estimates)),
        "conclusions": [] if estimates is None else list(conclusions(estimates)),
        "pairs": {} if estimates is None else _pairs(estimates),
        "named_form": "" if estimates is None else form_text(estimates.expression),
        "caveat": "" if estimates is None else caveat(estimates),
        "panels": plots.panels,
        "effects": plots.effects,
        "inputs": [_input(model.equation, column) for column in model.equation.columns],
        "interval": None if intervals is None else _interval(model.equation, intervals),
        "prediction": to_javascript(model.equation),
        "unlimited": to_javascript(model.equation.without_limits())
        if model.equation.has_limits
        else "NaN",
        "error_basis": "" if estimates is None else error_basis(estimates, family),
        "version": version("steadfit"),
    }
