"""An equation as the formula of one spreadsheet cell, to paste beside its inputs."""

from xlsxwriter.utility import xl_col_to_name

from steadfit._columns.columns import NumericColumn
from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError
from steadfit._export.excel import Excel, number_in
from steadfit._export.notation import Piece
from steadfit._export.text import printable
from steadfit._expression.tree import Blank, Feature, Level, Standardised, Symbol
from steadfit._model.equation import Equation

# Excel allows so many characters, and nests 64 deep. Each level of a constant nests once.
_LONGEST, _MOST_LEVELS = 8192, 40
_TOO_LONG = "It is too long for one cell. The live workbook has it in steps."


class _OneCell(Excel):
    def __init__(self, equation: Equation) -> None:
        names = [column.name for column in equation.columns]
        self.addresses = {name: f"{xl_col_to_name(place)}2" for place, name in enumerate(names)}
        super().__init__(equation, self.addresses, {}, {}, {})

    def symbol(self, node: Symbol) -> Piece:
        if len(node.by_level) > _MOST_LEVELS:
            raise SteadfitError(_TOO_LONG)
        text = self.constant(node.values[0])
        for level, value in reversed(node.by_level):
            text = f"IF({self._is_level(level)},{self.constant(value)},{text})"
        return Piece(text if node.by_level else f"({text})")

    def _is_level(self, level: Level) -> str:
        label = text_of(level.label).replace('"', '""')
        label = label.upper() if isinstance(level.label, bool) else label
        return f'EXACT({self.addresses[level.column]},"{label}")'

    def leaf(self, node: Feature | Standardised) -> Piece:
        assert not isinstance(node, Standardised)
        cell = self.addresses[node.column]
        if isinstance(node, Level):
            return Piece(f"IF({self._is_level(node)},1,0)")
        if isinstance(node, Blank):
            return Piece(f'IF({cell}="",1,0)')
        column = self._columns[node.column]
        assert isinstance(column, NumericColumn)
        return Piece(number_in(cell, column) if column.is_date else cell)


def cell_formula(equation: Equation) -> tuple[str, str]:
    """The bare equation's formula, and a sentence on where it expects its inputs."""
    if len(equation.outputs) > 1:
        raise SteadfitError("Several classes do not fit in one cell. The live workbook has them.")
    notation = _OneCell(equation)
    # The prefix belongs in a file, and not in what is typed.
    formula = "=" + notation.write(equation.bare().checked_prediction).replace("_xlfn.", "")
    if len(formula) > _LONGEST:
        raise SteadfitError(_TOO_LONG)
    places = ", ".join(f"{printable(name)} in {cell}" for name, cell in notation.addresses.items())
    layout = f"It takes {places}. " if places else ""
    return formula, f"{layout}Unlike the live workbook, it has no limits, and fills no blanks."
