"""What an export says of the cells that it takes."""

from steadfit._columns.columns import CategoryColumn, Column
from steadfit._columns.writing import PLAIN
from steadfit._model.equation import Equation

_TAKES = {
    "plain": "bare numbers with a decimal point, such as 1234.5",
    "percent": "percentages with their sign, or shares such as 0.12 for 12 percent",
    "date": "ISO dates such as 2023-07-02, or years with a fraction such as 2023.5",
    "time": "hours as numbers, such as 6.5 for half past six",
}


def expectations(equation: Equation) -> list[str]:
    """Lines of printable characters, for the columns that were not written plainly."""
    return [line for column in equation.columns if column.written != PLAIN for line in _of(column)]


def _of(column: Column) -> list[str]:
    takes = _TAKES[column.written.kind]
    if isinstance(column, CategoryColumn):
        takes = "its labels with the formula's own case and spaces"
    lines = [f"Column {column.name!r} takes {takes}."]
    if not column.written.standard:
        lines.append("  The training table had other spellings. Convert them; leave blanks empty.")
    return lines
