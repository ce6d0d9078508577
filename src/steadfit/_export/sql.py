"""An equation as one SQL expression."""

from typing import ClassVar

from steadfit._errors import SteadfitError, unknown
from steadfit._export.notation import Binding, Notation, Piece, Spelling, arithmetic, functions
from steadfit._expression.tree import Blank, Feature, Numeric, Standardised
from steadfit._model.equation import Equation


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise SteadfitError(f"SQL cannot spell the NUL character in {text!r}.")
    return mark + text.replace(mark, 2 * mark) + mark


class Postgres(Notation):
    """Every column is cast and filled, so no division is whole and no NULL reaches GREATEST."""

    spellings: ClassVar = {
        **arithmetic(),
        "neg": Spelling("- {0}", Binding.SUM, (Binding.PRODUCT,)),  # "--" would open a comment
        **functions(pow="POWER({0}, {1})", max="GREATEST({0}, {1})", min="LEAST({0}, {1})"),
        **functions(log="LN({0})", sign="CASE WHEN {0} < 0 THEN -1e0 ELSE 1e0 END"),
        **functions(**{f: f"{f.upper()}({{0}})" for f in ("abs", "sqrt", "exp", "sin", "cos")}),
    }
    quote: ClassVar[str] = '"'
    number_or_null: ClassVar[str] = "NULLIF(CAST({} AS DOUBLE PRECISION), 'NaN')"
    indicator: ClassVar[str] = "CAST(CASE WHEN {} THEN 1 ELSE 0 END AS DOUBLE PRECISION)"

    def __init__(self, equation: Equation) -> None:
        self._fills = equation.fills

    def constant(self, value: float) -> str:
        text = super().constant(value)
        return text if "e" in text else f"{text}e0"  # or DuckDB would take it for a DECIMAL

    def leaf(self, node: Feature | Standardised) -> Piece:
        assert not isinstance(node, Standardised)
        name = _quoted(node.column, self.quote)
        number, text = self.number_or_null.format(name), f"CAST({name} AS TEXT)"
        if isinstance(node, Numeric):
            return Piece(f"COALESCE({number}, {self.constant(self._fills[node.column])})")
        if isinstance(node, Blank):
            test = (
                f"{number} IS NULL" if node.column in self._fills else f"COALESCE({text}, '') = ''"
            )
        elif isinstance(node.label, str):
            test = f"{text} = " + _quoted(node.label, "'")
        elif isinstance(node.label, bool):
            test = f"{name} = {str(node.label).upper()}"
        else:
            test = f"{number} = {self.constant(node.label)}"
        return Piece(self.indicator.format(test))


class Sqlite(Postgres):
    spellings: ClassVar = {
        **Postgres.spellings,
        **functions(max="MAX({0}, {1})", min="MIN({0}, {1})"),
    }
    # In double quotes, a misspelt column would silently become a string.
    quote = "`"
    # An imported CSV file has '' for a blank, which would be cast to 0.
    number_or_null = "CAST(NULLIF({}, '') AS REAL)"
    indicator = "CASE WHEN {} THEN 1e0 ELSE 0e0 END"


DIALECTS = {"sqlite": Sqlite, "postgres": Postgres, "duckdb": Postgres}


def to_sql(equation: Equation, dialect: str) -> str:
    if dialect not in DIALECTS:
        raise unknown("SQL dialect", dialect, DIALECTS)
    return DIALECTS[dialect](equation).write(equation.prediction)
