"""Evaluates a formula from its printed text alone, as a reader with a calculator would."""

import ast
import operator
import re

import numpy as np
import pandas as pd
from scipy import special

NUMBER = r"-?[\d.]+(?:e-?\d+)?"
RANGE = (
    rf"within ±{NUMBER}|within {NUMBER} to {NUMBER}|to at (?:least|most) {NUMBER}"
    rf"|at least {NUMBER} from zero|to the nearest whole number"
)
DATE = r"\d{4}-\d\d-\d\d(?: \d\d:\d\d(?::\d\d)?)?"
CONDITION = r'(\w+) is ("[^"]*"|blank|true|false|-?[\d.]+|in \w+ \d+(?: of \d+)?|(?:in|a) [A-Z]\w+)'
BINARY = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
FUNCTIONS = {"max": np.maximum, "min": np.minimum} | {
    name: getattr(np, name)
    for name in ("abs", "log", "exp", "sin", "cos", "sqrt", "log10", "log2", "tan", "tanh")
}
FUNCTIONS |= {"atan": np.arctan, "asin": np.arcsin, "acos": np.arccos, "ifelse": np.where}
FUNCTIONS |= {"sinh": np.sinh, "cosh": np.cosh, "normal_cdf": special.ndtr}
FUNCTIONS |= {name: getattr(special, name) for name in ("erf", "erfc", "gamma")}


def _parse(text):
    text = re.sub(rf"\[{CONDITION}\]", r"has('\1', '\2')", text)
    text = text.replace("√(", "sqrt(")
    while "√" in text:
        start = text.rindex("√")
        end = start + 1 + re.match(r"[\w.]*", text[start + 1 :]).end()
        depth = 0
        while depth or text[end : end + 1] == "(":
            depth += {"(": 1, ")": -1}.get(text[end], 0)
            end += 1
        text = f"{text[:start]}sqrt({text[start + 1 : end]}){text[end:]}"
    return ast.parse(text.strip(), mode="eval").body


def _first_item(text):
    """The text before the first comma outside brackets, and the text after it."""
    for comma in re.finditer(", ", text):
        if text.count("(", 0, comma.start()) == text.count(")", 0, comma.start()):
            return text[: comma.start()], text[comma.end() :]
    return text, ""


def _hold(value, words):
    numbers = [float(number) for number in re.findall(NUMBER, words)]
    if "whole" in words:
        return np.floor(value + 0.5)
    if "from zero" in words:
        return np.where(value < 0, -1, 1) * np.maximum(np.abs(value), numbers[0])
    if "least" in words or "most" in words:
        return (np.maximum if "least" in words else np.minimum)(value, numbers[0])
    return np.clip(value, -numbers[0], numbers[0]) if "±" in words else np.clip(value, *numbers)


def _years(when):
    if pd.isna(when) or isinstance(when, float):
        return np.nan if pd.isna(when) else when
    when = pd.Timestamp(when)
    days = (when - pd.Timestamp(when.year, 1, 1)) / pd.Timedelta("1D")
    return when.year + days / (365 + when.is_leap_year)


def _moment(years):
    days = years % 1 * (365 + pd.Timestamp(int(years), 1, 1).is_leap_year)
    return (pd.Timestamp(int(years), 1, 1) + pd.Timedelta(days=days)).round("s")


