"""Yes or no, and counts, on real tables."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import d2_log_loss_score, d2_tweedie_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.methods import on_cells
from benchmarks.runner import Case, Options, grid, run
from benchmarks.suites import divided, suite
from steadfit import FormulaClassifier, FormulaRegressor
from steadfit._export.text import headline
from steadfit._fitting.glm import regress_in
from steadfit._model.family import FAMILIES

_ROWS = 200
_PENALTIES = np.logspace(-3, 2, 11)
_LEAST_MEAN = 0.005  # a forest can predict zero, whose deviance is infinite


def _penalised_glm(kind: str, _: int) -> Any:
    if kind == "yes_no":
        model, penalties = LogisticRegression(max_iter=1000), {"C": _PENALTIES}
    else:
        model, penalties = PoissonRegressor(max_iter=1000), {"alpha": _PENALTIES}
    loss = "neg_log_loss" if kind == "yes_no" else "neg_mean_poisson_deviance"
    return make_pipeline(StandardScaler(), GridSearchCV(model, penalties, scoring=loss))


def _random_forest(kind: str, seed: int) -> Any:
    forest = RandomForestClassifier if kind == "yes_no" else RandomForestRegressor
    return forest(300, min_samples_leaf=3, max_features=1 / 3, random_state=seed)


PEERS = {"penalised-glm": _penalised_glm, "random-forest": _random_forest}


def _peer_share(peer: Any, kind: str, X: Any, y: Any, X_test: Any, y_test: Any) -> float:
    model = on_cells(peer).fit(X, y)
    if kind == "yes_no":
        chances = model.predict_proba(X_test)[:, 1].clip(_LEAST_MEAN, 1 - _LEAST_MEAN)
        return d2_log_loss_score(y_test == model.classes_[1], chances)
    return d2_tweedie_score(y_test, model.predict(X_test).clip(_LEAST_MEAN, y.max()), power=1)


def score(data: Path, seed: int, kind: str, method: str, name: str) -> Case:
    X, y, X_test, y_test = divided(suite(kind)[name], seed, _ROWS)
    if method != "steadfit":
        return {"share": _peer_share(PEERS[method](kind, seed), kind, X, y, X_test, y_test)}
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
    keys, ours = ["kind", "method"], ["terms", "slope", "overstated", "coverage"]
    by_kind = results.reindex(columns=results.columns.union(ours)).groupby(keys)
    table = by_kind[["terms", "slope"]].median().join(by_kind[["overstated", "coverage"]].mean())
    table.insert(
        0, "share", results.groupby([*keys, "name"])["share"].median().groupby(keys).mean()
    )
    return table.assign(fits=by_kind.size())


def main(options: Options) -> pd.DataFrame:
    """The share of test deviance explained, with 200 training rows."""
    methods = options.methods or ("steadfit", *PEERS)
    cases = [
        case
        for seed in range(options.seeds or 4)
        for kind in ("yes_no", "counts")
        for case in grid(seed=[seed], kind=[kind], method=methods, name=suite(kind))
    ]
    return summary(run("families", score, cases, options))
