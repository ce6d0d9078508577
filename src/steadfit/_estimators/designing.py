"""What the user gave and asked, as a request to read the table's design."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from steadfit._columns.cells import as_labels, as_numbers, is_categorical
from steadfit._columns.dated_columns import with_time_in_years
from steadfit._columns.writing import recall
from steadfit._design.reading import Request
from steadfit._errors import SteadfitError
from steadfit._estimators.forms import form_options, named_columns, with_known_levels
from steadfit._fitting.forms import Form
from steadfit._model.rows import Rows
from steadfit._options.table import Options
from steadfit._progress import Deadline

# A column that one of these names is never taken for subjects or for the time.
_NAMING = ("exclude", "require", "monotonic", "exposure", "time", "by")


def design_request(
    frame: pd.DataFrame, rows: Rows, forms: tuple[Form, ...], options: Options, deadline: Deadline
) -> Request:
    named = {*options.columns(*_NAMING), *named_columns(forms, None, list(frame)).named}
    free: dict[str, np.ndarray] = {}
    for name in (name for name in frame if name not in named):
        if name not in options.categorical and not is_numeric_dtype(frame[name]):
            with suppress(SteadfitError):  # text that is only partly dates stays text
                frame = with_time_in_years(frame, name)
        with suppress(SteadfitError):  # a column that a form does not use may hold anything
            is_levels = name in options.categorical or is_categorical(frame[name])
            free[name] = as_labels(frame[name]) if is_levels else as_numbers(frame[name])
    return Request(
        free=free,
        dates=[name for name, written in recall(frame).items() if written.kind == "date"],
        forms=tuple(with_known_levels(form, rows.encoded()) for form in forms if not form.is_open),
        form_options=replace(form_options(options), random=(), deadline=deadline),
        seeks_groups=options.groups is not False,
        seeks_time=options.time is not False and not options.random,
        keeps_all=options.keep_all,
        has_source=bool(options.source),
    )
