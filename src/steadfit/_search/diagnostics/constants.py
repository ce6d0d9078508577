"""What the reader of a table of constants must know: a fit that is unfinished, or not unique."""

from collections.abc import Iterator

from steadfit._columns.numerals import text_of
from steadfit._errors import listed
from steadfit._expression.digits import roughly
from steadfit._model.estimates import NOT_SETTLED, TOO_FEW_ROWS, Estimates, Parameter
from steadfit._notes import Mention, Note
from steadfit._search.diagnostics.findings import Findings
from steadfit._search.diagnostics.repeated_measures import repeated_measure_notes
from steadfit._search.selection.final_formula import FinalFormula

# With fewer groups than this, Student's t is over a third wider than the normal distribution.
_FEW_GROUPS = 6


def constant_notes(findings: Findings, formula: FinalFormula) -> Iterator[str]:
    if (found := formula.scored.estimates) is None:
        return
    if not found.converged:
        yield Note(
            "The fit has not converged: its constants were still moving when it stopped, so they "
            "and their errors may be wrong.",
            kind="not converged",
            remedy=("Name fewer constants in ", Mention("random"), ".")
            if found.random
            else ("Fix or bound a constant with ", Mention("constants"), "."),
        )
    if found.other_optimum:
        values = listed(f"{x.name} = {roughly(x.estimate)}" for x in found.other_optimum)
        yield Note(
            f"Another optimum fits as well, with {values}. The rows cannot tell the two apart.",
            kind="other optimum",
            remedy=("To choose, bound a constant with ", Mention("constants"), "."),
        )
    if not found.is_plate:  # a plate's levels have notes of their own
        yield from _open_ends(found)
    yield from repeated_measure_notes(found, formula.scored.candidate, findings.selection.plan)
    groups = len(found.subjects) or (found.freedom or 0) + 1
    if found.dependence in ("groups", "random") and groups < _FEW_GROUPS:
        yield Note(
            f"Only {groups} groups stand behind the errors, however many rows they have. They "
            "settle little of how groups differ, so the intervals are wide and rough.",
            kind="few groups",
        )


def _open_ends(estimates: Estimates) -> Iterator[str]:
    by_ends: dict[tuple[bool, bool], list[Parameter]] = {}
    short = {each.level for each in estimates.levels if each.note == TOO_FEW_ROWS}
    for each in estimates.parameters:
        if each.note == NOT_SETTLED and each.interval is not None and each.level not in short:
            low, high = each.interval
            by_ends.setdefault((low is None, high is None), []).append(each)
    kinds = {
        (True, False): "only an upper limit",
        (False, True): "only a lower limit",
        (True, True): "no limit",
    }
    known = [
        f"{kind} for {listed(map(_named, by_ends[ends]))}"
        for ends, kind in kinds.items()
        if ends in by_ends
    ]
    if known:
        text = f"The rows give {'; '.join(known)}. Values far from the estimate fit about as well."
        yield Note(text, kind="not settled")


def _named(constant: Parameter) -> str:
    return constant.name + ("" if constant.level is None else f" of {text_of(constant.level)}")
