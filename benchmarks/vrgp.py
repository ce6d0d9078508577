"""The VR-GP paper's experiment: every control, on every PMLB set, at the paper's settings."""

import time
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.stats import wilcoxon
from sklearn.metrics import r2_score

from benchmarks.pmlb import set_names, split
from benchmarks.runner import Case, Options, grid, run
from steadfit import Formula, VRGPRegressor

# In the order of the paper's tables, followed by its two further comparisons.
PUBLISHED = ("variance", "parsimony", "rademacher", "grand", "iodc", "tikhonov", "wcrv", "none")
CONTROLS = (*PUBLISHED, "ground_truth", "surrogate")

# The sets whose curves the paper draws, and the generations at which we score them.
CURVE_SETS = ("195_auto_price", "201_pol", "230_machine_cpu", "294_satellite_image")
CURVE_GENERATIONS = (1, 5, 10, 20, 40, 70, 100, 150, 200)

VARIANTS: dict[str, dict[str, Any]] = {
    **{control: {"control": control} for control in CONTROLS},
    # At the paper's settings a run of WCRV takes some fifty times as long as the others.
    "wcrv": {"control": "wcrv", "population_size": 50, "generations": 40},
    "fresh_noise": {"fresh_noise": True},
    "noise_0.1": {"noise": 0.1},
    "noise_1.0": {"noise": 1.0},
}
WCRV_SEEDS = 6


def score(data: Path, method: str, name: str, seed: int) -> Case:
    X, y, X_test, y_test = split(data, name, seed)
    start = time.process_time()
    model = VRGPRegressor(random_state=seed, **VARIANTS[method]).fit(X, y)
    figures: Case = {"seconds": time.process_time() - start, "nodes": model.formula_.n_nodes}
    parts = {"train": (X, y), "test": (X_test, y_test)}
    figures |= {part: model.score(*rows) for part, rows in parts.items()}
    if name in CURVE_SETS and method in PUBLISHED:
        record = model._record  # history_ would write out every generation's formula
        models = [record.history[g - 1][0] for g in CURVE_GENERATIONS if g <= model.generations]
        formulas = [Formula(record.equation(each)) for each in models]
        for part, (rows, target) in parts.items():
            figures[f"{part}_curve"] = [r2_score(target, each.predict(rows)) for each in formulas]
    return figures


def tally(results: pd.DataFrame, first: str, second: str, measure: str) -> str:
    """On how many sets `first` is better, similar and worse: Wilcoxon's test at 0.05."""
    pairs = results.pivot_table(measure, ["name", "seed"], "method")[[first, second]].dropna()
    outcomes = []
    for _, differences in (pairs[first] - pairs[second]).groupby("name"):
        clear = differences.any() and wilcoxon(differences).pvalue < 0.05
        lead = (differences.abs().rank() * differences.apply(lambda x: (x > 0) - (x < 0))).sum()
        outcomes.append("similar" if not clear else "better" if lead > 0 else "worse")
    return "/".join(str(outcomes.count(each)) for each in ("better", "similar", "worse"))


def tallies(results: pd.DataFrame, measure: str) -> pd.DataFrame:
    present = [control for control in PUBLISHED if control in set(results["method"])]
    table = pd.DataFrame("", present[:-1], present[1:])
    for first, second in combinations(present, 2):
        table.loc[first, second] = tally(results, first, second, measure)
    return table


def main(options: Options) -> pd.DataFrame:
    """Sets on which each of VR-GP's controls tests better/similar/worse than each other."""
    seeds, methods = range(options.seeds or 30), options.methods or CONTROLS
    cases = grid(seed=seeds, method=methods, name=set_names(options.data))
    cases = [case for case in cases if case["method"] != "wcrv" or case["seed"] < WCRV_SEEDS]
    return tallies(run("vrgp", score, cases, options), "test")
