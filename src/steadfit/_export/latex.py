"""An equation as LaTeX, for math mode with amsmath."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import ClassVar

from steadfit._export.notation import (
    Binding,
    Piece,
    Spelling,
    arithmetic,
    comparisons,
    elementary,
    functions,
    ifelse,
)
from steadfit._export.text import Text, printable
from steadfit._expression.digits import number
from steadfit._expression.tree import Call, Constant, Expression, Symbol
from steadfit._model.class_equation import ClassEquation
from steadfit._model.equation import Equation

_IN_TEXT = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\~{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    **{sign: f"{sign}{{}}" for sign in "-'`"},  # or pairs of them would fuse
}
_IN_MATH = {
    "±": r"\pm ",
    "°": r"{}^{\circ}",
    "²": "{}^2",
    "³": "{}^3",
    "µ": r"\mu ",
    "−": "-",
    "·": r"\cdot ",
    "×": r"\times ",
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_GREEK_LETTERS = {}
for _name in _GREEK.split():
    _unicode = _name.upper().replace("LAMBDA", "LAMDA")
    _GREEK_LETTERS[_name] = unicodedata.lookup(f"GREEK SMALL LETTER {_unicode}")
    if _name in "gamma delta theta lambda xi pi sigma phi psi omega".split():  # noqa: SIM905
        _GREEK_LETTERS[_name.title()] = unicodedata.lookup(f"GREEK CAPITAL LETTER {_unicode}")
_IN_MATH |= {letter: f"\\{name} " for name, letter in _GREEK_LETTERS.items()}
# A letter and its subscript, as in k_on, beta0, Vmax and Km.
_SUBSCRIPTED = re.compile(
    rf"({'|'.join(_GREEK_LETTERS)}|[^\W\d_])(?:_(.+)|([0-9]+|max|min|inf|(?<=[A-Z])[a-z]))?"
)
_UNIT_POWER = re.compile(r"\^([0-9.]+(?:e[-+][0-9]+)?)")
# Accents that every LaTeX font has.
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def _letter(letter: str) -> str | None:
    """The letter as every engine can set it; None if only a Unicode engine can."""
    if letter.isascii():
        return _IN_TEXT.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return {"ß": r"\ss{}", "ø": r"\o{}", "æ": r"\ae{}"}.get(letter)


def _by_engine(letters: str) -> str:
    """LaTeX that sets the letters under a Unicode engine, and their codes under pdfLaTeX."""
    codes = "".join(f"[U+{ord(letter):04X}]" for letter in letters)
    return rf"\ifdefined\Umathchar {letters}\else {codes}\fi{{}}"


class Latex(Text):
    spellings: ClassVar = {
        **arithmetic(times=r"\times"),
        **elementary(r"\{name}\left({0}\right)"),
        **functions(div=r"\frac{{{0}}}{{{1}}}", sqrt=r"\sqrt{{{0}}}", abs=r"\left|{0}\right|"),
        **functions(asin=r"\arcsin\left({0}\right)", acos=r"\arccos\left({0}\right)"),
        **functions(gamma=r"\Gamma\left({0}\right)", normal_cdf=r"\Phi\left({0}\right)"),
        **functions(
            erf=r"\operatorname{{erf}}\left({0}\right)",
            erfc=r"\operatorname{{erfc}}\left({0}\right)",
        ),
        **comparisons(le=r"\le", ge=r"\ge"),
        **ifelse(
            r"\left\{{\begin{{array}}{{ll}} {1} & \text{{if }} {0} \\ "
            r"{{}}{2} & \text{{otherwise}} \end{{array}}\right."
        ),
        **functions(**{f"log{b}": rf"\log_{{{{{b}}}}}\left({{0}}\right)" for b in (2, 10)}),
        **functions(floor=r"\left\lfloor {0} \right\rfloor", atan=r"\arctan\left({0}\right)"),
        **functions(**{f: rf"\{f}\left({{0}}, {{1}}\right)" for f in ("max", "min")}),
        **functions(
            aq=r"\operatorname{{aq}}\left({0}, {1}\right)",
            sign=r"\operatorname{{sign}}\left({0}\right)",
        ),
        **functions(
            soft_log=r"\operatorname{{softlog}}\left({0}\right)",
            sqrt_abs=r"\operatorname{{sqrtabs}}\left({0}\right)",
        ),
        "pow": Spelling("{{{0}}}^{{{1}}}", Binding.POWER, (Binding.ATOM, Binding.SUM)),
    }
    brackets = r"\left({0}\right)"
    minus, times, pi = "-", r"\times", r"\pi "
    comma = r",\quad "

    def __init__(self, equation: Equation, *, unicode: bool = False) -> None:
        super().__init__(equation)
        self._other_letters: Callable[[str], str] = str if unicode else _by_engine

    def symbol(self, node: Symbol) -> Piece:
        """A constant's name with Greek letters and subscripts, unless two would then look alike."""
        names = {each.name for each in self._nodes if isinstance(each, Symbol)} - {node.name}
        text = self._typeset(node.name)
        return Piece(self.name(node.name) if text in map(self._typeset, names) else text)

    def _typeset(self, name: str) -> str:
        if not (found := _SUBSCRIPTED.fullmatch(name)):
            return self.name(name)
        letter, subscript = _GREEK_LETTERS.get(found[1], found[1]), found[2] or found[3]
        text = letter if letter.isascii() else self.name(letter)
        return f"{text}_{{{self.name(subscript)}}}" if subscript else text

    def name(self, name: str) -> str:
        return self.words(printable(name))

    def title(self, name: str) -> str:
        return self.name(name)

    def words(self, words: str) -> str:
        return "".join(
            "".join(map(_IN_MATH.__getitem__, run))
            if is_math
            else rf"\text{{{self._in_text(run)}}}"
            for is_math, run in groupby(words, _IN_MATH.__contains__)
        )

    def in_unit(self, name: str, unit: str) -> str:
        first, *rest = _UNIT_POWER.split(unit)
        pairs = zip(rest[::2], rest[1::2], strict=True)
        later = (f"{{}}^{{{power}}}{self.words(words)}" for power, words in pairs)
        return self.words(f"{name} in {first}") + "".join(later)

    def _in_text(self, letters: Iterable[str]) -> str:
        return "".join(
            self._other_letters("".join(run)) if is_other else "".join(_letter(x) or x for x in run)
            for is_other, run in groupby(letters, lambda letter: _letter(letter) is None)
        )

    def constant(self, value: float) -> str:
        mantissa, _, exponent = number(value).replace("−", "-").partition("e")
        return rf"{mantissa} \cdot 10^{{{exponent}}}" if exponent else mantissa

    def piece(self, node: Expression) -> Piece:
        match node:
            case Constant(value) if "e" in number(value):  # it is set as a product
                return Piece(self.constant(value), Binding.SUM if value < 0 else Binding.POWER)
            case Call("pow", (base, exponent)):
                is_tall = isinstance(base, Call) and base.operator in {"div", "ifelse"}
                text = (
                    self.brackets.format(self.write(base))
                    if is_tall
                    else self.write(base, Binding.ATOM)
                )
                return Piece(f"{{{text}}}^{{{self.write(exponent)}}}", Binding.POWER)
        return super().piece(node)


def to_latex(equation: Equation, *, unicode: bool = False) -> str:
    """The equation as an `aligned` block. With `unicode`, any script's letters stay as they are."""
    latex = Latex(equation, unicode=unicode)
    if isinstance(equation, ClassEquation):
        header, *lines = (" & ".join(row) for row in latex.table())
        body = r" \\ {}".join(lines)
        columns = "l" + "r" * len(equation.classes)
        table = rf"\begin{{array}}{{{columns}}} {header} \\ \hline {body} \end{{array}}"
        rows = [f"& {latex.left_side()}", f"& {table}"]
    else:
        (_, first), *rest = latex.lines()
        rows = [f"{latex.left_side()} &= {first}"]
        rows += [rf"&\quad {{}} {sign} {part}" for sign, part in rest]
    rows += [f"{name} &= {meaning}" for name, meaning in latex.definitions()]
    rows += [f"& {clause}" for clause in latex.clauses()]
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"
