"""Constants, competing forms and answers, as tables for the terminal."""

import math
from typing import Any

import pandas as pd

from steadfit._columns.cells import name_order
from steadfit._columns.numerals import text_of
from steadfit._export.aligning import aligned
from steadfit._export.text import headline
from steadfit._expression.digits import roughly, rounded_to_error
from steadfit._inference.conclusions import p_text
from steadfit._model.assessment import two_places
from steadfit._model.constants_table import constants_table, shown_unit, uncertainty
from steadfit._model.estimates import Estimates
from steadfit._model.family import Family
from steadfit._model.ladder import Ladder

_MOST_CURVES = 5


def figure_cells(table: pd.DataFrame) -> list[list[str]]:
    """Each row's estimate, error and interval, to the digits that its uncertainty leaves."""
    texts = [
        [rounded_to_error(x, uncertainty(row)) for x in (row.estimate, row.low, row.high)]
        for row in table.itertuples()
    ]
    widest = max(len(high) for *_, high in texts)
    return [
        [estimate, rounded_to_error(error, error), f"{low} to {high:>{widest}}" if low else ""]
        for (estimate, low, high), error in zip(texts, table["error"], strict=True)
    ]


def _ratio(row: Any) -> str:
    """An odds or rate ratio with its interval, where the constant has one."""
    if math.isnan(ratio := getattr(row, "ratio", math.nan)):
        return ""
    if math.isnan(row.error):
        return roughly(ratio)
    # A wide interval spans decades, so each end gets its own place.
    ends = ratio, row.ratio_low, row.ratio_high
    texts = (rounded_to_error(x, ratio * row.error if row.error < 1 else x) for x in ends)
    return "{} ({} to {})".format(*texts)


def quantities_text(
    table: pd.DataFrame, by: str | None, heading: str = "Quantity", ratio: str = ""
) -> str:
    """Constants, or what follows from them, with any `p` and `ratio` that the table has."""
    has_levels, names = table["level"].notna().any(), list(dict.fromkeys(table["name"]))
    rows = [
        [
            each.name,
            "all" * int(has_levels) if each.level is None else text_of(each.level),
            *figures,
            shown_unit(each),
            p_text(getattr(each, "p", math.nan)),
            _ratio(each),
            each.note,
        ]
        for each, figures in zip(table.itertuples(), figure_cells(table), strict=True)
    ]
    rows.sort(key=lambda row: (names.index(row[0]), name_order(row[1])))
    of_figures = ["Estimate", "Std. error", "95% interval", "Unit", "p", f"{ratio} (95%)"]
    return aligned([[heading, by or "", *of_figures, ""], *rows], "<<>>><><<")


def constants_text(estimates: Estimates, family: Family, *, only_shared: bool = False) -> str:
    table = constants_table(estimates)
    if only_shared:
        table = table[table["level"].isna()]
    # Few of a named curve's constants could be zero, so their p would only be in the way.
    if estimates.definitions:
        table = table.assign(p=math.nan)
    return quantities_text(table, estimates.by, "Constant", family.ratio.capitalize())


def comparison_text(estimates: Estimates, family: Family) -> str:
    forms = estimates.comparison[: None if estimates.kind == "form" else _MOST_CURVES]
    rows = [
        [
            f"{'*' if each.chosen else ' '} "
            f"{'searched terms' if each.form == '...' else each.form}",
            str(each.constants),
            *("" if x is None else f"{x:.1f}".replace("-", "−") for x in (each.bic, each.aicc)),
            two_places(each.r2),
        ]
        for each in forms
    ]
    quasi = "quasi-" * (family.is_discrete and estimates.deviation > 1 and bool(estimates.freedom))
    heading = ["  Form", "Constants", f"{quasi}BIC", f"{quasi}AICc", f"Held-out {family.measure}"]
    return aligned([heading, *rows], "<>>>>")


def ladder_text(ladder: Ladder) -> str:
    """A line for each size of formula. Yes or no has no typical error, and gets its Brier score."""
    chosen = ladder.chosen
    error = "error" if chosen.assessment.brier is None else "Brier"
    rows = [
        [
            "*" if each is chosen else "",
            str(each.terms),
            two_places(each.r2),
            roughly(each.assessment.brier or each.rmse),
            headline(each.equation),
        ]
        for each in ladder.formulas
    ]
    return aligned([["", "terms", chosen.assessment.measure, error, "formula"], *rows], "<>>><")


def sizes_text(ladder: Ladder) -> str:
    """Two lines: the ladder's sizes up to a little past the chosen one, and their scores."""
    formulas = [each for each in ladder.formulas if each.terms <= ladder.chosen_terms + 3][-12:]
    sizes = [f"[{each.terms}]" if each is ladder.chosen else str(each.terms) for each in formulas]
    scores = [two_places(each.r2) for each in formulas]
    measure = ladder.chosen.assessment.measure.capitalize()
    return aligned([["Terms", *sizes], [measure, *scores]], "<" + ">" * len(formulas))


def records(table: pd.DataFrame) -> Any:
    """A table as a list of dicts, with None for NaN and infinity, which JSON cannot hold."""
    is_held = table.notna() & ~table.isin([math.inf, -math.inf])
    return table.astype(object).where(is_held, None).to_dict("records")
