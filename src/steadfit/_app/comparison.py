"""A project's fits side by side, with the choices in which they differ."""

from steadfit._app.bench import Bench
from steadfit._app.changes import curve_of
from steadfit._app.project import Fit
from steadfit._errors import counted, listed
from steadfit._export.text import headline
from steadfit._expression.digits import roughly
from steadfit._model.assessment import two_places
from steadfit._options.kinds import Switch
from steadfit._options.typed import FLAGS


def fit_title(fit: Fit) -> str:
    if fit.saved_model:
        return "saved model"
    if "form" in fit.choices:
        return curve_of(fit).replace("_", " ") or "typed form"
    return "search" if fit.is_search else "points"


def _choices(fit: Fit) -> dict[str, str]:
    found = {"Borrows from": listed(each.name for each in fit.sources)}
    for name, texts in fit.choices.items():
        kind = FLAGS[name].kind
        words = ", ".join(kind.choices.get(each, each) for each in texts)
        found[FLAGS[name].label] = "yes" if isinstance(kind, Switch) else words
    return found


def _figures(bench: Bench) -> dict[str, str]:
    if (result := bench.result) is None:
        return {"Formula": "not fitted"}
    found = {"Formula": headline(result.model.equation), "Rows": f"{result.fitted_rows or 0:,}"}
    if result.model.ladder is None:
        return found
    chosen = result.model.ladder.chosen
    found["Size"] = counted(chosen.terms, "term")
    found[f"Held-out {chosen.assessment.measure}"] = two_places(chosen.assessment.r2)
    found["Typical error"] = roughly(chosen.assessment.rmse)
    for each in chosen.estimates.comparison if chosen.estimates else ():
        if each.chosen:
            found["Size"] = counted(each.constants, "constant")
            found["BIC"] = f"{each.bic:.1f}".replace("-", "−")
    return found


def side_by_side(bench: Bench) -> dict[str, list[str]]:
    """A line for each choice that differs and for each figure, with a cell for each fit."""
    benches = [Bench(bench.space, bench.id, bench.project, fit) for fit in bench.project.fits]
    choices = _lines([_choices(each.fit) for each in benches])
    differing = {label: cells for label, cells in choices.items() if len(set(cells)) > 1}
    return differing | _lines(list(map(_figures, benches)))


def _lines(columns: list[dict[str, str]]) -> dict[str, list[str]]:
    labels = dict.fromkeys(label for column in columns for label in column)
    return {label: [column.get(label) or "–" for column in columns] for label in labels}
