"""A source as it was given: a table that was read against the user's own, or a saved model."""

from typing import NamedTuple, TypeAlias

from steadfit._columns.columns import Cells
from steadfit._model.rows import Rows
from steadfit._transfer.saved_model import SourceFormula


class SourceTable(NamedTuple):
    rows: Rows  # those that have a target, in the columns that the user's table has too
    length: int  # with the rows that have none
    other_cells: Cells  # its further columns, for all its rows, which may mark out some rows


GivenSource: TypeAlias = SourceTable | SourceFormula
