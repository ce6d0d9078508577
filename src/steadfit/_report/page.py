"""The report: one HTML file that needs nothing else."""

import base64
import io
import warnings
from importlib.metadata import version
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined

from steadfit._export.html import to_html
from steadfit._export.javascript import to_javascript
from steadfit._export.text import headline
from steadfit._expression.digits import roughly
from steadfit._model.assessment import two_places
from steadfit._model.intervals import Intervals
from steadfit._model.result import Result
from steadfit._report.plots import Panel, Plots, figure
from steadfit._tables.columns import Column, NumericColumn
from steadfit._tables.numerals import text_of


def _image(panel: Panel) -> str:
    svg = io.BytesIO()
    # The browser sets the text, so a letter that Matplotlib's font lacks is no loss.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "steadfit"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph")
        figure([panel]).savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _input(column: Column) -> dict[str, Any]:
    shared = {"name": column.name, "blanks": column.had_blanks}
    if isinstance(column, NumericColumn):
        return shared | {"low": column.low, "high": column.high, "fill": column.fill}
    return shared | {"labels": [text_of(label) for label in column.labels]}


def _interval(intervals: Intervals) -> dict[str, Any]:
    level = intervals.usual_level
    return {"level": level, "width": intervals.width(level), "relative": intervals.relative}


def to_page(result: Result) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(
        image=_image, roughly=roughly, two_places=two_places, headline=headline
    )
    model, plots, ladder = result.model, Plots(result), result.model.ladder
    interval = None if ladder is None else _interval(ladder.chosen.intervals)
    return environment.get_template("page.html").render(
        result=result,
        model=model,
        target=model.equation.target,
        formula=to_html(model.equation),
        ladder=ladder,
        panels=plots.panels,
        effects=plots.effects,
        inputs=[_input(column) for column in model.equation.columns],
        interval=interval,
        prediction=to_javascript(model.equation),
        version=version("steadfit"),
    )
