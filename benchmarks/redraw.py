"""`python -m benchmarks.redraw` rewrites the docs' tables and figures from the result files."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import (
    calibration,
    classes,
    cores,
    coverage,
    defaults,
    differences,
    evaluation,
    families,
    figures,
    honesty,
    laws,
    named_laws,
    nist,
    pmlb,
    questions,
    real_curves,
    repeated,
    series,
    speed,
    suites,
    tlgp,
    transfer,
    turns,
    untuned,
    vrgp,
    vrgp_tables,
)
from benchmarks.runner import read

DOCS = Path(__file__).parents[1] / "docs"
_MARKED = re.compile(r"(<!-- table: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
_THIRDS = ["low_third", "middle_third", "high_third"]
_HONESTY = ["overstated", "two_errors_below", "coverage", *_THIRDS]

Summary = Callable[[pd.DataFrame], pd.DataFrame]


def _by(column: str) -> Summary:
    return lambda results: results.set_index(column)


def _without(summary: Summary, *columns: str) -> Summary:
    return lambda results: summary(results).drop(columns=list(columns))


def _honesty_of_tables(results: pd.DataFrame) -> pd.DataFrame:
    return suites.table_summary(results).xs("steadfit", level="method")[_HONESTY]


def _range_of_questions(results: pd.DataFrame) -> pd.DataFrame:
    table = questions.summary(results).drop(columns="fits")
    kinds = table.drop(index="all")
    rows = {"all": table.loc["all"], "least": kinds.min(), "most": kinds.max()}
    return pd.DataFrame(rows).T.rename_axis("kinds")


def _means_of_sources(results: pd.DataFrame) -> pd.DataFrame:
    errors = transfer.source_summary(results).drop(index="mean")
    auc = errors.pop("AUC").mean()
    worse = errors.gt(errors["none"], axis="index").sum()
    table = pd.DataFrame({"mean": errors.mean(), "tables_worse_than_with_none": worse})
    return table.assign(AUC=pd.Series({"half mirrored": auc}))


def _tlgp_by_task(results: pd.DataFrame) -> pd.DataFrame:
    """Test RSE, nodes and seconds in one cell, as the docs quote the paper's."""
    figures = tlgp.summary(results)[["test", "nodes", "seconds"]]
    cells = figures.apply(lambda row: ", ".join(map(_cell, row.dropna())), axis=1)
    return cells.unstack().loc[cells.index.unique("name"), list(tlgp.METHODS)]


# A name's first word is that of the result file.
TABLES: dict[str, Summary] = {
    "pmlb": pmlb.summary,
    "pmlb-1000": _without(pmlb.summary, "steadfit_there"),
    "tables": _without(suites.table_summary, *_HONESTY),
    "tables honesty": _honesty_of_tables,
    "stability": suites.stability_summary,
    "pairs": suites.pair_summary,
    "honesty": honesty.summary,
    "defaults": defaults.summary,
    "defaults-real": defaults.real_summary,
    "calibration": calibration.summary,
    "laws": laws.summary,
    "units": laws.unit_summary,
    "untuned": untuned.summary,
    "curves": laws.curve_summary,
    "named-laws": named_laws.summary,
    "real-curves": _without(real_curves.summary, "fits"),
    "nist": nist.summary,
    "nist-search": nist.search_summary,
    "coverage": coverage.summary,
    "questions": _range_of_questions,
    "random-auto": repeated.choice_summary,
    "plates": _by("levels"),
    "families": families.summary,
    "classes": classes.summary,
    "series": series.summary,
    "time": series.trial_summary,
    "transfer": transfer.summary,
    "sources": _means_of_sources,
    "differences": differences.summary,
    "check": differences.check_summary,
    "speed": speed.summary,
    "limit": evaluation.limit_summary,
    "fit-times": _by("task"),
    "extremes": _by("task"),
    "untuned-tables": _without(suites.table_summary, "steadfit_there", *_THIRDS),
    "app": _by("task"),
    "cores": cores.summary,
    "evaluation": _by("rows"),
    "size": turns.shares,
    "tlgp": _tlgp_by_task,
    "tlgp significance": tlgp.significance,
    "tlgp readings": tlgp.reading_summary,
    "tlgp-pairs": tlgp.pair_summary,
    "definitions": vrgp.definition_summary,
    "vrgp": vrgp_tables.overview,
    "vrgp automatic": vrgp_tables.automatic,
    "vrgp-auto": vrgp_tables.automatic_in_turns,
    "vrgp test": partial(vrgp_tables.tallies, "test"),
    "vrgp train": partial(vrgp_tables.tallies, "train"),
    "vrgp further": vrgp_tables.further,
    "vrgp noise": vrgp_tables.noise,
    "vrgp correlations": figures.correlations,
}
FIGURES = {
    "pmlb-accuracy": figures.accuracy_against_size,
    "vrgp-generations": figures.by_generation,
    "vrgp-correlation": figures.train_beside_test,
    "vrgp-size-and-time": figures.size_and_time,
}


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def markdown(name: str) -> str:
    table = TABLES[name](read(name.split()[0])).reset_index()
    header = [column.replace("1e_", "1e-").replace("_", " ") for column in table]
    rows = [
        header,
        ["---"] * len(header),
        *(map(_cell, row) for row in table.itertuples(index=False)),
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def redrawn(page: Path) -> str:
    return _MARKED.sub(lambda m: m[1] + markdown(m[2]) + m[3], page.read_text("utf-8"))


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(redrawn(page), "utf-8")
    for name, draw in FIGURES.items():
        draw(read(name.split("-")[0])).savefig(DOCS / "figures" / f"{name}.png", dpi=100)
