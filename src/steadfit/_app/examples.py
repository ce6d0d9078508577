"""Simulated tables to try, each with the choices that suit it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from steadfit._options.typed import typed_options
from steadfit._progress import Monitor
from steadfit._report.plots import Plots
from steadfit._report.printing import image_file
from steadfit._service.demo_table import demo_table
from steadfit._service.fitting import fit_inputs
from steadfit._service.inputs import Inputs

_SATURATION = {"form": ["saturation(dose)"]}


class Example(NamedTuple):
    title: str
    table: Callable[[], pd.DataFrame]
    choices: dict[str, list[str]]  # beyond the guess at y, x and levels


def _enzyme() -> pd.DataFrame:
    dose, top = np.tile([0.25, 0.5, 1, 2, 4, 8, 16, 32], 4), np.repeat([120, 200], 16)
    rate = top * dose / (2.5 + dose) + np.random.default_rng(0).normal(0, 5, 32)
    return pd.DataFrame(
        {"dose": dose, "strain": np.repeat(["wild", "mutant"], 16), "rate": rate.round(1)}
    )


def _risk() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    age, smokes = rng.integers(30, 80, 300), rng.random(300) < 0.4
    is_ill = rng.random(300) < expit(0.08 * (age - 62) + 1.4 * smokes)
    smoker, ill = (np.where(each, "yes", "no") for each in (smokes, is_ill))
    return pd.DataFrame(
        {"age": age, "smoker": smoker, "height": rng.normal(171, 9, 300).round(), "ill": ill}
    )


def _sales() -> pd.DataFrame:
    months = pd.date_range("2018-01-01", periods=72, freq="MS")
    sales = 200 + 1.5 * np.arange(72) + 60 * (months.month == 12)
    return pd.DataFrame(
        {"month": months, "sales": (sales + np.random.default_rng(0).normal(0, 6, 72)).round()}
    )


EXAMPLES = {
    "water": Example("Find a formula: water use and the weather", demo_table, {}),
    "enzyme": Example("Compare curves: two strains of an enzyme", _enzyme, _SATURATION),
    "risk": Example("Yes or no: who falls ill", _risk, {}),
    "sales": Example("Forecast: monthly sales", _sales, {"time": ["month"]}),
}


def rehearse() -> None:
    """Fit and draw a small table, which loads the code and the fonts that the user's will need."""
    table, options = _enzyme(), typed_options(_SATURATION | {"jobs": ["1"]})
    result = fit_inputs(Inputs(table[["dose"]], table["rate"], options), Monitor())
    image_file(Plots(result).figure("curve"), "svg")
