"""Constants, competing forms and answers, as tables for the terminal."""

import math
from collections.abc import Sequence

import pandas as pd

from steadfit._expression.digits import roughly
from steadfit._fitting.curves import CURVES
from steadfit._model.assessment import two_places
from steadfit._model.constants_table import constants_table
from steadfit._model.estimates import Estimates
from steadfit._tables.cells import name_order
from steadfit._tables.numerals import text_of

# An error is given to two digits, and its estimate to the same place. Without one, to this many.
_DIGITS = 6
# A double shows no more than this many.
_MOST_DIGITS = 12
_MOST_CURVES = 5


def aligned(rows: Sequence[Sequence[str]], sides: str) -> str:
    """`sides` has < or > for each column. A column with nothing under its heading is left out."""
    columns = [
        [f"{cell:{side}{max(map(len, cells))}}" for cell in cells]
        for side, cells in zip(sides, zip(*rows, strict=True), strict=True)
        if any(cells[1:])
    ]
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _beside(value: float, error: float) -> str:
    """To the place of the error's second digit."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if not 0 < error < math.inf:
        return roughly(value, _DIGITS)
    place = math.floor(math.log10(float(f"{error:.1e}"))) - 1
    size = math.floor(math.log10(max(abs(value), error)))
    if size - place >= _MOST_DIGITS:
        return roughly(value, _MOST_DIGITS)
    if -5 < size < 7:
        return f"{round(value, -place) + 0.0:.{max(-place, 0)}f}".replace("-", "−")
    mantissa = f"{value / 10.0**size:.{max(size - place, 0)}f}"
    return f"{mantissa.replace('-', '−')}e{size}"


def constants_text(estimates: Estimates) -> str:
    table, by = constants_table(estimates), estimates.by
    has_levels, names = table["level"].notna().any(), list(dict.fromkeys(table["name"]))
    rows = [
        [
            each.name,
            "all" * int(has_levels) if each.level is None else text_of(each.level),
            _beside(each.estimate, each.error),
            _beside(each.error, each.error),
            _beside(each.low, each.error),
            "" if math.isnan(each.error) else "to",
            _beside(each.high, each.error),
            each.note,
        ]
        for each in table.itertuples()
    ]
    rows.sort(key=lambda row: (names.index(row[0]), name_order(row[1])))
    widest = max(len(row[6]) for row in rows)
    rows = [
        [*row[:4], f"{row[4]} {row[5]} {row[6]:>{widest}}" if row[5] else "", row[7]]
        for row in rows
    ]
    heading = ["Constant", by or "", "Estimate", "Std. error", "95% interval", ""]
    basis = (
        "The errors follow from the rows' known deviations."
        if estimates.freedom is None
        else f"Residual standard error {roughly(estimates.deviation)} on {estimates.freedom:,} "
        f"degree{'s' * (estimates.freedom > 1)} of freedom."
    )
    return f"{aligned([heading, *rows], '<<>>><')}\n{basis}"


def comparison_text(estimates: Estimates) -> str:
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
    return aligned([["  Form", "Constants", "BIC", "AICc", "Held-out R²"], *rows], "<>>>>")


def curves_text() -> str:
    rows = [[f"{name}(x)", curve.formula] for name, curve in CURVES.items()]
    return aligned([["Curve", "Formula"], *rows], "<<")


def solutions_text(column: str, found: pd.DataFrame) -> str:
    rows = [[_plain(x) for x in row] for row in found.itertuples(index=False)]
    return aligned([[column, "95% low", "95% high"], *rows], ">>>")


def optimum_text(found: pd.Series) -> str:
    width = max(map(len, found.index))
    return "\n".join(f"{name:{width}}  {_plain(value)}" for name, value in found.items())


def _plain(value: str | float | bool) -> str:
    """As another command would take it."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.7g}"
    return text_of(value)
