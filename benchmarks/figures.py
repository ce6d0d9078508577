"""The figures in the docs, each from the results of one study."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks import pmlb
from benchmarks.vrgp import CONTROLS, CURVE_GENERATIONS, CURVE_SETS, PUBLISHED

_BLUE, _GREY, _ORANGE = "#1f5a8a", "#9aa5ae", "#d9822b"
_STYLES = {
    "variance": {"color": _BLUE, "linewidth": 2.6, "zorder": 3},
    "none": {"color": "black", "linestyle": "--"},
    **{
        control: {"color": f"C{place}", "linewidth": 1.1}
        for place, control in enumerate(PUBLISHED[1:-1], 1)
    },
}


def _panels(rows: int, columns: int, size: tuple[float, float]) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False)
    for axes in panels.flat:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def accuracy_against_size(results: pd.DataFrame) -> Figure:
    table, (figure, [[axes]]) = pmlb.summary(results), _panels(1, 1, (6.4, 4))
    for method, row in table.iterrows():
        if pd.notna(row["nodes"]):
            axes.plot(row["nodes"], row["r2"], "o", color=_BLUE)
            axes.annotate(method, (row["nodes"], row["r2"]), (6, 2), textcoords="offset points")
        else:
            axes.axhline(row["r2"], color=_GREY, linestyle="--", linewidth=0.8, zorder=0)
            axes.annotate(method, (300, row["r2"]), color="dimgrey", va="center", fontsize=9)
    axes.set(xscale="log", xlim=(3, 300), xlabel="median nodes", ylabel="test R²")
    axes.xaxis.set_major_formatter("{x:g}")
    return figure


def _curve(results: pd.DataFrame, name: str, method: str, part: str) -> pd.Series:
    """The median over the seeds, by generation."""
    runs = results.loc[(results["name"] == name) & (results["method"] == method), f"{part}_curve"]
    medians = np.median(runs.tolist(), axis=0)
    return pd.Series(medians, CURVE_GENERATIONS[: len(medians)])


def by_generation(results: pd.DataFrame) -> Figure:
    figure, panels = _panels(2, len(CURVE_SETS), (11, 5.6))
    for row, part in zip(panels, ("train", "test"), strict=True):
        for axes, name in zip(row, CURVE_SETS, strict=True):
            for control in PUBLISHED:
                axes.plot(_curve(results, name, control, part), label=control, **_STYLES[control])
            axes.set(**{"title": name} if part == "train" else {"xlabel": "generation"})
        row[0].set_ylabel(f"{part} R²")
    legend = panels[0, 0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=len(PUBLISHED), frameon=False)
    return figure


def correlations(results: pd.DataFrame) -> pd.DataFrame:
    """Pearson's r between the median training and test R², over the generations."""

    def correlation(name: str, method: str) -> float:
        return _curve(results, name, method, "train").corr(_curve(results, name, method, "test"))

    columns = {m: [correlation(name, m) for name in CURVE_SETS] for m in ("variance", "none")}
    return pd.DataFrame(columns, pd.Index(CURVE_SETS, name="set"))


def train_beside_test(results: pd.DataFrame) -> Figure:
    figure, [panels] = _panels(1, len(CURVE_SETS), (11, 3))
    for axes, (name, r) in zip(panels, correlations(results)["variance"].items(), strict=True):
        for part, colour in (("train", _BLUE), ("test", _ORANGE)):
            axes.plot(_curve(results, name, "variance", part), color=colour, label=part)
        axes.set(title=f"{name}\nr = {r:.2f}", xlabel="generation")
    panels[0].set_ylabel("R² under variance")
    panels[0].legend(frameon=False)
    return figure


def size_and_time(results: pd.DataFrame) -> Figure:
    figure, [panels] = _panels(1, 2, (11, 3.4))
    for axes, measure in zip(panels, ("nodes", "seconds"), strict=True):
        runs = [results.loc[results["method"] == control, measure] for control in CONTROLS]
        axes.boxplot(runs, whis=(5, 95), showfliers=False, medianprops={"color": _BLUE})
        axes.set_xticklabels(CONTROLS, rotation=35, ha="right")
        axes.set(ylabel=measure, ylim=(0, None))
    return figure
