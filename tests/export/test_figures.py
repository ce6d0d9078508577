"""Figures for a journal, and the other things that go into a paper."""

import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats

from steadfit import FormulaClassifier, FormulaRegressor, SteadfitError
from steadfit._export.cell_formula import cell_formula
from steadfit._report.drawing import row_places
from steadfit._report.page import to_page
from steadfit._report.printing import image_file
from steadfit._service.outputs import constants_sheet
from tests import programs

TARGET = "Growth of the colony relative to the untreated plates (% of area)"
STRAINS = ["Strain from the northern field, 01", 'Strain from the northern field, "02"']
X = pd.DataFrame({"dose": np.tile([0, 1, 2, 4, 8, 16.0], 6), "strain": np.repeat(STRAINS, 18)})
y = pd.Series(
    90 * X.dose / (np.repeat([2, 5], 18) + X.dose) + np.random.default_rng(0).normal(0, 2, 36),
    name=TARGET,
)


@pytest.fixture(scope="module")
def model():
    return FormulaRegressor(form="saturation(dose)", by="strain", random_state=0).fit(X, y)


def test_names_are_whole_and_stay_text(model):
    figure = model.plot("curve", width=89, title="$5 a plate, or $6")
    svg = io.StringIO()
    figure.savefig(svg, format="svg")
    words = " ".join(re.findall(r">([^<]+)</text>", svg.getvalue())).replace("&quot;", '"')
    assert all(name in words for name in (TARGET, *STRAINS, "$5 a plate, or $6"))
    assert b"/FontFile2" in image_file(figure, "pdf")
    figure.draw_without_rendering()
    inches = figure.get_tightbbox()
    assert min(inches.x0, inches.y0) >= 0
    assert inches.x1 <= figure.get_figwidth() == pytest.approx(89 / 25.4)
    handles = figure.axes[0].get_legend().legend_handles
    assert len({x.get_marker() for x in handles}) == len({x.get_color() for x in handles}) == 2


def test_the_axes_are_the_users(model):
    assert model.plot("curve").axes[0].get_xscale() == "symlog"
    asked = {"x_scale": "linear", "y_range": (0, 120), "x_title": "µM", "legend": "none"}
    (axes,) = model.plot("curve", band="none", **asked).axes
    assert (axes.get_xscale(), axes.get_ylim(), axes.get_xlabel()) == ("linear", (0, 120), "µM")
    assert axes.get_legend() is None
    assert not axes.collections


def test_a_time_course_is_linear_however_it_was_sampled():
    hours = pd.DataFrame({"Time (h)": [0.25, 0.5, 1, 2, 4, 8, 16, 32]})
    level = 9 * np.exp(-0.2 * hours["Time (h)"]) + 0.1 * np.cos(np.arange(8))
    model = FormulaRegressor(form="exponential(`Time (h)`)", random_state=0).fit(hours, level)
    assert model.plot("curve").axes[0].get_xscale() == "linear"


@pytest.mark.parametrize("points", ["sd", "sem", "ci"])
def test_error_bars(model, points):
    axes = model.plot("curve", points=points, levels=STRAINS[1]).axes[0]
    ((_, _, (bars,)),) = axes.containers
    own = y[(X.strain == STRAINS[1]) & (X.dose == 16)]
    reach = {"sd": own.std(), "sem": own.sem(), "ci": stats.t.ppf(0.975, 2) * own.sem()}[points]
    assert bars.get_segments()[-1][:, 1] == pytest.approx([own.mean() - reach, own.mean() + reach])


def test_each_point_can_be_found(model):
    figure = model.plot("curve", residuals=True)
    image_file(figure, "svg")
    places = list(row_places(figure))
    assert sorted(each.row for each in places) == sorted([*X.index, *X.index])
    assert min(places, key=lambda each: each.top).row == y.idxmax()


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("curve", {"widht": 89}, "Did you mean 'width'"),
        ("curve", {"y_range": (5, 1)}, "from a lower number"),
        ("curve", {"levels": ["south"]}, "no level 'south'"),
        ("residuals", {"points": "sd"}, "does not go with the residuals plot"),
    ],
)
def test_wrong_settings_are_refused(model, kind, settings, message):
    with pytest.raises(SteadfitError, match=message):
        model.plot(kind, **settings)


def test_yes_or_no_shows_the_observed_shares():
    doses = pd.DataFrame({"dose": np.repeat([1.0, 2, 3], 10)})
    died = np.concatenate([np.arange(10) < count for count in (2, 5, 9)])
    model = FormulaClassifier(form="a + b * dose", random_state=0).fit(doses, died)
    ((shares, _, _),) = model.plot("curve").axes[0].containers
    assert shares.get_ydata().tolist() == pytest.approx([0.2, 0.5, 0.9])


def test_the_constants_are_fit_to_print(model):
    sheet = openpyxl.load_workbook(io.BytesIO(constants_sheet(model._result()))).active
    title, headers, first, *_, last = sheet.values
    assert "top × dose / (half + dose)" in title[0]
    assert headers[:4] == ("Quantity", "strain", "Estimate", "Standard error")
    top = model.constants_.iloc[0]
    assert 0.1 <= top.error < 1
    assert first[2:4] == (round(top.estimate, 2), round(top.error, 2))
    assert last[0].startswith("Fitted to 36 rows.")
    assert sheet.column_dimensions["B"].width > len(STRAINS[0])


def test_the_reports_formula_leaves_the_constants_to_their_table(model):
    card = to_page(model._result()).partition('<div class="card">')[2].partition("</div>")[0]
    assert "<var>half</var>" in card
    assert "otherwise" not in card
    assert "blank" not in card


def test_the_formula_of_one_cell_predicts(model, tmp_path):
    formula, remark = cell_formula(model._equation)
    assert "dose in A2, strain in B2" in remark
    book = openpyxl.Workbook()
    book.active.append(["dose", "strain"])
    book.active.append([16, STRAINS[1], formula])
    found = programs.recalculated(book, tmp_path).active["C2"].value
    assert found == pytest.approx(model.predict(X.tail(1))[0])
