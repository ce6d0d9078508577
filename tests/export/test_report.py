"""What a reader copies from the report, and what it warns of."""

import numpy as np
import pandas as pd

from steadfit import FormulaRegressor, VRGPRegressor
from tests import programs

X = pd.DataFrame({"x": np.linspace(1, 5, 30)})
COPIED = (
    "getSelection().selectAllChildren(document.querySelector('.card')); return "
    "String(getSelection())"
)


def test_copied_text_keeps_its_exponents_and_names_its_logarithm(tmp_path):
    model = FormulaRegressor(form="a * x ^ 2 + b * log(x)").fit(X, 3 * X.x**2 + 4 * np.log(X.x))
    model.report(tmp_path / "report.html")
    with programs.chromium() as browser:
        browser.get((tmp_path / "report.html").as_uri())
        copied = browser.execute_script(COPIED)
    assert "x^(2)" in copied
    assert "log is the natural logarithm" in copied


def test_a_published_method_says_that_it_was_not_scored(tmp_path):
    VRGPRegressor(population_size=10, generations=2, random_state=0).fit(X, X.x).report(
        tmp_path / "report.html"
    )
    assert "has not been scored on rows" in (tmp_path / "report.html").read_text("utf-8")
