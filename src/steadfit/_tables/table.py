"""Reading a CSV file."""

from dataclasses import dataclass

import pandas as pd

from steadfit._errors import SteadfitError
from steadfit._files import PathLike


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # indexed by the row numbers that a spreadsheet shows
    typed: pd.DataFrame  # the same cells, as text


def read_table(path: PathLike) -> Table:
    try:
        frames = pd.read_csv(path), pd.read_csv(path, dtype=str, keep_default_na=False)
    except ValueError as error:
        raise SteadfitError(f"{path} cannot be read as CSV: {error}") from error
    return Table(*(frame.set_axis(range(2, len(frame) + 2)) for frame in frames))
