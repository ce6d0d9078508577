"""An equation as one SQL expression."""

from typing import ClassVar

from steadfit._columns.columns import CategoryColumn, NumericColumn
from steadfit._columns.numerals import text_of
from steadfit._columns.writing import ISO_DAY, NUMBER, TRUTHS, Kind
from steadfit._errors import SteadfitError, unknown
from steadfit._export.calendar_steps import CalendarSteps
from steadfit._export.expectations import expectations
from steadfit._export.notation import Binding, Notation, Piece, Spelling, arithmetic, functions
from steadfit._export.underflow import without_underflow
from steadfit._expression.tree import (
    Call,
    Expression,
    Feature,
    Label,
    Level,
    Numeric,
    Standardised,
    features_in,
    walk,
)
from steadfit._model.equation import Equation


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise SteadfitError(f"SQL cannot spell the NUL character in {text!r}.")
    return mark + text.replace(mark, 2 * mark) + mark


def _text(name: str) -> str:
    return f"CAST({name} AS TEXT)"


def _share(name: str) -> str:
    """12% as the text 12e-2, which rounds as 0.12 does. A number passes unchanged."""
    return f"REPLACE(REPLACE(TRIM({_text(name)}), ' %', '%'), '%', 'e-2')"


class Sql(Notation):
    """Every column is cast and filled, so no division is whole and no NULL reaches GREATEST."""

    spellings: ClassVar = {
        **arithmetic(),
        "neg": Spelling("- {0}", Binding.SUM, (Binding.PRODUCT,)),  # "--" would open a comment
        **functions(pow="POWER({0}, {1})", max="GREATEST({0}, {1})", min="LEAST({0}, {1})"),
        **functions(log2="(LN({0}) / 0.6931471805599453e0)"),
        **functions(
            floor="FLOOR({0})", log="LN({0})", sign="CASE WHEN {0} < 0 THEN -1e0 ELSE 1e0 END"
        ),
        **functions(
            **{
                f: f"{f.upper()}({{0}})"
                for f in ("abs", "sqrt", "exp", "sin", "cos", "log10", "tan", "atan", "tanh")
            }
        ),
    }
    # Keeps the planner from pasting a step into each place where it is used.
    fence: ClassVar[str] = " LIMIT 1 OFFSET 0"
    quote: ClassVar[str] = '"'
    indicator: ClassVar[str] = "CAST(CASE WHEN {} THEN 1 ELSE 0 END AS DOUBLE PRECISION)"

    def __init__(self, equation: Equation) -> None:
        self._columns = {column.name: column for column in equation.columns}
        self._fills = {name: self.constant(fill) for name, fill in equation.fills.items()}

    def constant(self, value: float) -> str:
        text = super().constant(value)
        return text if "e" in text else f"{text}e0"  # or DuckDB would take it for a DECIMAL

    def leaf(self, node: Feature | Standardised) -> Piece:
        assert not isinstance(node, Standardised)
        if node.column not in self._columns:  # a step
            return Piece(node.column)
        column, name = self._columns[node.column], _quoted(node.column, self.quote)
        if isinstance(node, Level):
            assert isinstance(column, CategoryColumn)
            test = self._has_label(name, node.label, column.codes.get(node.label))
        elif not isinstance(column, NumericColumn):
            test = f"COALESCE({_text(name)}, '') = ''"
        elif isinstance(node, Numeric):
            return Piece(self.filled(name, column.written.kind, self._fills.get(node.column)))
        else:
            test = self.is_blank(name, column.written.kind)
        return Piece(self.indicator.format(test))

    def _has_label(self, name: str, label: Label, code: float | None) -> str:
        tests = [f"{_text(name)} = " + _quoted(text_of(label), "'")]
        if code is not None:
            tests.append(self.has_code(name, self.constant(code)))
        tests += [f"LOWER({_text(name)}) = '{word}'" for word in TRUTHS if TRUTHS[word] == code]
        return " OR ".join(tests)

    def has_code(self, name: str, code: str) -> str:
        number = f"CAST({_text(name)} AS DOUBLE PRECISION)"
        return f"CASE WHEN TRIM({_text(name)}) ~ '^{NUMBER}$' THEN {number} END = {code}"

    def filled(self, name: str, kind: Kind, fill: str | None) -> str:
        number = self._number_or_null(name, kind)
        return number if fill is None else f"COALESCE({number}, {fill})"

    def is_blank(self, name: str, kind: Kind) -> str:
        return f"{self._number_or_null(name, kind)} IS NULL"

    def _number_or_null(self, name: str, kind: Kind) -> str:
        """A column may be of any type, and text is the only one that all can be cast to."""
        text = f"TRIM({_text(name)})"
        cell = name
        if kind in {"percent", "date"}:
            cell = f"NULLIF({_share(name) if kind == 'percent' else text}, '')"
        number = f"NULLIF(CAST({cell} AS DOUBLE PRECISION), 'NaN')"
        if kind != "date":
            return number
        return f"CASE WHEN {text} ~ '^{ISO_DAY}.*' THEN {self.years(text)} ELSE {number} END"

    def years(self, text: str) -> str:
        # A date with no zone of its own must not take the session's.
        when = (
            f"CASE WHEN {text} ~ '.*:.*[-+Z].*' THEN {self.instant(text)} AT TIME ZONE 'UTC' "
            f"ELSE CAST({text} AS TIMESTAMP) END"
        )
        start = f"DATE_TRUNC('year', {when})"
        past = f"CAST(EXTRACT(EPOCH FROM {when} - {start}) AS DOUBLE PRECISION)"
        days = f"EXTRACT(DOY FROM {start} + INTERVAL '1 year' - INTERVAL '1 day')"
        return f"EXTRACT(YEAR FROM {when}) + {past} / 86400 / {days}"

    def instant(self, text: str) -> str:
        return f"CAST({text} AS TIMESTAMPTZ)"

    def guarded(self, expression: Expression) -> Expression:
        return expression

    def _in_steps(self, equation: Equation) -> str:
        """With seasons it is a subquery, since an expression alone can name none of its parts."""
        calendar, source = CalendarSteps(equation), ""

        def written(expression: Expression) -> str:
            return self.write(expression if equation.is_bare else self.guarded(expression))

        tables = []
        for name, step in calendar.steps.items():
            row = f"{'*, ' if source else ''}{written(step)} AS {name}{source}"
            tables.append(f"with_{name} AS (SELECT {row}{self.fence})")
            source = f" FROM with_{name}"
        text = written(calendar.shortened(equation.prediction))
        return f"(WITH {', '.join(tables)} SELECT {text}{source})" if tables else text

    def prediction(self, equation: Equation) -> str:
        text = self._in_steps(equation)
        if not equation.is_bare:
            return text
        # With no fills, a blank must give NULL, but GREATEST, LEAST and CASE would pass over it.
        blanks = dict.fromkeys(
            f"{self.write(feature)} IS NULL"
            for node in walk(equation.prediction)
            if isinstance(node, Call) and node.operator in {"max", "min", "sign"}
            for feature in features_in(node)
            if isinstance(feature, Numeric)
        )
        return f"CASE WHEN {' OR '.join(blanks)} THEN NULL ELSE {text} END" if blanks else text


