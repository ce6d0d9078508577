"""An equation as the formula of one spreadsheet cell, to paste beside its inputs."""

from xlsxwriter.utility import xl_col_to_name

from steadfit._columns.columns import NumericColumn
from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError
from steadfit._export.excel import Excel, number_in
from steadfit._export.notation import Piece
from steadfit._export.text import printable
from steadfit._expression.tree import Blank, Feature, Level, Standardised
from steadfit._model.equation import Equation

_LONGEST = 8192  # characters, in Excel


class _OneCell(Excel):
    def __init__(self, equation: Equation) -> None:
        names = [column.name for column in equation.columns]
        self.addresses = {name: f"{xl_col_to_name(place)}2" for place, name in enumerate(names)}
        super().__init__(equation, self.addresses, {}, {}, {})

    def leaf(self, node: Feature | Standardised) -> Piece:
        assert not isinstance(node, Standardised)
        cell = self.addresses[node.column]
        if isinstance(node, Level):
            label = text_of(node.label)
            label = label.upper() if isinstance(node.label, bool) else label
            quoted = label.replace('"', '""')
            return Piece(f'IF(EXACT({cell},"{quoted}"),1,0)')
        if isinstance(node, Blank):
            return Piece(f'IF({cell}="",1,0)')
        column = self._columns[node.column]
        assert isinstance(column, NumericColumn)
        return Piece(number_in(cell, column) if column.is_date else cell)


def cell_formula(equation: Equation) -> tuple[str, str]:
    """The bare equation's formula, and a sentence on where it expects its inputs."""
    notation = _OneCell(equation)
    # The prefix belongs in a file, and not in what is typed.
    formula = "=" + notation.write(equation.bare().checked_prediction).replace("_xlfn.", "")
    if len(formula) > _LONGEST:
        raise SteadfitError("It is too long for one cell. The live workbook has it in steps.")
    places = ", ".join(f"{printable(name)} in {cell}" for name, cell in notation.addresses.items())
    layout = f"It takes {places}. " if places else ""
    return formula, f"{layout}Unlike the live workbook, it has no limits, and fills no blanks."
