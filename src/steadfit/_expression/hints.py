"""What to write in a form, for the habits that people bring from MATLAB, R, Prism and Excel."""

import re

_RIGHT_SIDE = "give only the right-hand side of the formula"
_BOTH = "for both of two conditions, multiply them: (a < x) * (x < b)"
_EITHER = "for either of two conditions, write max(x < a, x > b)"
_NOT_EQUAL = 'for any other level, write 1 - (site == "coast")'

# By the sign that cannot stand where it does.
SIGNS = {
    "=": _RIGHT_SIDE,
    "~": _RIGHT_SIDE,
    "@": "leave out the @(…) that lists the arguments",
    "$": "write columns and constants by their names, not as cells or with $",
    ";": "write one expression, with commas between a function's arguments",
    ",": "write decimals with a point, as in 0.5",
    "[": "only round brackets can be used, and each constant needs its own name: b1, not b[1]",
    "{": "only round brackets can be used",
    "==": "== tests a column's level; compare numbers with <, <=, > or >=",
    **dict.fromkeys(("&", "<", "<=", ">", ">="), _BOTH),
    "|": f"a size is abs(x), and {_EITHER}",
    "!": _NOT_EQUAL,
    "<>": _NOT_EQUAL,
}

# By the name of a function that forms lack, in lower case.
_FUNCTIONS = {
    "if": "ifelse(condition, a, b)",
    "where": "ifelse(condition, a, b)",
    "heaviside": "(x >= 0)",
    **dict.fromkeys(("pow", "power"), "a ^ b"),
    "sqr": "x ^ 2",
    "i": "the brackets without I",
    "pi": "pi without brackets",
    "pmin": "min",
    "pmax": "max",
    "minimum": "min",
    "maximum": "max",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    **dict.fromkeys(("pnorm", "normcdf", "normsdist", "norm.s.dist"), "normal_cdf(z)"),
    **dict.fromkeys(("factor", "as.factor"), "levels(column)"),
    "poly": "quadratic(x), or a + b * x + c * x ^ 2",
    "plogis": "1 / (1 + exp(-z))",
    "sslogis": "logistic(x)",
    "ssfpl": "logistic4(x)",
    "ssmicmen": "saturation(x)",
    "ssasymp": "exponential_plateau(x)",
    "ssbiexp": "two_exponentials(x)",
    "ssgompertz": "gompertz(x)",
    "ll.3": "log_logistic3(x)",
    "ll.4": "log_logistic(x)",
    "ll.5": "log_logistic5(x)",
}
_MODULE = re.compile(r"^(?:np|numpy|math)\.", re.IGNORECASE)


def for_function(name: str, following: str, known: list[str]) -> str | None:
    """Advice on a name before a bracket that is no function. `following` is the text after it."""
    plain = _MODULE.sub("", name).lower()
    if name == "LOG":
        return "a spreadsheet's LOG is log10, and the natural logarithm is log"
    if instead := _FUNCTIONS.get(plain, plain if plain in known else None):
        return f"there is no function {name!r}. Write {instead}"
    if index := re.match(r"\s*\(\s*(\d+)\s*\)", following):
        return f"give each constant its own name: {name}{index[1]}, not {name}({index[1]})"
    return "write each column by its name" if re.match(r"\s*\(\s*:", following) else None


def for_arguments(name: str) -> str:
    """Advice to add to the refusal of a function that was given too many arguments."""
    return {
        "log": "; for the base b, write log(x) / log(b)",
        "power": "; it is a named curve, and a power is written a ^ b",
    }.get(name, "")
