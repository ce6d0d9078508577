"""A fitted model, as the terminal shows it."""

import json
import math
import shutil
import textwrap
from dataclasses import asdict
from typing import Any

import pandas as pd

from steadfit._cli.tables import comparison_text, constants_text
from steadfit._export.text import headline, to_text
from steadfit._expression.digits import roughly
from steadfit._inference.comparisons import comparison_table
from steadfit._model.assessment import two_places
from steadfit._model.constants_table import caveat, constants_table
from steadfit._model.ladder import Ladder
from steadfit._model.result import Result

_WIDEST = 100


def _wrapped(lines: list[str]) -> str:
    width = min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)
    fill = textwrap.TextWrapper(width, subsequent_indent="  ", break_on_hyphens=False).fill
    return "\n".join(map(fill, lines))


def as_json(result: Result) -> str:
    equation, ladder = result.model.equation, result.model.ladder
    columns = [column.name for column in equation.columns]
    figures = {} if result.score is None else {**result.score._asdict(), "verdict": None}
    figures |= {} if ladder is None else asdict(ladder.chosen.assessment)
    if ladder is not None and (found := ladder.chosen.estimates) is not None:
        figures |= {
            "constants": _records(constants_table(found)),
            "constants_caveat": caveat(found) or None,
            "comparison": _records(comparison_table(found)),
        }
    return json.dumps(
        {"formula": to_text(equation), "rows": result.table_rows, "columns": columns, **figures}
    )


def _records(table: pd.DataFrame) -> Any:
    """With null for a number that JSON cannot hold."""
    is_held = table.notna() & ~table.isin([math.inf, -math.inf])
    return table.astype(object).where(is_held, None).to_dict("records")


def summary(result: Result) -> str:
    ladder = result.model.ladder
    assessed = result.score if ladder is None else _assessment(ladder)
    parts = [to_text(result.model.equation)]
    if ladder is not None and (found := ladder.chosen.estimates) and found.kind != "refit":
        parts += [constants_text(found)] if found.parameters else []
        parts += [comparison_text(found)] if len(found.comparison) > 1 else []
    return "\n\n".join([*parts, str(assessed)])


def ladder_table(ladder: Ladder) -> str:
    rows = (
        f"{'*' if each is ladder.chosen else ' '} {each.terms:5} {two_places(each.r2):>6} "
        f"{roughly(each.rmse):>8}  {headline(each.equation)}"
        for each in ladder.formulas
    )
    return "\n".join([f"  {'terms':>5} {'R²':>6} {'error':>8}  formula", *rows])


def _assessment(ladder: Ladder) -> str:
    score, verdict, *rest = str(ladder.chosen.assessment).split("\n")
    text = "\n".join([score, _wrapped([verdict, f"Expect {ladder.chosen.intervals}.", *rest])])
    return text if len(ladder.formulas) == 1 else f"{text}\n\n{_sizes(ladder)}"


def _sizes(ladder: Ladder) -> str:
    """The ladder, up to a little past the chosen size."""
    formulas = [each for each in ladder.formulas if each.terms <= ladder.chosen_terms + 3][-12:]
    rows = {
        "Terms": [f"[{r.terms}]" if r is ladder.chosen else str(r.terms) for r in formulas],
        "R²": [two_places(each.r2) for each in formulas],
    }
    return "\n".join(
        f"{name:5}" + "".join(f"{cell:>7}" for cell in cells) for name, cells in rows.items()
    )
