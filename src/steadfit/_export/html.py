"""An equation typeset in HTML, which needs no script or font and wraps on a narrow screen."""

from dataclasses import replace
from html import escape
from typing import ClassVar

from steadfit._export.notation import Binding, Piece, Spelling, comparisons
from steadfit._export.text import Text, printable
from steadfit._expression.digits import number
from steadfit._expression.tree import Call, Expression
from steadfit._model.class_equation import ClassEquation
from steadfit._model.equation import Equation

# Unseen, but part of the text when it is copied, which would otherwise turn x² into x2.
_COPIED = '<span style="font-size:0">{}</span>'
_RAISED = f"<sup>{_COPIED.format('^(')}{{}}{_COPIED.format(')')}</sup>"


class Html(Text):
    spellings: ClassVar = {
        **Text.spellings,
        **comparisons(lt="&lt;", le="≤", gt="&gt;", ge="≥"),
        "pow": Spelling("{0}" + _RAISED.format("{1}"), Binding.POWER, (Binding.ATOM, Binding.SUM)),
    }

    pi = "π"

    def name(self, name: str) -> str:
        return f"<var>{escape(printable(name))}</var>"

    def title(self, name: str) -> str:
        return self.name(name)

    def words(self, words: str) -> str:
        return escape(words)

    def piece(self, node: Expression) -> Piece:
        if isinstance(node, Call) and node.operator == "pow":  # a raised exponent needs no brackets
            return self.spell(self.spellings["pow"], node.arguments)
        return super().piece(node)

    def constant(self, value: float) -> str:
        mantissa, _, exponent = number(value).partition("e")
        return (
            f"{mantissa}·10{_RAISED.format(exponent.replace('-', '−'))}" if exponent else mantissa
        )


def log_remark(equation: Equation) -> list[str]:
    """A line on the base of any logarithm in the formula, since a spreadsheet's LOG is to 10."""
    return ["log is the natural logarithm"] * Text(equation).shows_logarithm


def _rows(html: Html) -> list[str]:
    """The table's: a line of the equation each; or for several classes, a term each."""
    if isinstance(html.equation, ClassEquation):
        header, *body = html.table()
        cell = '<{0} style="text-align:right;padding-left:1.2em">{1}</{0}>'
        return [f'<caption style="text-align:left">{html.left_side()}</caption>'] + [
            f'<tr><{tag} style="text-align:left">{name}</{tag}>'
            f"{''.join(cell.format(tag, x) for x in rest)}</tr>"
            for tag, (name, *rest) in [("th", header), *(("td", row) for row in body)]
        ]
    (_, first), *rest = html.lines()
    rows = [(html.left_side(), "=", first), *(("", *line) for line in rest)]
    cells = '<tr><td>{}</td><td>{}</td><td style="text-align:left">{}</td></tr>'
    return [cells.format(*row) for row in rows]


def to_html(equation: Equation, *, has_table: bool = False) -> str:
    """Where a table of the named constants follows, they and the fills for blanks are left out."""
    html = Html(equation)
    small_print = [f"{name} = {meaning}" for name, meaning in html.definitions()] + html.clauses()
    if has_table and equation.named_constants:
        small_print = Html(replace(equation, limits=(), is_bare=True)).clauses()
    small_print += log_remark(equation)
    return (
        f'<table class="formula">{"".join(_rows(html))}</table>'
        f'<p class="limits">{"<br>".join(small_print)}</p>'
    )
