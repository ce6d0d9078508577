"""Yes or no, and counts, on real tables."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import d2_log_loss_score, d2_tweedie_score

from benchmarks.runner import Case, Options, grid, run
from benchmarks.suites import divided, suite
from steadfit import FormulaClassifier, FormulaRegressor
from steadfit._export.text import headline
from steadfit._fitting.glm import regress_in
from steadfit._model.family import FAMILIES

_ROWS = 200


def score(data: Path, seed: int, kind: str, name: str) -> Case:
    X, y, X_test, y_test = divided(suite(data, kind)[name], seed, _ROWS)
    if kind == "yes_no":
        model = FormulaClassifier(random_state=seed).fit(X, y)
        y_test, means = (
            (y_test == model.classes_[1]).to_numpy(float),
            model.predict_proba(X_test)[:, 1],
        )
        figures = {"share": d2_log_loss_score(y_test, means)}
    else:
        model = FormulaRegressor(family="poisson", random_state=seed).fit(X, y)
        y_test, means, (low, high) = (
            y_test.to_numpy(float),
            model.predict(X_test),
            model.predict_interval(X_test),
        )
        figures = {
            "share": d2_tweedie_score(y_test, means, power=1),
            "coverage": np.mean((low <= y_test) & (y_test <= high)),
        }
    family = FAMILIES["binomial" if kind == "yes_no" else "poisson"]
    slope = regress_in(family, family.link(means)[None], y_test, np.ones(len(means)))[1][0]
    return figures | {
        "terms": len(model.formula_.terms),
        "overstated": model.assessment_.r2 - figures["share"],
        "slope": slope if np.ptp(means) else None,
        "formula": headline(model.formula_._equation),
    }


def summary(results: pd.DataFrame) -> pd.DataFrame:
    by_kind = results.groupby("kind")
    table = by_kind[["terms", "slope"]].median().join(by_kind[["overstated", "coverage"]].mean())
    table.insert(
        0, "share", results.groupby(["kind", "name"])["share"].median().groupby("kind").mean()
    )
    return table.assign(fits=by_kind.size())


def main(options: Options) -> pd.DataFrame:
    """The share of test deviance explained, with 200 training rows."""
    cases = [
        case
        for seed in range(options.seeds or 4)
        for kind in ("yes_no", "counts")
        for case in grid(seed=[seed], kind=[kind], name=suite(options.data, kind))
    ]
    return summary(run("families", score, cases, options))
