"""Names in any script, in figures and in LaTeX, whatever the user's settings."""

import io
import warnings

import matplotlib
import numpy as np
import pandas as pd
import pytest

from steadfit import Formula, FormulaRegressor
from steadfit._columns.columns import describe, training_cells
from steadfit._expression.tree import Numeric, call
from steadfit._model.equation import Equation, Term
from steadfit._report.printing import image_file
from tests import programs

# Matplotlib's usual font lacks this letter, and another that comes with it has it.
RARE = "dose ⓐ"


@pytest.fixture(scope="module")
def model():
    X = pd.DataFrame({RARE: np.tile(np.arange(1.0, 9), 2), "kind": np.repeat(["_a", "ⓑ"], 8)})
    y = X[RARE] * np.repeat([1, 2], 8) + np.sin(np.arange(16))
    return FormulaRegressor(form=f"b * `{RARE}`", by="kind", random_state=0).fit(X, y)


def test_figures_ignore_the_users_settings(model, tmp_path):
    usual = image_file(model.plot("curve"), "png")
    theirs = {"text.usetex": True, "text.latex.preamble": r"\broken", "font.size": 30}
    with matplotlib.rc_context({**theirs, "savefig.facecolor": "red"}):
        assert image_file(model.plot("curve"), "png") == usual
        model.plot("residuals").savefig(io.BytesIO())
        model.report(tmp_path / "report.html")
        assert matplotlib.rcParams["text.usetex"]


@pytest.mark.parametrize("kind", ["curve", "effects"])
def test_a_letter_is_drawn_from_any_font_that_has_it(model, kind):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        model.plot(kind).savefig(io.BytesIO())


def test_a_level_may_start_with_an_underscore(model):
    legend = model.plot("curve").axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["_a", "ⓑ"]


def test_latex_keeps_any_script_and_brackets_a_base_with_an_exponent(tmp_path):
    columns = tuple(describe(training_cells(pd.DataFrame({"доза": [1.0, 2]}))).values())
    power = Term(1, call("pow", 3.5e-9, Numeric("доза")))
    formula = Formula(Equation("濃度", 0, (power,), columns))
    latex = formula.to_latex()
    assert r"{\left(3.5 \cdot 10^{-9}\right)}^" in latex
    assert r"\Umathchar 濃度\else" in latex
    assert r"\text{濃度}" in formula._repr_latex_()
    assert programs.compile_latex([latex], tmp_path).returncode == 0
