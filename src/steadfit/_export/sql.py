"""An equation as one SQL expression."""

from collections.abc import Iterator
from itertools import combinations
from typing import ClassVar

from steadfit._columns.columns import CategoryColumn, NumericColumn
from steadfit._columns.numerals import text_of
from steadfit._columns.spelling import level_key
from steadfit._columns.writing import ISO_DAY, NUMBER, TRUTHS
from steadfit._errors import SteadfitError, listed, unknown
from steadfit._export.expectations import expectations
from steadfit._export.level_sums import with_level_sums
from steadfit._export.named_steps import NamedSteps
from steadfit._export.notation import (
    Binding,
    Notation,
    Piece,
    Spelling,
    arithmetic,
    comparisons,
    elementary,
    functions,
)
from steadfit._export.text import term_names
from steadfit._export.underflow import without_underflow
from steadfit._expression.operators import COMPARISONS
from steadfit._expression.tree import (
    ONE,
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

# A database may have read a column of these as booleans, whose text is then true or false.
_BOOLEAN_WORDS = {
    **dict.fromkeys(("yes", "y", "t", "on"), "true"),
    **dict.fromkeys(("no", "n", "f", "off"), "false"),
}
_PASS_OVER_NULL = {"max", "min", "sign", "ifelse", *COMPARISONS}


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise SteadfitError(f"SQL cannot spell the NUL character in {text!r}.")
    return mark + text.replace(mark, 2 * mark) + mark


def _literal(text: str) -> str:
    return _quoted(text, "'")


def _in_any_spelling(name: str, label: str) -> str:
    """A test that ignores case, extra spaces, and a full stop or comma after the last letter."""
    key, cell = level_key(label), f"TRIM({_text(name)})"
    if " " in key:  # each pass halves a run of spaces
        cell = f"REPLACE(REPLACE({cell}, '  ', ' '), '  ', ' ')"
    texts = [_literal(key + end) for end in ("", ".", ",") if level_key(key + end) == key]
    if not label.isascii():  # some databases lower only ASCII letters
        cases = [key, key.upper(), key.title(), key.capitalize(), label.lower(), label]
        forms = (case + end for case in cases for end in ("", ".", ","))
        texts = [f"LOWER({_literal(x)})" for x in dict.fromkeys(forms) if level_key(x) == key]
    return f"LOWER({cell}) IN ({', '.join(texts)})"


def _text(name: str) -> str:
    return f"CAST({name} AS TEXT)"


def _share(name: str) -> str:
    """12% as the text 12e-2, which rounds as 0.12 does. A number passes unchanged."""
    return f"REPLACE(REPLACE(TRIM({_text(name)}), ' %', '%'), '%', 'e-2')"


class Sql(Notation):
    """Standard SQL. Each column is cast and filled, so no division is whole and no value NULL."""

    spellings: ClassVar = {
        **arithmetic(),
        "neg": Spelling("- {0}", Binding.SUM, (Binding.PRODUCT,)),  # "--" would open a comment
        **functions(pow="POWER({0}, {1})", max="GREATEST({0}, {1})", min="LEAST({0}, {1})"),
        **elementary("{NAME}({0})"),
        **functions(log="LN({0})", log2="(LN({0}) / 0.6931471805599453e0)"),
        **functions(sign="CASE WHEN {0} < 0 THEN -1e0 ELSE 1e0 END"),
        **functions(ifelse="CASE WHEN {0} <> 0 THEN {1} ELSE {2} END"),
        **comparisons("CASE WHEN {0} {sign} {1} THEN 1e0 ELSE 0e0 END"),
    }
    # Keeps the planner from pasting a step into each place where it is used.
    fence: ClassVar[str] = " LIMIT 1 OFFSET 0"
    quote: ClassVar[str] = '"'
    no_value = "NULL"
    has_booleans: ClassVar[bool] = True
    minds_case: ClassVar[bool] = False  # in the quoted name of a column
    indicator: ClassVar[str] = "CAST(CASE WHEN {} THEN 1 ELSE 0 END AS DOUBLE PRECISION)"

    def __init__(self, equation: Equation) -> None:
        self._equation = equation
        self._columns = equation.columns_by_name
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
            test = " OR ".join(self._label_tests(name, node.label, column))
        elif not isinstance(column, NumericColumn):
            test = f"COALESCE({_text(name)}, '') = ''"
        elif isinstance(node, Numeric):
            return Piece(self.filled(name, column, self._fills.get(node.column)))
        else:
            test = self.is_blank(name, column)
        return Piece(self.indicator.format(test))

    def _label_tests(self, name: str, label: Label, column: CategoryColumn) -> Iterator[str]:
        yield f"{_text(name)} = {_literal(text_of(label))}"
        if column.any_spelling:
            yield _in_any_spelling(name, text_of(label))
        if (code := column.codes.get(label)) is not None:
            yield self.has_code(name, self.constant(code))
            yield from (
                f"LOWER({_text(name)}) = '{word}'" for word in TRUTHS if TRUTHS[word] == code
            )
        truths = [_BOOLEAN_WORDS.get(text_of(each).lower()) for each in column.labels]
        truth = truths[column.labels.index(label)]
        if self.has_booleans and truth and truths.count(truth) == 1:
            yield f"CAST(PG_TYPEOF({name}) AS TEXT) = 'boolean' AND {_text(name)} = '{truth}'"

    def has_code(self, name: str, code: str) -> str:
        number = f"CAST({_text(name)} AS DOUBLE PRECISION)"
        return f"CASE WHEN TRIM({_text(name)}) ~ '^{NUMBER}$' THEN {number} END = {code}"

    def filled(self, name: str, column: NumericColumn, fill: str | None) -> str:
        number = self._number_or_null(name, column)
        return number if fill is None else f"COALESCE({number}, {fill})"

    def is_blank(self, name: str, column: NumericColumn) -> str:
        return f"{self._number_or_null(name, column)} IS NULL"

    def _number_or_null(self, name: str, column: NumericColumn) -> str:
        """A column may be of any type, and text is the only one that all can be cast to."""
        text, kind = f"TRIM({_text(name)})", column.written.kind
        cell = name
        if kind in {"percent", "date"}:
            cell = f"NULLIF({_share(name) if kind == 'percent' else text}, '')"
        number = f"NULLIF(CAST({cell} AS DOUBLE PRECISION), 'NaN')"
        for code in column.missing_codes:
            number = f"NULLIF({number}, {self.constant(code)})"
        if kind != "date":
            return number
        years = self.years(text, local_clock=column.written.local_clock)
        return f"CASE WHEN {text} ~ '^{ISO_DAY}.*' THEN {years} ELSE {number} END"

    def years(self, text: str, *, local_clock: bool) -> str:
        if local_clock:
            when = rf"CAST(REGEXP_REPLACE({text}, '(:[0-9.]+)[-+Z][0-9:]*$', '\1') AS TIMESTAMP)"
        else:  # a date with no zone of its own must not take the session's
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

    def _in_steps(self, expression: Expression) -> str:
        """The expression as SQL: a subquery with named steps, if it has parts that are reused."""
        named, source = NamedSteps(self._equation), ""

        def written(part: Expression) -> str:
            return self.write(part if self._equation.is_bare else self.guarded(part))

        tables = []
        for name, step in named.steps.items():
            row = f"{'*, ' if source else ''}{written(step)} AS {name}{source}"
            tables.append(f"with_{name} AS (SELECT {row}{self.fence})")
            source = f" FROM with_{name}"
        text = written(shortened := named.shortened(expression))
        if shortened == expression:
            return text
        return f"(WITH {', '.join(tables)} SELECT {text}{source})"

    def value(self, expression: Expression) -> str:
        """The prediction, or one of the equation's limited terms."""
        text = self._in_steps(with_level_sums(expression, "SQL"))
        if not self._equation.is_bare:
            return text
        # With no fills, a blank must give NULL, but GREATEST, LEAST and CASE would pass over it.
        blanks = dict.fromkeys(
            f"{self.write(feature)} IS NULL"
            for node in walk(expression)
            if isinstance(node, Call) and node.operator in _PASS_OVER_NULL
            for feature in features_in(node)
            if isinstance(feature, Numeric)
        )
        return f"CASE WHEN {' OR '.join(blanks)} THEN NULL ELSE {text} END" if blanks else text


class Postgres(Sql):
    minds_case = True

    def guarded(self, expression: Expression) -> Expression:
        return without_underflow(expression)


class DuckDb(Sql):
    spellings: ClassVar = {**Sql.spellings, **functions(gamma="GAMMA({0})")}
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
    has_booleans = False
    indicator = "CASE WHEN {} THEN 1e0 ELSE 0e0 END"

    def has_code(self, name: str, code: str) -> str:
        return f"{name} = CAST({code} AS REAL)"  # beside a REAL, text that is a number becomes one

    def filled(self, name: str, column: NumericColumn, fill: str | None) -> str:
        """Text that is no number gives NULL, where a bare cast would read 03/04/2024 as 3."""
        cell = _share(name) if column.written.kind == "percent" else name
        cases = {self.is_blank(name, column): fill or "NULL"}
        cases[f"{cell} = CAST({cell} AS REAL)"] = f"CAST({cell} AS REAL)"
        if column.written.kind == "date":
            years = self.years(f"TRIM({name})", local_clock=column.written.local_clock)
            cases[f"TRIM({name}) GLOB '????-??-??*'"] = years
        return f"CASE {' '.join(f'WHEN {test} THEN {value}' for test, value in cases.items())} END"

    def is_blank(self, name: str, column: NumericColumn) -> str:
        cell = _share(name) if column.written.kind == "percent" else name
        codes = (self.has_code(cell, self.constant(code)) for code in column.missing_codes)
        # An imported CSV file has '' for a blank.
        return " OR ".join([f"COALESCE({name}, '') = ''", *codes])

    def years(self, text: str, *, local_clock: bool) -> str:
        if local_clock:
            text = f"SUBSTR({text}, 1, LENGTH({text}) - 6 * ({text} GLOB '*:*[+-]??:??'))"
        day = f"JULIANDAY({text})"
        start = f"JULIANDAY({day}, 'start of year')"
        end = f"JULIANDAY({day}, 'start of year', '+1 year')"
        return f"SUBSTR(DATE({day}), 1, 4) + ({day} - {start}) / ({end} - {start})"


DIALECTS = {"sqlite": Sqlite, "postgres": Postgres, "duckdb": DuckDb}


def to_sql(equation: Equation, dialect: str, *, features: bool = False) -> str:
    """The prediction; or to follow SELECT, a named column for each class's chance, or with
    `features` for each term."""
    if dialect not in DIALECTS:
        raise unknown("SQL dialect", dialect, DIALECTS)
    _require_expressible(equation, dialect)
    sql = DIALECTS[dialect](equation)
    # With no asterisk, a name can neither close the comment nor open another inside it.
    lines = [line.replace("*", r"\x2a") for line in expectations(equation)]
    comments = "".join(f"/* {line} */\n" for line in lines)
    named = list(equation.outputs.items())
    if features:
        named = list(zip(term_names(equation), equation.limited_terms or (ONE,), strict=True))
    elif len(named) == 1:
        return comments + sql.value(equation.checked_prediction)
    return comments + ",\n".join(
        f"{sql.value(x)} AS {_quoted(name, sql.quote)}" for name, x in named
    )


def _require_expressible(equation: Equation, dialect: str) -> None:
    used = {node.operator for node in walk(equation.prediction) if isinstance(node, Call)}
    if lacking := used - set(DIALECTS[dialect].spellings):
        raise SteadfitError(
            f"The {dialect} export cannot express {listed(sorted(lacking))}. "
            "Export to Python or to a workbook instead."
        )
    # These databases fold only ASCII letters, as `bytes.lower` does.
    names = [column.name for column in equation.columns]
    for pair in combinations(names, 2) if not DIALECTS[dialect].minds_case else ():
        if pair[0].encode().lower() == pair[1].encode().lower():
            raise SteadfitError(
                f"For {dialect}, {listed(map(repr, pair))} are one column, since it ignores case. "
                "Rename one of them, and fit again."
            )
