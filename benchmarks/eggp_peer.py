"""eggp, held to a budget."""

import os
from multiprocessing import TimeoutError, get_context
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

# eggp is asked to stop after the first, and is ended after the second. It runs over while it
# finishes its longest formulas, so each further try allows shorter ones.
_SECONDS, _MOST_SECONDS = 10, 40
_SIZES = (30, 15, 7)


def _search(X: np.ndarray, y: np.ndarray, size: int) -> Any:
    os.environ["GHCRTS"] = "-N1"  # one core, as for every method
    from eggp import EGGP

    functions = "add,sub,mul,aq,square,sin,logabs,sqrtabs"
    return EGGP(maxSize=size, nonterminals=functions, max_time=_SECONDS).fit(X, y)


class Eggp(RegressorMixin, BaseEstimator):
    """It searches in a child process, since only a process can be stopped from outside."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        for size in _SIZES:
            with get_context("spawn").Pool(1) as child:
                try:
                    self.model_ = child.apply_async(_search, (X, y, size)).get(_MOST_SECONDS)
                except TimeoutError:
                    continue
            self.nodes_ = int(self.model_._best_row()["size"])
            return self
        raise RuntimeError(f"eggp did not end within {_MOST_SECONDS} seconds at any size.")

    def predict(self, X: np.ndarray) -> np.ndarray:
        """A formula may be a constant, or have no value on some rows."""
        return np.nan_to_num(np.zeros(len(X)) + self.model_.predict(X))
