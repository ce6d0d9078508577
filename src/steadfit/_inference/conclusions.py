"""A form's tests in sentences: what differs, by how much, and how surely."""

from collections.abc import Iterator

import pandas as pd

from steadfit._columns.numerals import text_of
from steadfit._errors import counted, listed
from steadfit._expression.digits import roughly
from steadfit._inference.comparisons import LACK_OF_FIT, SAME
from steadfit._model.constants_table import CONFIDENCE
from steadfit._model.estimates import Estimates, FitTest
from steadfit._model.levels_table import levels_not_compared

_LEAST_P = 1e-4  # a smaller one is not worth its digits


def p_text(p: float) -> str:
    return "" if pd.isna(p) else f"< {_LEAST_P}" if p < _LEAST_P else f"{p:.2g}"


def _with_p(p: float) -> str:
    return f"p {'' if p < _LEAST_P else '= '}{p_text(p)}"


def _figures(test: FitTest) -> str:
    return f"F = {roughly(test.statistic)}, {_with_p(test.p)}"


def conclusions(estimates: Estimates) -> Iterator[str]:
    same = {x.name.removeprefix(SAME): x for x in estimates.tests if x.name != LACK_OF_FIT}
    alike = {name: test for name, test in same.items() if test.p >= 1 - CONFIDENCE}
    for name in (name for name in same if name not in alike):
        extent = _extent(estimates, name)
        yield f"{name} differs by {estimates.by}: {extent} ({_figures(same[name])})."
    if alike:
        names = listed(f"{name} ({_with_p(test.p)})" for name, test in alike.items())
        yield f"The rows show no clear difference by {estimates.by} in {names}."
    left_out = len(levels_not_compared(estimates))
    levels = len({each.level for each in estimates.parameters} - {None}) - left_out
    if same and left_out:
        yield f"These tests and ranges leave out {counted(left_out, 'level')} with no curve."
    if same and levels > 2:
        several = f", but not for testing {len(same)} constants" * (len(same) > 1)
        which = "the other" if left_out else "all"
        yield f"Each p allows for {which} {levels:,} levels in one test{several}."
    for test in (each for each in estimates.tests if each.name == LACK_OF_FIT):
        finding = "The replicates show no lack of fit"
        if test.p < 1 - CONFIDENCE:
            finding = "There is lack of fit: the form misses by more than the replicates scatter"
        yield f"{finding} ({_figures(test)})."


def _extent(estimates: Estimates, name: str) -> str:
    """Words for how far a constant ranges over the tested levels in which it has an error."""
    left_out = levels_not_compared(estimates)
    tested = [p for p in estimates.parameters if p.name == name and p.level not in left_out]
    known = [p for p in tested if p.error or p.is_at_bound]
    own = {p.level: p.estimate for p in (known if known[1:] else tested) if p.level is not None}
    low, *between, high = sorted(own, key=own.__getitem__)
    least, most = (f"{roughly(own[level])} for {text_of(level)}" for level in (low, high))
    if between:
        return f"from {least} to {most}"
    return f"{most} against {least}, a difference of {roughly(own[high] - own[low])}"


def comparison_conclusion(name: str, pairs: pd.DataFrame) -> str:
    """A sentence that sums up the table of pairs that `compare_levels` gives."""
    if pairs["p"].isna().all():
        return "There is no p: a search chose what differs, or the rows leave it without an error."
    if len(pairs) > 1:
        differing = int((pairs["p"] < 1 - CONFIDENCE).sum())
        blank = int(pairs["p"].isna().sum())
        return (
            f"{name} clearly differs in {differing:,} of {counted(len(pairs) - blank, 'pair')}. "
            "Each p is corrected for their number by Holm's method; the intervals are not."
        ) + f" In {blank:,} more, a level has no curve, or no error for {name}." * bool(blank)
    (pair,) = pairs.itertuples()
    level, other, p = text_of(pair.level), text_of(pair.other), _with_p(pair.p)
    if pair.p >= 1 - CONFIDENCE:
        return f"The rows show no clear difference in {name} between {level} and {other} ({p})."
    side = "higher" if pair.difference > 0 else "lower"
    size = f", or {roughly(pair.ratio)} times as large" * bool(pair.ratio > 0)
    gap = roughly(abs(pair.difference))
    return f"{name} is {gap} {side} for {level} than for {other}{size} ({p})."