class Printed:
    def __init__(self, text, frame):
        for sign, plain in {"−": "-", "×": "*", "^": "**", "²": "**2", "³": "**3"}.items():
            text = text.replace(sign, plain)
        text = re.sub(rf"(\w+) in years before ({DATE})", r"\2 - \1", text)
        text = re.sub(DATE, lambda m: repr(_years(m[0])), text.replace(" in years since ", " - "))
        self.cycles = {}
        self.frame, self.fills, self.holds, self.definitions = frame, {}, [], {}
        self.constants = {} if "pi" in frame else {"pi": np.pi}
        first, *rest = text.split("\n")
        self.left, right = first.split(" = ", 1)
        self.parts, self.bounds = ["+ " + right], None
        for line in rest:
            if re.match(r" +[-+*] ", line):
                self.parts.append(line.strip())
            elif re.match(rf"(where| +) \w+ = {NUMBER}(,| if | otherwise|$)", line):
                self._read_constants(line)
            elif " = " in line:
                name, meaning = line.removeprefix("where").strip().split(" = ")
                self.definitions[name.split("(")[0]] = _parse(meaning)
            else:
                for clause in line.split("; "):
                    self._read_clause(clause)

    def _read_constants(self, line):
        """The first line that applies to a row gives its value."""
        values, _, condition = line.partition(" if ")
        applies = self._has(*re.fullmatch(CONDITION, condition).groups()) if condition else True
        for name, value in re.findall(rf"(\w+) = ({NUMBER})", values):
            known = self.constants.get(name, np.nan)
            self.constants[name] = np.where(np.isnan(known) * applies, float(value), known)

    def _read_clause(self, clause):
        if re.match("(the (prediction|rate) is )?kept ", clause):
            self.bounds = clause
        elif found := re.match(
            rf"(\w+) repeats every ({NUMBER}) in (\d+) .* at ({NUMBER})", clause
        ):
            self.cycles[found[1], int(found[3])] = float(found[2]), float(found[4])
        elif found := re.fullmatch(r"(.+) in (\w+) is a blank", clause):
            codes = list(map(float, found[1].split(" or ")))
            self.frame = self.frame.replace({found[2]: dict.fromkeys(codes, np.nan)})
        elif clause.startswith("a blank "):
            pairs = re.findall(rf"(\w+)(?: counts)? as ({NUMBER})", clause)
            self.fills = {name: float(fill) for name, fill in pairs}
        else:
            clause = re.sub(" (is|are) held", "", clause)
            while found := re.match(rf"(.+?) ({RANGE})(.*)", clause):
                subjects, words, rest = found.groups()
                within, clause = _first_item(rest)
                within = within and ast.dump(_parse(within.removeprefix(" in ")))
                for subject in _parse(subjects.replace(" and ", ", ") + ",").elts:
                    self.holds.append((ast.dump(subject), words, within))

    def _numbers(self, name):
        column = self.frame[name]
        if not pd.api.types.is_numeric_dtype(column) and re.search(DATE, str(list(column))):
            column = column.map(_years)
        return column.astype(float).fillna(self.fills[name]).to_numpy()

    def _in_season(self, name, words):
        times = self._numbers(name)
        if "of" in words:
            period, origin = self.cycles[name, parts := int(words[-1])]
            return (times - origin) // (period / parts) % parts + 1 == int(words[1])
        moments = pd.DatetimeIndex(map(_moment, times))
        if words[0] == "hour":
            return moments.hour == int(words[1])
        return (moments.month_name() == words[0]) | (moments.day_name() == words[0])

    def _has(self, name, state):
        if state.startswith(("in ", "a ")):
            return self._in_season(name, state.split()[1:]) * 1.0
        column = self.frame[name]
        if state == "blank":
            return pd.isna(column).to_numpy() * 1.0
        return (
            column == ast.literal_eval(state.title() if state.isalpha() else state)
        ).to_numpy() * 1.0

    def _value(self, node, arguments, parent=None):
        value = self._unheld(node, arguments)
        for subject, words, within in self.holds:
            if subject == ast.dump(node) and within in ("", parent and ast.dump(parent)):
                value = _hold(value, words)
        return value

    def _unheld(self, node, arguments):
        match node:
            case ast.Constant(value):
                return np.float64(value)
            case ast.Name(name) if name in arguments:
                return arguments[name]
            case ast.Name(name) if name in self.constants:
                return self.constants[name]
            case ast.Name(name) if name in self.definitions:
                return self._value(self.definitions[name], {})
            case ast.Name(name):
                return self._numbers(name)
            case ast.UnaryOp(ast.USub(), operand):
                return -self._value(operand, arguments)
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
                sides = (self._value(each, arguments, node) for each in (left, right))
                return 1.0 * BINARY[type(sign)](*sides)
            case ast.Call(ast.Name("has"), [name, state]):
                return self._has(name.value, state.value)
        values = [self._value(each, arguments, node) for each in node.args]
        if node.func.id in FUNCTIONS:
            return FUNCTIONS[node.func.id](*values)
        return self._value(self.definitions[node.func.id], dict(zip("ab", values, strict=False)))

    def predict(self):
        total = np.zeros(len(self.frame))
        for part in self.parts:
            sign, (amount, _, conditions) = part[0], part[2:].partition(" if ")
            value = self._value(_parse(amount), {})
            changed = {"+": total + value, "-": total - value, "*": total * value}[sign]
            tests = [self._has(*pair) for pair in re.findall(CONDITION, conditions)]
            total = np.where(np.all(tests, axis=0), changed, total)
        if self.left.startswith("log odds of "):
            total = 1 / (1 + np.exp(-total))
        elif self.left.startswith("log of "):
            total = np.exp(total)
        total = np.minimum(total, 1e300)  # where the reference says that a product stops
        total = _hold(total, self.bounds) if self.bounds else total
        _, _, exposure = self.left.partition(" / ")
        return total * self._unheld(ast.Name(exposure), {}) if exposure in self.frame else total


def from_text(formula, frame):
    with np.errstate(all="ignore"):
        return Printed(str(formula), frame).predict()


def from_python(formula, frame):
    module = {}
    exec(formula.to_python(), module)
    return module["predict"]({name: frame[name].to_numpy() for name in frame})
