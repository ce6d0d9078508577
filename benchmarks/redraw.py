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


def _tlgp() -> pd.DataFrame:
    runs = read("tlgp").groupby(["name", "method"])
    return runs[["test", "train", "nodes", "weight_gap"]].median().assign(runs=runs.size())


def _controls() -> pd.DataFrame:
    results = read("vrgp")
    runs = results.groupby("method")
    by_set = results.groupby(["method", "name"])[["train", "test"]].median()
    table = by_set.groupby("method").mean().join(runs[["nodes", "seconds"]].median())
    against = {
        m: vrgp.tally(results, "variance", m, "test") for m in table.index if m != "variance"
    }
    return table.assign(runs=runs.size(), variance_tests_better_similar_worse=pd.Series(against))


TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "pmlb": lambda: pmlb.summary(read("pmlb")),
    "pmlb-1000": lambda: pmlb.summary(read("pmlb-1000")),
    "honesty": lambda: honesty.summary(read("honesty")),
    "laws": lambda: laws.summary(read("laws")),
    "curves": lambda: laws.curve_summary(read("curves")),
    "transfer": lambda: transfer.summary(read("transfer")),
    "ways": lambda: transfer.ways_summary(read("ways")),
    "speed": lambda: read("speed").set_index("task"),
    "evaluation": lambda: read("evaluation").set_index("rows"),
    "size": lambda: read("size").set_index("task"),
    "tlgp": _tlgp,
    "vrgp": _controls,
}


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def markdown(table: pd.DataFrame) -> str:
    table = table.reset_index()
    header = [name.replace("_", " ") for name in table]
    rows = [
        header,
        ["---"] * len(header),
        *(map(_cell, row) for row in table.itertuples(index=False)),
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def redrawn(page: Path) -> str:
    return _MARKED.sub(lambda m: m[1] + markdown(TABLES[m[2]]()) + m[3], page.read_text("utf-8"))


def accuracy_against_size() -> Figure:
    table, figure = pmlb.summary(read("pmlb")), Figure(figsize=(6, 3.8), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="median nodes", ylabel="test R²")
    axes.spines[["top", "right"]].set_visible(False)
    for method, row in table.iterrows():
        if pd.notna(row["nodes"]):
            axes.plot(row["nodes"], row["r2"], "o", color="#1f5a8a")
            axes.annotate(method, (row["nodes"], row["r2"]), (6, 2), textcoords="offset points")
    box = table[table["nodes"].isna()].iloc[0]
    axes.axhline(box["r2"], color="#9aa5ae", linestyle="--", label=f"best black box: {box.name}")
    axes.set_xlim(3, 300)
    axes.legend(frameon=False, loc="lower left")
    return figure


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(redrawn(page), "utf-8")
    accuracy_against_size().savefig(DOCS / "accuracy.png", dpi=110)
