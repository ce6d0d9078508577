"""An equation typeset in HTML, which needs no script or font and wraps on a narrow screen."""

from html import escape
from typing import ClassVar

from steadfit._export.notation import Binding, Piece, Spelling
from steadfit._export.text import Text, printable
from steadfit._expression.digits import number
from steadfit._expression.tree import Call, Expression
from steadfit._model.equation import Equation


class Html(Text):
    spellings: ClassVar = {
        **Text.spellings,
        "pow": Spelling("{0}<sup>{1}</sup>", Binding.POWER, (Binding.ATOM, Binding.SUM)),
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
        return f"{mantissa}·10<sup>{exponent.replace('-', '−')}</sup>" if exponent else mantissa


def to_html(equation: Equation) -> str:
    html = Html(equation)
    (_, first), *rest = html.lines()
    rows = [(html.left_side(), "=", first), *(("", *line) for line in rest)]
    cells = '<tr><td>{}</td><td>{}</td><td style="text-align:left">{}</td></tr>'
    small_print = [f"{name} = {meaning}" for name, meaning in html.definitions()] + html.clauses()
    return (
        f'<table class="formula">{"".join(cells.format(*row) for row in rows)}</table>'
        f'<p class="limits">{"<br>".join(small_print)}</p>'
    )
