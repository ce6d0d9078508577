"""`steadfit export` and `steadfit ladder`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from steadfit._cli.console import deliver, refuse_to_overwrite
from steadfit._errors import SteadfitError, unknown
from steadfit._files import write_whole
from steadfit._formula.digits import roughly
from steadfit._formula.equation import Equation
from steadfit._formula.latex import to_latex
from steadfit._formula.python import to_python
from steadfit._formula.sql import to_sql
from steadfit._formula.text import headline, to_text
from steadfit._results.assessment import two_places
from steadfit._results.ladder import Ladder
from steadfit._results.model_file import SavedModel, read_model
from steadfit._results.subject import Subject


def _ladder_of(model: SavedModel) -> Ladder:
    if model.ladder is None:
        raise SteadfitError(f"A {model.method} model is one formula, with no ladder of sizes.")
    return model.ladder


def open_model(path: Path, terms: int | None) -> SavedModel:
    """The saved formula, or the one of that many terms on its ladder."""
    model = read_model(path)
    if terms is None:
        return model
    ladder = _ladder_of(model)
    return replace(
        model, equation=ladder.rung(terms).equation, ladder=replace(ladder, chosen_terms=terms)
    )


def run_ladder(path: Path) -> None:
    ladder = _ladder_of(read_model(path))
    print(f"  {'terms':>5} {'R²':>6} {'error':>8}  formula")
    for rung in ladder.rungs:
        mark = "*" if rung is ladder.chosen else " "
        print(
            f"{mark} {rung.terms:5} {two_places(rung.r2):>6} {roughly(rung.rmse):>8}  "
            f"{headline(rung.equation)}"
        )


def run_export(path: Path, kind: str, dialect: str, terms: int | None, out: Path | None) -> None:
    printers: dict[str, Callable[[Equation], str]] = {
        "text": to_text,
        "latex": to_latex,
        "python": to_python,
        "sql": lambda equation: to_sql(equation, dialect),
    }
    if kind not in {*printers, "excel"}:
        raise unknown("format", kind, [*printers, "excel"])
    refuse_to_overwrite(out, path)
    model = open_model(path, terms)
    if kind in printers:
        deliver(printers[kind](model.equation).rstrip("\n") + "\n", out)
        return
    if out is None:
        raise SteadfitError("A workbook cannot be printed. Name its file with --out formula.xlsx.")
    from steadfit._report.workbook import to_workbook

    write_whole(out, to_workbook(Subject(model)))
