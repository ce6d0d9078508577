"""Opening a table, for any command. It imports no estimator, so predicting starts light."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from steadfit._columns.spelling import spelling_key
from steadfit._options.table import Options
from steadfit._tables.table import Hints, Sheet

# Hears of what is done to a table, as it happens.
OnNote: TypeAlias = Callable[[str], None]


def hints_of(options: Options) -> Hints:
    return Hints(**options.at("reading"))


@contextmanager
def opened(
    path: Path, hints: Hints, on_note: OnNote, reworded: Callable[[str], str] = lambda note: note
) -> Iterator[Sheet]:
    """The file as a sheet. `on_note` hears its notes at the end, even if that is an error."""
    sheet = Sheet(path, hints)
    try:
        yield sheet
    finally:
        sheet.notes[:] = map(reworded, sheet.notes)
        for note in sheet.notes:
            on_note(note)


def respelled(column: pd.Series, labels: Iterable[object]) -> pd.Series:
    """Levels that differ from known ones only by case or spaces, spelled as those are."""
    texts = [label for label in labels if isinstance(label, str)]
    known = {spelling_key(text): text for text in texts}
    spelling = {
        cell: cell if cell in texts else known.get(spelling_key(cell), cell)
        for cell in column.cat.categories
    }
    return column.astype(object).map(spelling)
