"""Random equations over every operator, for property tests."""

import numpy as np
import pandas as pd
from hypothesis import assume
from hypothesis import strategies as st

from steadfit._columns.columns import training_cells
from steadfit._expression.operators import COMPARISONS, OPERATORS, evaluate
from steadfit._expression.tree import Blank, Constant, Level, Numeric, Standardised, call
from steadfit._model.equation import Term
from steadfit._model.rounding import finished, simplified
from steadfit._model.rows import Rows

_rng = np.random.default_rng(0)
TRAINING = pd.DataFrame(
    {
        "u": _rng.uniform(1, 3, 30),
        "v": [np.nan, np.nan, *_rng.uniform(-2, 2, 28)],
        "kind": _rng.choice(["p", "q", "r"], 30),
    }
)
NEW = pd.DataFrame(
    {
        "u": [0, 1.5, -2, np.nan, 2.5, 7],
        "v": [0, np.nan, 1, -0.5, -6, 0.25],
        "kind": ["p", "q", None, "s", "p", "r"],
    }
)
SAMPLE = Rows(
    "y", training_cells(TRAINING), _rng.uniform(1, 9, 30), np.ones(30), np.arange(30), np.arange(30)
).encoded()

_LEAVES = [
    Numeric("u"),
    Numeric("v"),
    Level("kind", "p"),
    Blank("v"),
    Standardised(Numeric("u"), 2.1, 0.6),
]
_NUMBERS = st.sampled_from([-2.0, -1.0, -0.37, 0.0, 0.5, 1.0, 3.0])


NOT_IN_SQL = {"erf", "erfc", "normal_cdf", "gamma"}


def _expressions(without=()):
    # These jump, so that a rounding error could change the result altogether.
    names = sorted(set(OPERATORS) - {"pow", "sign", "floor", "ifelse", *COMPARISONS, *without})

    unary, binary = ([x for x in names if OPERATORS[x].arity == arity] for arity in (1, 2))

    def calls(children):
        return st.one_of(
            st.builds(call, st.just("pow"), children, _NUMBERS),
            st.builds(call, st.sampled_from(unary), children),
            st.builds(call, st.sampled_from(binary), children, children),
        )

    return st.recursive(st.sampled_from(_LEAVES) | _NUMBERS.map(Constant), calls, max_leaves=7)


expressions = _expressions()


@st.composite
def equations(draw, without=()):
    terms = draw(st.lists(st.builds(Term, _NUMBERS, _expressions(without)), max_size=3))
    assume(all(np.abs(evaluate(term.expression, SAMPLE.values)).max() < 30 for term in terms))
    tidy = simplified(draw(_NUMBERS), terms, SAMPLE)
    scaled = SAMPLE.equation(tidy.intercept, tidy.terms, draw(st.sampled_from(["linear", "log"])))
    return finished(scaled, SAMPLE).clipped(*draw(st.sampled_from([(None, None), (-1.0, 8.5)])))
