"""The interval for a new row, as formulas that a workbook or a page can work out."""

from steadfit._columns.columns import CategoryColumn
from steadfit._expression.tree import Constant, Expression, Level, rewrite
from steadfit._model.equation import Equation
from steadfit._model.intervals import Intervals


def interval_ends(equation: Equation, intervals: Intervals) -> dict[str, Expression]:
    """Each end by name, in terms of `PREDICTION` and of the levels of the formula's columns."""
    categories = (column for column in equation.columns if isinstance(column, CategoryColumn))
    known = {Level(column.name, label) for column in categories for label in column.labels}

    def if_known(node: Expression) -> Expression:
        return Constant(0.0) if isinstance(node, Level) and node not in known else node

    low, high = (rewrite(end, if_known) for end in intervals.ends(intervals.usual_level))
    return {"low": low, "high": high}
