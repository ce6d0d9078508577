"""`python -m benchmarks.redraw` rewrites the docs' tables and figure from the result files."""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks import honesty, laws, pmlb, transfer, vrgp
from benchmarks.runner import read

DOCS = Path(__file__).parents[1] / "docs"
_MARKED = re.compile(r"(<!-- table: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def _tlgp(results: pd.DataFrame) -> pd.DataFrame:
    runs = results.groupby(["name", "method"])
    return runs[["test", "train", "nodes", "weight_gap"]].median().assign(runs=runs.size())


def _controls(results: pd.DataFrame) -> pd.DataFrame:
    runs = results.groupby("method")
    by_set = results.groupby(["method", "name"])[["train", "test"]].median()
    table = by_set.groupby("method").mean().join(runs[["nodes", "seconds"]].median())
    against = {
        m: vrgp.tally(results, "variance", m, "test") for m in table.index if m != "variance"
    }
    return table.assign(runs=runs.size(), variance_tests_better_similar_worse=pd.Series(against))


SUMMARIES: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "pmlb": pmlb.summary,
    "pmlb-1000": pmlb.summary,
    "honesty": honesty.summary,
    "laws": laws.summary,
    "curves": laws.curve_summary,
    "transfer": transfer.summary,
    "ways": transfer.ways_summary,
    "speed": lambda results: results.set_index("task"),
    "evaluation": lambda results: results.set_index("rows"),
    "size": lambda results: results.set_index("task"),
    "tlgp": _tlgp,
    "vrgp": _controls,
}


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def markdown(study: str) -> str:
    if (results := read(study)).empty:
        return "This study has no results yet.\n"
    table = SUMMARIES[study](results).reset_index()
    header = [name.replace("_", " ") for name in table]
    rows = [
        header,
        ["---"] * len(header),
        *(map(_cell, row) for row in table.itertuples(index=False)),
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def redrawn(page: Path) -> str:
    return _MARKED.sub(lambda m: m[1] + markdown(m[2]) + m[3], page.read_text("utf-8"))


def accuracy_against_size() -> Figure:
    table, figure = pmlb.summary(read("pmlb")), Figure(figsize=(6, 3.8), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="median nodes", ylabel="test R²")
    axes.spines[["top", "right"]].set_visible(False)
    for method, row in table.iterrows():
        if pd.notna(row["nodes"]):
            axes.plot(row["nodes"], row["r2"], "o", color="#1f5a8a")
            axes.annotate(method, (row["nodes"], row["r2"]), (6, 2), textcoords="offset points")
    for method, r2 in table.loc[table["nodes"].isna(), "r2"].head(1).items():
        axes.axhline(r2, color="#9aa5ae", linestyle="--", label=f"best black box: {method}")
    axes.set_xlim(3, 300)
    axes.legend(frameon=False, loc="lower left")
    return figure


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(redrawn(page), "utf-8")
    accuracy_against_size().savefig(DOCS / "accuracy.png", dpi=110)
