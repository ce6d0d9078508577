"""The report: one HTML file that needs nothing else."""

from importlib.metadata import version
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from steadfit._columns.columns import Column, NumericColumn
from steadfit._columns.dates import date_text
from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError
from steadfit._export.cell_formula import cell_formula
from steadfit._export.form_text import form_text
from steadfit._export.html import log_remark, to_html
from steadfit._export.javascript import interval_in_javascript, to_javascript
from steadfit._export.python import to_python
from steadfit._export.text import headline, to_text
from steadfit._expression.digits import figure_text, roughly
from steadfit._inference.comparisons import SAME, compare_levels
from steadfit._inference.conclusions import conclusions, p_text
from steadfit._inference.derived import derived_table
from steadfit._model.assessment import SPREAD_MEANING, two_places
from steadfit._model.constants_table import caveat, constants_table, refit_advice
from steadfit._model.equation import Equation
from steadfit._model.error_basis import error_basis
from steadfit._model.estimates import Estimates
from steadfit._model.family import FAMILIES
from steadfit._model.intervals import Intervals
from steadfit._model.model_file import SavedModel
from steadfit._model.result import Result
from steadfit._model.rows import Rows
from steadfit._report import wording
from steadfit._report.constants_for_print import with_digits
from steadfit._report.drawing import Panel, figure
from steadfit._report.levels import plate_values
from steadfit._report.plots import Plots
from steadfit._report.printing import image_file, svg_address
from steadfit._report.seal import sealed
from steadfit._report.timeline import accepted_range, as_typed, has_clock, known_range, latest

_MOST_COMPARED_LEVELS = 4


def _image(panel: Panel) -> str:
    return svg_address(image_file(figure([panel]), "svg"))


def _input(equation: Equation, column: Column) -> dict[str, Any]:
    shared = {"name": column.name, "blanks": column.had_blanks}
    if isinstance(column, NumericColumn):
        field = {"type": "text", "fill": column.fill}
        if column.is_date:
            day = date_text(as_typed(equation, column, column.fill))
            field = {"type": "date", "fill": day}
            if has_clock(equation, column):
                field = {"type": "datetime-local", "fill": day if " " in day else f"{day} 00:00"}
        low, high = accepted_range(equation, column)
        known, has_horizon = known_range(equation, column), latest(equation, column) > column.high
        ranges = {"low": low, "high": high, "known": known, "horizon": has_horizon}
        return shared | field | ranges | {"missing": column.missing_codes}
    return shared | {"labels": [text_of(label) for label in column.labels]}


def _interval(equation: Equation, intervals: Intervals) -> dict[str, Any]:
    return {
        "level": intervals.usual_level,
        "counts": intervals.counts,
        "spans_limits": intervals.spans_limits,
        "ends": interval_in_javascript(equation, intervals),
    }


def _calculator(model: SavedModel) -> dict[str, Any]:
    """What the page's calculator needs of the model's formula."""
    equation, intervals = model.equation, wording.shown_intervals(model)
    return {
        "inputs": [_input(equation, column) for column in equation.columns],
        "interval": None if intervals is None else _interval(equation, intervals),
        "prediction": to_javascript(equation),
        "unlimited": to_javascript(equation.without_limits()) if equation.has_limits else "NaN",
    }


def _listed(table: pd.DataFrame, estimates: Estimates) -> list[dict[Any, Any]]:
    """The rows of a table of quantities to show: for a plate, only those that all levels share."""
    return with_digits(table[table["level"].isna()] if estimates.is_plate else table)


def _pairs(estimates: Estimates) -> dict[str, list[dict[Any, Any]]]:
    """Each tested constant's pairs of levels, where those are few enough to read."""
    if len({each.level for each in estimates.parameters} - {None}) > _MOST_COMPARED_LEVELS:
        return {}
    names = [x.name.removeprefix(SAME) for x in estimates.tests if x.name.startswith(SAME)]
    return {name: compare_levels(estimates, name).to_dict("records") for name in names}


def copies(equation: Equation) -> dict[str, tuple[str, str]]:
    """The formula in each notation that can be copied, with any remark on it."""
    try:
        in_a_cell = cell_formula(equation)
    except SteadfitError as error:
        in_a_cell = "", str(error)
    return {
        "Text": ("\n".join([to_text(equation), *log_remark(equation)]), ""),
        "Python": (to_python(equation), ""),
        "Spreadsheet": in_a_cell,
    }


FILTERS: dict[str, Any] = {
    "image": _image,
    "roughly": roughly,
    "two_places": two_places,
    "headline": headline,
    "copies": copies,
    "figure": figure_text,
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
    return sealed(environment.get_template("page.html").render(page_values(result)))


def constants_values(model: SavedModel, rows: Rows | None = None) -> dict[str, Any]:
    """What the templates show of the constants, and of what follows from them."""
    estimates = model.estimates
    family = FAMILIES[model.equation.family]
    return {
        "family": family,
        "ratio": wording.ratio_name(model),
        "formula": to_html(model.equation, has_table=estimates is not None),
        "estimates": estimates,
        "refit_advice": refit_advice(estimates),
        "spread_meaning": SPREAD_MEANING,
        "constants": [] if estimates is None else _listed(constants_table(estimates), estimates),
        "derived": [] if estimates is None else _listed(derived_table(estimates), estimates),
        "plate": plate_values(model.equation, estimates, rows),
        "conclusions": [] if estimates is None else list(conclusions(estimates)),
        "pairs": {} if estimates is None else _pairs(estimates),
        "named_form": "" if estimates is None else form_text(estimates.expression),
        "caveat": "" if estimates is None else caveat(estimates),
        "error_basis": "" if estimates is None else error_basis(estimates, family),
    }


def page_values(result: Result) -> dict[str, Any]:
    model, plots, ladder = result.model, Plots(result), result.model.ladder
    sizes = [each.terms for each in ladder.formulas] if ladder else [None]
    calculators = {terms or 0: _calculator(model.with_terms(terms)) for terms in sizes}
    chosen = ladder.chosen_terms if ladder else 0
    return {
        **constants_values(model, result.rows),
        **calculators[chosen],
        "calculators": calculators,
        "chosen_terms": chosen,
        "cautions": wording.cautions(result),
        "result": result,
        "model": model,
        "title": wording.title(model),
        "predicted": wording.predicted(model),
        "censored": result.rows is not None and result.rows.censored is not None,
        "ladder": ladder,
        "stability": "" if ladder is None else wording.stability_sentence(ladder.chosen),
        "panels": {kind: plots.panels(kind) for kind in plots.kinds},
        "effects": plots.effects,
        "version": version("steadfit"),
    }
