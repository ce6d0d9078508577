"""What a fit found out about its sources: whether they helped, and how they differ."""

import math
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from steadfit._errors import listed
from steadfit._expression.digits import roughly
from steadfit._model.family import Scale

OFFSET = "offset"


@dataclass(frozen=True)
class Difference:
    """A coefficient in the user's table less that in the source, with its 95% interval."""

    term: str  # or `OFFSET`, for the mean gap between the two on the user's rows
    difference: float
    low: float
    high: float
    in_source: float | None = None  # the coefficient there, if the source's formula has the term
    ratio_reach: float | None = None  # half the 95% interval of the user's coefficient over that

    @property
    def figures(self) -> tuple[float, float, float]:
        return self.difference, self.low, self.high

    @property
    def ratios(self) -> tuple[float, float, float] | None:
        """The user's coefficient over the source's, and its interval; if they have one sign."""
        if not self.in_source or (ratio := 1 + self.difference / self.in_source) <= 0:
            return None
        reach = self.ratio_reach or (self.high - self.difference) / abs(self.in_source)
        return ratio, ratio - reach, ratio + reach


@dataclass(frozen=True)
class SourceComparison:
    """How one source differs from the user's table."""

    number: int  # from 1, in the order in which the sources were given
    scale: Scale  # on which the differences are
    differences: tuple[Difference, ...] | None  # None if the tables could not be compared
    rows_sentence: str = ""  # which of its rows count less, and what marks them out

    def sentences(self, name: str) -> list[str]:
        """The differences in words, for a source that is called `name`."""
        found = []
        if self.differences:
            clauses = ", and ".join(_clauses(self.differences, self.scale))
            found.append(f"Compared with {name}, this table {clauses} (95% intervals).")
        elif self.differences is not None:
            found.append(f"These rows show no clear difference from {name}.")
        return [*found, *([f"In {name}, {self.rows_sentence}"] if self.rows_sentence else [])]


def _clauses(differences: tuple[Difference, ...], scale: Scale) -> list[str]:
    offsets, others = [], []
    terms_by_ratio: dict[str, list[str]] = {}
    for each in differences:
        if each.term == OFFSET:
            offsets.append(_offset_clause(each, scale))
        elif each.ratios:
            terms_by_ratio.setdefault(_with_interval(*each.ratios), []).append(each.term)
        else:
            change = _with_interval(*each.figures)
            others.append(f"has a coefficient of {each.term} that differs by {change}")
    ratios_in = (f"is {x} times as steep in {listed(terms)}" for x, terms in terms_by_ratio.items())
    return [*offsets, *ratios_in, *others]


def _offset_clause(offset: Difference, scale: Scale) -> str:
    if scale == "linear":
        word = "higher" if offset.difference > 0 else "lower"
        return f"is {_with_interval(*map(abs, offset.figures))} {word}"
    ratio = _with_interval(*(math.exp(min(figure, 700)) for figure in offset.figures))
    return f"has {ratio} times the odds" if scale == "logit" else f"is {ratio} times as high"


def _with_interval(estimate: float, *ends: float) -> str:
    return f"{roughly(estimate)} ({roughly(min(ends))} to {roughly(max(ends))})"


@dataclass(frozen=True)
class Transfer:
    """Whether the sources helped, judged on held-out rows of the user's own table.

    The verdict is "unclear" where the error is no lower, but other signs favour the source.
    """

    verdict: Literal["helped", "unclear", "did not help"]
    rmse_alone: float
    rmse_with_source: float
    sources: tuple[SourceComparison, ...] = ()

    @property
    def differences(self) -> pd.DataFrame:
        """What clearly differs: each `term` or the "offset", its `difference` (own − source), and
        the 95% interval's `low` and `high`. With several sources, `source` numbers them from 1.

        `attrs["scale"]` has each source's "linear", "log" or "logit", on which its figures are.
        """
        rows = [
            (each.term, *each.figures, source.number)
            for source in self.sources
            for each in source.differences or ()
        ]
        table = pd.DataFrame(rows, columns=["term", "difference", "low", "high", "source"])
        table.attrs["scale"] = [source.scale for source in self.sources]
        return table if self._has_several else table.drop(columns="source")

    @property
    def _has_several(self) -> bool:
        return any(source.number > 1 for source in self.sources)

    def __str__(self) -> str:
        outcome = {
            "helped": "helped",
            "unclear": "clearly resembles this table, so it was kept, but these rows show no gain",
            "did not help": "did not clearly help, so it was left out",
        }[self.verdict]
        errors = f"{roughly(self.rmse_with_source)} with it, {roughly(self.rmse_alone)} without"
        lines = [f"The source {outcome}: typical error {errors}."]
        for source in self.sources:
            lines += source.sentences(
                f"source {source.number}" if self._has_several else "the source"
            )
        return "\n".join(lines)
