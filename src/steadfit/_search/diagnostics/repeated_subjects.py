"""Rows of one subject resemble each other, so holding out single rows flatters the score."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from steadfit._errors import listed
from steadfit._search.diagnostics.findings import Findings

# Fewer subjects than this look like the levels of an experiment.
_LEAST_SUBJECTS = 8
# Subjects have about equally many rows: the most is within this multiple of the median.
_EVEN = 2.0
# ...and explain at least this share of the target's variance, or they do no harm.
_LEAST_RESEMBLANCE = 0.2
_MOST_COMPARED = 30  # columns, when looking for pairs that repeat together


def repeated_subject_notes(findings: Findings) -> Iterator[str]:
    rows, splits = findings.selection.plan.rows, findings.selection.plan.splits
    if splits.copied_columns:
        yield (
            f"{listed(splits.copied_columns)} repeat together: the {len(rows):,} rows look like "
            f"measurements of {splits.groups.max() + 1:,} samples. Such near copies were held out "
            "together, so the score is for new samples. groups= or --group overrides that."
        )
    if rows.groups is not None or splits.times is not None or splits.copied_columns:
        return
    advice = "the score is too hopeful: name the subject's column with groups= or --group."
    repeating = {}
    for name, column in rows.cells.items():
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        if not _LEAST_SUBJECTS <= len(distinct) <= len(rows) / 2 or not _resemble(
            codes, rows.target
        ):
            continue
        counts = np.bincount(codes)
        numbered = column.dtype != object and (np.diff(np.sort(distinct)) == 1).all()
        in_blocks = np.count_nonzero(np.diff(codes)) < len(distinct)
        even = counts.max() <= _EVEN * np.median(counts)
        if even and (column.dtype == object or (numbered and in_blocks)):
            yield (
                f"{name} looks like a subject that was measured repeatedly ({len(distinct)} of "
                f"them in {len(rows)} rows). If you mean to predict for new ones, {advice}"
            )
            return
        if column.dtype != object:
            repeating[name] = codes
    pairs = combinations(list(repeating)[:_MOST_COMPARED], 2)
    together = {name for a, b in pairs if (repeating[a] == repeating[b]).all() for name in (a, b)}
    if together:
        yield (
            f"{listed(sorted(together))} repeat together, as if one subject had several rows. "
            f"If so, {advice}"
        )


def _resemble(codes: np.ndarray, target: np.ndarray) -> bool:
    scaled = target / (np.abs(target).max() or 1)
    within = scaled - (np.bincount(codes, scaled) / np.bincount(codes))[codes]
    freedom = len(codes) - codes.max() - 1
    return bool(within @ within / freedom < (1 - _LEAST_RESEMBLANCE) * scaled.var(ddof=1))
