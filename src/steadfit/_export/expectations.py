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
    written, takes = column.written, _TAKES[column.written.kind]
    if isinstance(column, CategoryColumn):
        takes = "its labels with the formula's own case and spaces"
        if column.any_spelling:
            takes = "its labels in any case, but not in full-width letters"
    lines = [f"Column {column.name!r} takes {takes}."]
    if not written.standard:
        lines.append("  The training table had other spellings. Convert them; leave blanks empty.")
    if written.below:
        lines.append(f"  For <L, give L - {written.below:g}, but at least half of a positive L.")
    if written.above:
        lines.append(f"  For >L, give L + {written.above:g}.")
    return lines
