"""The VR-GP study's tables, beside the paper's."""

from collections.abc import Sequence

import pandas as pd

from benchmarks.significance import by_wilcoxon, differences
from benchmarks.vrgp import CONTROLS, FURTHER, NOISE_VARIANTS, PUBLISHED

# Tables 2 and 3 of the paper: each control of PUBLISHED against those after it.
_PAPER = {
    "test": (
        "23/10/9 32/10/0 23/15/4 31/10/1 35/5/2 22/14/6 35/2/5",
        "24/13/5 17/17/8 18/18/6 18/24/0 17/18/7 28/10/4",
        "6/11/25 11/15/16 9/13/20 5/12/25 17/5/20",
        "22/17/3 20/20/2 14/23/5 20/15/7",
        "11/20/11 12/14/16 19/10/13",
        "6/23/13 16/16/10",
        "17/15/10",
    ),
    "train": (
        "28/8/6 42/0/0 32/7/3 25/14/3 25/10/7 35/6/1 0/0/42",
        "40/2/0 30/10/2 20/16/6 20/11/11 35/6/1 0/0/42",
        "0/3/39 1/3/38 0/1/41 1/11/30 0/0/42",
        "9/16/17 5/19/18 28/9/5 0/0/42",
        "10/14/18 30/6/6 0/0/42",
        "31/7/4 0/0/42",
        "0/0/42",
    ),
}


def tally(results: pd.DataFrame, first: str, second: str, measure: str) -> str:
    """On how many sets `first` is better, similar and worse."""
    outcomes = differences(results, first, second, measure).groupby("name").apply(by_wilcoxon)
    return "/".join(str((outcomes == each).sum()) for each in (1, 0, -1))


def tallies(measure: str, results: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame("", pd.Index(PUBLISHED[:-1], name="control"), PUBLISHED[1:])
    for place, (first, row) in enumerate(zip(PUBLISHED, _PAPER[measure], strict=False)):
        for second, paper in zip(PUBLISHED[place + 1 :], row.split(), strict=True):
            table.loc[first, second] = f"{tally(results, first, second, measure)} ({paper})"
    return table


def overview(results: pd.DataFrame, methods: Sequence[str] = CONTROLS) -> pd.DataFrame:
    runs = results.groupby("method")
    by_set = results.groupby(["method", "name"])[["train", "test"]].median()
    table = by_set.groupby("method").mean().join(runs[["nodes", "seconds"]].median())
    return table.assign(runs=runs.size()).reindex(pd.Index(methods, name="method"))


def _against_variance(results: pd.DataFrame, methods: tuple[str, ...]) -> pd.DataFrame:
    columns = {
        f"variance_against_it,_{measure}": [tally(results, "variance", m, measure) for m in methods]
        for measure in ("train", "test")
    }
    return pd.DataFrame(columns, pd.Index(methods, name="method"))


def further(results: pd.DataFrame) -> pd.DataFrame:
    return _against_variance(results, FURTHER)


def noise(results: pd.DataFrame) -> pd.DataFrame:
    """On the sets and seeds of the variants alone."""
    splits = results.loc[results["method"].isin(NOISE_VARIANTS), ["name", "seed"]]
    subset = results.merge(splits.drop_duplicates())
    table = overview(subset, ("variance", *NOISE_VARIANTS))
    return table.join(_against_variance(subset, NOISE_VARIANTS))


def automatic(results: pd.DataFrame) -> pd.DataFrame:
    methods = ("auto", "variance", "none")
    table = overview(results, methods)[["train", "test", "nodes", "runs"]]
    return table.assign(
        against_none=[*(tally(results, m, "none", "test") for m in methods[:2]), ""]
    )


def automatic_in_turns(results: pd.DataFrame) -> pd.DataFrame:
    def summary(runs: pd.DataFrame) -> pd.DataFrame:
        table = overview(runs, ("auto", "variance"))[["test", "nodes", "runs"]]
        seconds = runs.groupby("method")["seconds"].sum()
        return table.assign(share_of_the_time=seconds / seconds["variance"])

    return pd.concat(
        {name: summary(runs) for name, runs in results.groupby("tables")}, names=["suite"]
    )
