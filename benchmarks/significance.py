"""Whether paired differences are clearly above zero (1), clearly below (−1), or neither (0)."""

import numpy as np
import pandas as pd
from scipy.stats import norm, wilcoxon

LEVEL = 0.05


def by_wilcoxon(differences: pd.Series) -> int:
    if not differences.any() or wilcoxon(differences).pvalue >= LEVEL:
        return 0
    return int(np.sign(differences.abs().rank() @ np.sign(differences)))


def by_z_test(differences: pd.Series) -> int:
    clear = abs(differences.mean()) > norm.isf(LEVEL / 2) * differences.sem()
    return int(np.sign(differences.mean())) * bool(clear)


def differences(results: pd.DataFrame, first: str, second: str, measure: str) -> pd.Series:
    """By table and seed, wherever both methods have run."""
    figures = results.set_index(["method", "name", "seed"])[measure].sort_index()
    return (figures[first] - figures[second]).dropna()
