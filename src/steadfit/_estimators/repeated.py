"""`random` and `by`, checked against the table before any fit."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap

import numpy as np
import pandas as pd

from steadfit._errors import refusal
from steadfit._fitting.forms import Form
from steadfit._model.estimates import MOST_JOINT_LEVELS, MOST_LEVELS, RandomConstant
from steadfit._model.rows import Rows
from steadfit._notes import Mention, Part
from steadfit._options.table import Options

_RANDOM, _BY = Mention("random"), Mention("by")


def random_constants(options: Options) -> tuple[RandomConstant, ...] | None:
    """The random constants that the options name, or None if BIC is to choose them."""
    if isinstance(options.random, str):
        return None
    return tuple(starmap(RandomConstant, dict(options.random).items()))


def with_group_labels(rows: Rows, labels: object) -> Rows:
    """The rows with their groups' names, from `labels` for every row of the user's table."""
    return replace(rows, group_labels=np.asarray(labels, object).ravel()[rows.positions])


def check_level_count(rows: Rows, options: Options) -> None:
    """Refuse a `by` with too many levels. Fewer are allowed where the levels are tied together."""
    if options.by is None or options.by not in rows.cells:
        return
    ties: dict[Part, bool] = {
        Mention("shared"): bool(options.shared),
        _RANDOM: bool(options.random),
        "censored targets": rows.censored is not None,
    }
    count, tie = len(pd.unique(rows.cells[options.by])), max(ties, key=ties.__getitem__)
    if count > (most := MOST_JOINT_LEVELS if ties[tie] else MOST_LEVELS):
        raise refusal(
            *(f"{options.by!r} has {count:,} levels, and ", _BY, f" takes at most {most:,}"),
            *((" with ", tie, ".") if ties[tie] else (".",)),
            kind="unusable column",
            column=options.by,
        )


def check_random(rows: Rows, forms: Sequence[Form], options: Options) -> None:
    """Refuse random constants that these rows, or these forms, could not give."""
    if not options.random:
        return
    if any(form.is_open for form in forms):
        reason = " needs a form without ..., since the search for terms knows nothing of groups."
        raise refusal(_RANDOM, reason, kind="conflict")
    for each in random_constants(options) or ():
        value = (options.constants or {}).get(each.name, (None, None))
        if not isinstance(value, tuple):
            parts = f"{each.name} is fixed by ", Mention("constants"), ", so it cannot be random."
            raise refusal(*parts, kind="conflict")
    if rows.groups is None:
        raise refusal(
            *(_RANDOM, " needs groups, and no column was found to name the subjects."),
            kind="missing option",
            remedy=("Name them with ", Mention("groups"), "."),
        )
    if len(groups := np.unique(rows.groups)) == len(rows):
        reason = "Every group has one row, so what varies between groups cannot be told from noise."
        raise refusal(reason, kind="too few rows", remedy=("Leave out ", _RANDOM, "."))
    if options.by is not None:
        pairs = pd.DataFrame({"level": rows.cells[options.by], "group": rows.groups})
        if len(pairs.drop_duplicates()) == pairs["level"].nunique() >= len(groups):
            raise refusal(
                f"Each level of {options.by!r} has one group, so nothing is left to be random.",
                kind="conflict",
                remedy=("Give ", _BY, " the treatment, or leave it out."),
            )