class Postgres(Sql):
    def guarded(self, expression: Expression) -> Expression:
        return without_underflow(expression)


class DuckDb(Sql):
    fence = ""

    def instant(self, text: str) -> str:
        """DuckDB takes an offset only after seconds."""
        return super().instant(rf"REGEXP_REPLACE({text}, '([T ]..:..)([-+Z])', '\1:00\2')")


class Sqlite(Sql):
    spellings: ClassVar = {
        **Sql.spellings,
        **functions(max="MAX({0}, {1})", min="MIN({0}, {1})"),
    }
    # In double quotes, a misspelt column would silently become a string.
    quote = "`"
    indicator = "CASE WHEN {} THEN 1e0 ELSE 0e0 END"

    def has_code(self, name: str, code: str) -> str:
        return f"{name} = CAST({code} AS REAL)"  # beside a REAL, text that is a number becomes one

    def filled(self, name: str, kind: Kind, fill: str | None) -> str:
        """Text that is no number gives NULL, where a bare cast would read 03/04/2024 as 3."""
        cell = _share(name) if kind == "percent" else name
        cases = {} if fill is None else {self.is_blank(name, kind): fill}
        cases[f"{cell} = CAST({cell} AS REAL)"] = f"CAST({cell} AS REAL)"
        if kind == "date":
            cases[f"TRIM({name}) GLOB '????-??-??*'"] = self.years(f"TRIM({name})")
        return f"CASE {' '.join(f'WHEN {test} THEN {value}' for test, value in cases.items())} END"

    def is_blank(self, name: str, kind: Kind) -> str:
        return f"COALESCE({name}, '') = ''"  # an imported CSV file has '' for a blank

    def years(self, text: str) -> str:
        day = f"JULIANDAY({text})"
        start = f"JULIANDAY({day}, 'start of year')"
        end = f"JULIANDAY({day}, 'start of year', '+1 year')"
        return f"SUBSTR(DATE({day}), 1, 4) + ({day} - {start}) / ({end} - {start})"


DIALECTS = {"sqlite": Sqlite, "postgres": Postgres, "duckdb": DuckDb}


def to_sql(equation: Equation, dialect: str) -> str:
    if dialect not in DIALECTS:
        raise unknown("SQL dialect", dialect, DIALECTS)
    # With no asterisk, a name can neither close the comment nor open another inside it.
    lines = [line.replace("*", r"\x2a") for line in expectations(equation)]
    return "".join(f"/* {line} */\n" for line in lines) + DIALECTS[dialect](equation).prediction(
        equation
    )
