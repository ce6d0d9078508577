"""The answers to questions, and the list of curves, as text for the terminal."""

import math
from datetime import datetime
from typing import Any

import pandas as pd

from steadfit._columns.dates import iso_text
from steadfit._columns.numerals import text_of
from steadfit._export.aligning import aligned
from steadfit._expression.digits import figure_text
from steadfit._fitting.curves import CURVES, LD50
from steadfit._inference.conclusions import p_text


def pairs_text(pairs: pd.DataFrame, by: str) -> str:
    def with_interval(row: Any, name: str) -> list[str]:
        value, low, high = (
            figure_text(getattr(row, name + end), 3) for end in ("", "_low", "_high")
        )
        return [value, f"{low} to {high}" * bool(low)]

    rows = [
        [
            *(text_of(each.level), text_of(each.other)),
            *(*with_interval(each, "difference"), *with_interval(each, "ratio")),
            p_text(each.p),
        ]
        for each in pairs.itertuples()
    ]
    headings = [by, "Against", "Difference", "95% interval", "Ratio", "95% interval", "p"]
    return aligned([headings, *rows], "<<>>>>>")


def solutions_text(column: str, target: str, found: pd.DataFrame) -> str:
    headings = {"equals": target, "value": column, "low": "95% low", "high": "95% high", "note": ""}
    headings["level"] = "Level"
    rows = [[_plain(x) for x in row] for row in found.itertuples(index=False)]
    sides = "".join("<" if name in ("level", "note") else ">" for name in found)
    return aligned([[headings[name] for name in found], *rows], sides)


def optimum_text(found: pd.Series) -> str:
    *rows, (_, low), (_, high) = ([name, _plain(value)] for name, value in found.items())
    return aligned([*rows, *([["95% band", f"{low} to {high}"]] if low else [])], "<<")


def _plain(value: str | float | bool | datetime) -> str:
    """A value as text that can be typed into a flag such as --at."""
    if isinstance(value, datetime):
        return "" if pd.isna(value) else iso_text(value)
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.7g}"
    return text_of(value)


def curve_lines() -> list[list[str]]:
    """Each curve's formula, its constants' meanings, its other names and what it derives."""
    blocks = []
    for name, curve in CURVES.items():
        derived = [x.name + " (of a chance)" * (x.name == LD50) for x in curve.derived]
        lists = {"Also called": curve.other_names, "Derives": derived}
        blocks.append(
            [
                f"{name}(x) = {curve.formula}",
                f"  {curve.meanings}.",
                *(f"  {label} {', '.join(items)}." for label, items in lists.items() if items),
            ]
        )
    return blocks
