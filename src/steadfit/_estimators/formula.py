"""The public face of an equation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from steadfit._arrays import Floats
from steadfit._columns.cells import as_frame
from steadfit._columns.columns import new_cells
from steadfit._estimators.refusals import refusing
from steadfit._export.form_text import to_form
from steadfit._export.html import to_html
from steadfit._export.latex import to_latex
from steadfit._export.python import to_python
from steadfit._export.sql import to_sql
from steadfit._export.text import Text, to_text
from steadfit._model.class_equation import ClassEquation
from steadfit._model.equation import Equation
from steadfit._model.family import Scale


@dataclass(frozen=True)
class FormulaTerm:
    """`str` gives the term without its coefficient, as `transform` names and computes it.

    For three or more classes, `coefficient` has one for each class.
    """

    coefficient: float | tuple[float, ...]
    _text: str

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"{self.coefficient!r} × {self._text}"


@dataclass(frozen=True, repr=False)
class Formula:
    """A fitted model. `str` prints all of it: what is printed is what predicts.

    An export with `bare=True` is the equation alone, without fills and limits.
    """

    _equation: Equation

    @property
    def terms(self) -> tuple[FormulaTerm, ...]:
        """The terms, without the intercept."""
        texts = map(Text(self._equation).term, self._equation.terms)
        return tuple(map(FormulaTerm, self._constants[1:], texts))

    @property
    def _constants(self) -> Sequence[Any]:
        """The intercept, then each term's coefficient."""
        if isinstance(equation := self._equation, ClassEquation):
            return list(zip(*equation.coefficients, strict=True))
        return [equation.intercept, *(term.coefficient for term in equation.terms)]

    @property
    def intercept(self) -> float | tuple[float, ...]:
        """The constant of the sum. On the log scale it is the log of the factor printed first."""
        return self._constants[0]

    @property
    def scale(self) -> Scale:
        """Whether the terms add up to the prediction ("linear") or to its logarithm ("log")."""
        return self._equation.scale

    @property
    def n_nodes(self) -> int:
        """The operators, columns and constants in the terms, without their coefficients."""
        return self._equation.node_count

    @property
    def columns(self) -> list[str]:
        """The names of the columns that the formula uses."""
        return [column.name for column in self._equation.columns]

    @property
    def is_dimensionless(self) -> bool | None:
        """Whether all its constants are pure numbers, once prefixes and other multiples of a unit
        are converted. None if the fit was given no units."""
        return self._equation.is_dimensionless

    def predict(self, X: Any) -> Floats:
        """Evaluate on a table that has the formula's columns, in any order, with no warnings.

        For three or more classes, it gives a column of chances for each.
        """
        with refusing("X is not a table: "):
            frame = as_frame(X)
        return self._equation.predict(new_cells(frame, self._equation.columns), len(frame))

    def to_python(self, *, bare: bool = False, features: bool = False) -> str:
        """The source of a module whose `predict(columns)` needs only NumPy.

        With `features`, it has `features(columns)` instead, which gives what `transform` does.
        """
        return to_python(self._exported(bare), features=features)

    def to_sql(self, dialect: str = "sqlite", *, bare: bool = False, features: bool = False) -> str:
        """One expression over the table's columns, for "sqlite", "postgres" or "duckdb".

        With `features`, the named columns that `transform` gives, to stand after SELECT.
        """
        return to_sql(self._exported(bare), dialect, features=features)

    def to_form(self) -> str:
        """The formula with its constants named, as text that `form=` accepts."""
        return to_form(self._equation)

    def to_latex(self, *, bare: bool = False) -> str:
        """An `aligned` block, for math mode with the amsmath package."""
        return to_latex(self._exported(bare))

    def to_sympy(self, *, bare: bool = False) -> Any:
        """A SymPy expression, limits included unless `bare`.

        A column of numbers is a symbol of that name, with its blanks already filled. A condition
        such as `Site is "coast"` is a symbol of that name, which stands for 1 or 0.
        """
        from steadfit._export.symbolic import to_sympy

        return to_sympy(self._exported(bare))

    def _exported(self, bare: bool) -> Equation:
        return self._equation.bare() if bare else self._equation

    def _repr_html_(self) -> str:
        return to_html(self._equation)

    def _repr_latex_(self) -> str:
        return f"$${to_latex(self._equation, unicode=True)}$$"

    def __str__(self) -> str:
        return to_text(self._equation)

    __repr__ = __str__
