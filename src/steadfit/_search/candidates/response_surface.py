"""The full quadratic, plainly fitted, for a table that is a factorial or a response-surface design.

Such a table has a few settings of each factor, and was laid out to fit this very model. Teachers
know nothing between those settings, so their students would put the optimum on one of them.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from steadfit._arrays import Floats
from steadfit._columns.columns import Cells
from steadfit._export.form_text import form_text
from steadfit._expression.tree import Numeric, addends, call, walk
from steadfit._fitting.form_fit import fit_pooled
from steadfit._fitting.forms import Form, joined
from steadfit._fitting.global_search import QUICK
from steadfit._fitting.linear_forms import quadratic
from steadfit._fitting.uncertainty import textbook_errors
from steadfit._search.candidates.base import Candidate
from steadfit._search.candidates.context import SearchContext
from steadfit._search.candidates.forms import FormCandidate
from steadfit._search.evidence import NEGLIGIBLE
from steadfit._search.forms.fitting import observations

# A central composite design has five settings of each factor. More factors than this are for
# screening, and leave no room for a quadratic.
_MOST_SETTINGS, _MOST_FACTORS = 5, 6
# A design has lost fewer runs than this. Each adds about one part in the rows to a correlation.
_LOST_RUNS = 3.0


class ResponseSurface(FormCandidate):
    @classmethod
    def applicable(cls, context: SearchContext) -> Iterator[Candidate]:
        plan, settings, final = context.plan, context.settings, context.plan.final
        scale, factors = plan.rows.family.scale, design_factors(plan.rows.cells)
        if not factors or plan.sources or plan.is_empty or settings.time:
            return
        form = _form(factors, {*plan.rows.cells, plan.rows.target_name})
        most_terms = min(settings.max_terms or math.inf, len(plan.rows) - 3)
        if scale not in settings.scales or len(form.names) - 1 > most_terms:
            return
        data = observations(final.rows, final.sample, [form], scale)
        fit = fit_pooled(form, settings.form_options, data, QUICK, final.rng("quadratic"))
        if fit is not None and all(each.error is not None for each in textbook_errors(fit)):
            yield replace(cls.of([fit], plan, scale), is_trusted=True)


def design_factors(cells: Cells) -> dict[Numeric, int]:
    """The columns that were set by design, with their numbers of settings; or none.

    One other column of numbers may stand beside them, such as the run's number.
    """
    counts = {name: len(np.unique(x)) for name, x in cells.items() if x.dtype != object}
    names = [name for name, count in counts.items() if 1 < count <= _MOST_SETTINGS]
    if not 2 <= len(names) <= _MOST_FACTORS or sum(n > _MOST_SETTINGS for n in counts.values()) > 1:
        return {}
    columns = np.array([cells[name] / np.abs(cells[name]).max() for name in names])
    return {Numeric(name): counts[name] for name in names} if _is_balanced(columns) else {}


def _is_balanced(columns: Floats) -> bool:
    """Whether the factors are uncorrelated, or as nearly as in a symmetric design with gaps."""
    correlation = np.abs(np.triu(np.corrcoef(columns), 1)).max()
    runs = (np.unique(column, return_counts=True)[1] for column in columns)
    unmatched = max(np.abs(each - each[::-1]).sum() / 2 for each in runs)
    return bool(
        correlation < NEGLIGIBLE or max(correlation * columns.shape[1], unmatched) < _LOST_RUNS
    )


def _form(factors: dict[Numeric, int], taken: set[str]) -> Form:
    """The full quadratic in these factors, without the square of one that has only two settings."""
    lost = [call("pow", x, 2) for x, count in factors.items() if count == 2]
    parts = addends(quadratic(taken, *factors))
    kept = [part for part in parts if not any(node in lost for node in walk(part[1]))]
    return Form(f"quadratic({', '.join(map(form_text, factors))})", joined(kept))
