"""The workbook's and the calculator's intervals against `predict_interval`."""

from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest

from steadfit import FormulaRegressor
from tests import programs
from tests.export.test_exports import TYPE_A_ROW

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
_rng = np.random.default_rng(2)
# A column may have the name that the interval's formulas give to the prediction.
X = pd.DataFrame({"prediction": np.tile(np.linspace(1, 9, 30), 2), "lot": np.repeat([*"pq"], 30)})
_x, _noise = X.prediction, _rng.normal(size=60)
NEW = pd.DataFrame({"prediction": [12.0], "lot": ["q"]})
CASES = {
    "counts": (_rng.poisson(np.exp(0.3 * _x)), {"family": "poisson"}, {}),
    "shares": (
        _rng.binomial(30, _x / 12) / 30,
        {"family": "binomial"},
        {"sample_weight": np.full(60, 30)},
    ),
    "power": (3 * _x * (1 + _noise / 10), {"variance": "power"}, {}),
    "level": (_x + _noise * np.repeat([0.1, 1], 30), {"variance": "level", "by": "lot"}, {}),
    "clipped": (_x + _noise / 5, {"clip": True}, {}),
}


@cache
def fitted(case):
    y, options, extras = CASES[case]
    model = FormulaRegressor(form="a + b * prediction", effort=0.05, random_state=0, **options)
    return model.fit(X, np.asarray(y), **extras)


@pytest.mark.parametrize("case", CASES)
def test_the_workbook(case, tmp_path):
    model = fitted(case)
    model.workbook(tmp_path / "formula.xlsx")
    book = openpyxl.load_workbook(tmp_path / "formula.xlsx")
    for place, name in enumerate(model.formula_.columns):
        programs.put(book["Formula"].cell(4 + place, 2), NEW[name][0])
    results = {row[0]: row[1] for row in programs.recalculated(book, tmp_path)["Formula"].values}
    ends = [results["90% interval, low"], results["90% interval, high"]]
    assert ends == pytest.approx(np.ravel(model.predict_interval(NEW)))


def test_the_calculator(tmp_path):
    with programs.chromium() as browser:
        for case in CASES:
            model, path = fitted(case), tmp_path / f"{case}.html"
            model.report(path)
            browser.get(path.as_uri())
            browser.execute_script(TYPE_A_ROW, NEW[model.formula_.columns].iloc[0].tolist())
            shown = browser.find_element("id", "interval").text.strip(")").split()[-3::2]
            ends = np.ravel(model.predict_interval(NEW))
            assert list(map(float, shown)) == pytest.approx(ends, rel=1e-3)
            assert ("A limit" in browser.find_element("id", "warning").text) == (case == "clipped")
