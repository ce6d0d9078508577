"""An honest score for the published methods, which do not assess themselves."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from steadfit._discovery.folds import make_folds
from steadfit._discovery.scores import score
from steadfit._errors import SteadfitError
from steadfit._estimators.training import LEAST_ROWS, group_codes, training_rows


def fit_and_cross_validate(
    model: Any, X: pd.DataFrame, y: pd.Series, extras: dict[str, Any]
) -> dict[str, float]:
    """Fit on all rows, and refit on the default method's folds for `r2` and `rmse`."""
    weights, groups = extras.get("sample_weight"), extras.get("groups")
    source = {"source": extras["source"]} if "source" in extras else {}
    rows = training_rows(X, y, weights, model.categorical)
    folds = make_folds(
        rows, group_codes(groups, rows, len(X)), np.random.default_rng(model.random_state)
    )
    if len(rows) - np.bincount(folds.of_row).max() < LEAST_ROWS:
        raise SteadfitError(
            f"Too few rows: each fold of the assessment must leave {LEAST_ROWS} to fit."
        )
    model.fit(X, y, weights, **source)
    predictions = np.empty(len(rows))
    for fold in range(len(folds)):
        train, test = rows.take(~folds.held_out(fold)), rows.take(folds.held_out(fold))
        refit = clone(model).fit(X.iloc[train.positions], train.target, train.weights, **source)
        predictions[folds.held_out(fold)] = refit.formula_.predict(X.iloc[test.positions])
    return score(rows, folds, predictions)._asdict()
