"""Every change that the screen can make to a project."""

import re
from collections.abc import Callable
from dataclasses import replace

from pydantic import BaseModel, TypeAdapter

from steadfit._app.bench import Bench
from steadfit._app.controls import CHOICE_FLAGS, COLUMN_FLAGS, OPTION_OF, READING_FLAGS
from steadfit._app.project import Choices, File, Fit, Question
from steadfit._errors import SteadfitError, unknown
from steadfit._export.form_text import form_text
from steadfit._expression.tree import Numeric
from steadfit._fitting.curves import CURVES
from steadfit._options.typed import FLAGS
from steadfit._options.values import as_whole_number
from steadfit._report.figure_settings import SETTINGS
from steadfit._service.asking import OF_FILES, QUESTIONS
from steadfit._service.preview import ROW

# The flags that name a form's constants.
_OF_CONSTANTS = ("constant", "start", "shared", "random")
# In a form: anything quoted, or a word.
_NAME = re.compile(r"""`(?:[^`]|``)+`|"[^"]*"|'[^']*'|[^\W²³]+""")
# A header such as `T (N)` or `v [m/s]`.
_WITH_UNIT = re.compile(r"(\w+)\s*(?:\(.+\)|\[.+\])")
# In `t=ms, U=V`. A comma before the = belongs to the column's name.
_COMMA_AFTER_UNIT = re.compile(r"(=[^=,\n]*),")


class Change(BaseModel):
    """What one control sends."""

    do: str
    fit: int
    number: int = 0  # a tab counts its changes, so that none is made twice or out of turn
    name: str = ""
    value: str = ""
    is_on: bool = True  # of a checkbox
    fields: dict[str, str] = {}


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _put(choices: Choices, name: str, texts: list[str]) -> None:
    choices.pop(name, None)
    if texts:
        choices[name] = list(dict.fromkeys(texts))


def _toggled(texts: list[str], change: Change) -> list[str]:
    return [*texts, change.value] if change.is_on else [x for x in texts if x != change.value]


def _choose(bench: Bench, flag: str, texts: list[str]) -> None:
    """Set a flag, and keep the other choices in step with it."""
    if flag not in CHOICE_FLAGS:
        raise unknown("choice", flag, CHOICE_FLAGS)
    fit = bench.fit
    for other in (each for each in CHOICE_FLAGS if OPTION_OF[each] == OPTION_OF[flag]):
        # An option's flags exclude each other, unless both are lists.
        if texts and not (FLAGS[flag].kind.repeats and FLAGS[other].kind.repeats):
            fit.choices.pop(other, None)
    _put(fit.choices, flag, texts)
    if flag == "target":
        _follow_the_targets(replace(bench))
    elif flag == "form":
        _follow_the_form(replace(bench))
    elif flag in READING_FLAGS:
        guess_columns(replace(bench))
    elif flag == "by":
        fit.figures.get("curve", {}).pop("levels", None)
        _put(fit.choices, "shared", fit.choices.get("shared", []) if texts else [])


def guess_columns(bench: Bench) -> None:
    """Take the guess at y, x and levels, unless a fit is asked for with columns that exist."""
    fit, found = bench.fit, bench.preview
    if found is None or fit.saved_model:
        return
    if fit.is_asked and set(fit.choices.get("target", ())) <= set(found.targets):
        return
    for flag in COLUMN_FLAGS:
        kept = [name for name in fit.choices.get(flag, ()) if name in found.columns]
        _put(fit.choices, flag, kept)
    _put(fit.choices, "target", found.guess.targets)
    _put(fit.choices, "by", [found.guess.by] if found.guess.by else [])
    _move_along(fit, found.guess.x)


def _follow_the_targets(bench: Bench) -> None:
    fit, found = bench.fit, bench.preview
    if found is None or not (targets := fit.choices.get("target", [])):
        return
    if fit.x not in (along := found.along(targets)):
        _move_along(fit, along[0])
    if fit.first("by") in targets or fit.first("by") not in bench.columns:
        _choose(bench, "by", [])
    # A single replicate that was left out is called after its column.
    is_stacked = bool(found.added_columns(targets))
    rows = [
        row
        for row in fit.choices.get("skip-row", ())
        if not row.endswith(")")
        or (is_stacked and row.partition(" (")[2][:-1] in found.columns_of(targets))
    ]
    _put(fit.choices, "skip-row", rows)


def _follow_the_form(bench: Bench) -> None:
    """Drop the choices that name constants which the form no longer has."""
    fit = bench.fit
    fit.is_search = False
    if (names := bench.constants) is None:
        return
    for flag in _OF_CONSTANTS:
        texts = fit.choices.get(flag, [])
        kept = [each for each in texts if each.partition("=")[0].strip() in (*names, "auto")]
        _put(fit.choices, flag, kept if names else [])


def curve_of(fit: Fit) -> str:
    """The named curve that the form is, along the fit's x; empty if it is anything else."""
    name = re.sub(r"\(.*", "", fit.first("form"), flags=re.DOTALL)
    return name if name in CURVES and fit.choices["form"] == [_called(name, fit.x)] else ""


def _called(curve: str, x: str) -> str:
    return f"{curve}({as_typed(x)})"


def as_typed(column: str) -> str:
    """A column's name as a form must write it."""
    return form_text(Numeric(column))


def _move_along(fit: Fit, x: str) -> None:
    if curve := curve_of(fit):
        fit.choices["form"] = [_called(curve, x)]
    fit.x = x


def _in_columns(bench: Bench, form: str) -> str:
    """The screen calls two columns y and x, so a form may: `y = a * x` becomes `a * dose`."""
    fit, columns = bench.fit, set(map(as_typed, bench.columns))
    left, _, right = form.partition("=")
    if right and left.strip() in {"y", "Y"} - columns | {as_typed(fit.first("target"))}:
        form = right.strip()
    if fit.x == ROW or columns & set(_NAME.findall(form)):
        return form
    has_x = {"x", "X"} & set(_NAME.findall(form))
    meant = {"x": fit.x, "X": fit.x} if has_x else _by_short_name(bench)
    return _NAME.sub(lambda name: as_typed(meant[name[0]]) if name[0] in meant else name[0], form)


def _by_short_name(bench: Bench) -> dict[str, str]:
    """The inputs that a name without its unit can only mean, as `T` means `T (N)`."""
    inputs = (each for each in bench.columns if each not in bench.fit.choices.get("target", ()))
    headers = [found for each in inputs if (found := _WITH_UNIT.fullmatch(each))]
    names = [each[1] for each in headers]
    return {each[1]: each[0] for each in headers if names.count(each[1]) == 1}


def _set(bench: Bench, change: Change) -> None:
    if change.name == "form" and (forms := _lines(change.value)):
        _choose(_sparing_a_search(bench), "form", [_in_columns(bench, each) for each in forms])
        return
    if change.name == "unit":
        _choose(bench, "unit", _lines(_COMMA_AFTER_UNIT.sub(r"\1\n", change.value)))
        return
    is_column = change.name in COLUMN_FLAGS  # whose name must stay as it is
    texts = [change.value] * bool(change.value) if is_column else _lines(change.value)
    _choose(bench, change.name, texts if change.is_on else [])


def _toggle(bench: Bench, change: Change) -> None:
    _choose(bench, change.name, _toggled(bench.fit.choices.get(change.name, []), change))


def _use(bench: Bench, change: Change) -> None:
    """Tick or untick a row or a column. A ticked one is one that the flag does not name."""
    _toggle(bench, change.model_copy(update={"is_on": not change.is_on}))


def _assign(bench: Bench, change: Change) -> None:
    """Set what a flag says of one constant. The change's name is like `constant:top`."""
    flag, _, constant = change.name.partition(":")
    texts = bench.fit.choices.get(flag, [])
    others = [each for each in texts if each.partition("=")[0].strip() not in (constant, "auto")]
    value = change.value.strip()
    _choose(bench, flag, others + [f"{constant}={value}"] * bool(value))


def _remedy(bench: Bench, change: Change) -> None:
    for flag, texts in TypeAdapter(Choices).validate_json(change.value).items():
        adds = flag != "target" and flag in FLAGS and FLAGS[flag].kind.repeats
        _choose(bench, flag, bench.fit.choices.get(flag, []) * adds + texts)


def _x(bench: Bench, change: Change) -> None:
    _move_along(bench.fit, change.value)
    bench.fit.plot = "" if curve_of(bench.fit) else "points" * bench.fit.is_asked


def _curve(bench: Bench, change: Change) -> None:
    if bench.fit.x == ROW:
        raise SteadfitError("A curve needs a column of numbers to run along, and there is none.")
    bench = _sparing_a_search(bench)
    bench.fit.plot = ""
    _choose(bench, "form", [_called(change.value, bench.fit.x)])


def _sparing_a_search(bench: Bench) -> Bench:
    """The bench of a new copy of the fit, if that is a finished search; else the same bench."""
    fit = bench.fit
    return replace(bench, fit=_add_copy(bench)) if fit.is_search and fit.current_outcome else bench


def _add_copy(bench: Bench, _: object = None) -> Fit:
    number = max(each.number for each in bench.project.fits) + 1
    copy = bench.fit.model_copy(update={"number": number, "questions": []}, deep=True)
    bench.project.fits.append(copy)
    return copy


def _search(bench: Bench, _: Change) -> None:
    if bench.fit.is_search:
        _again(bench)
    _choose(bench, "form", [])
    bench.fit.is_search, bench.fit.plot, bench.fit.terms = True, "", None


def _again(bench: Bench, _: object = None) -> None:
    bench.space.jobs.forget(bench.id, bench.fit.request)
    bench.fit.outcome = None


def _stop(bench: Bench, _: Change) -> None:
    if job := bench.space.jobs.find(bench.id, bench.fit.request):
        job.stop.set()


def _remove_fit(bench: Bench, _: Change) -> None:
    if len(bench.project.fits) > 1:
        bench.project.fits.remove(bench.fit)


def _terms(bench: Bench, change: Change) -> None:
    bench.fit.terms = as_whole_number("A size", change.value)


def _plot(bench: Bench, change: Change) -> None:
    bench.fit.plot = change.value


def _figure(bench: Bench, change: Change) -> None:
    """Set one setting of a figure. The change's name is like `curve:x_range:low`."""
    plot, name, end = [*change.name.split(":"), "", ""][:3]
    if name not in SETTINGS:
        raise unknown("setting", name, SETTINGS)
    settings = bench.fit.figures.setdefault(plot, {})
    texts = _lines(change.value) if change.is_on else []
    if end == "one":
        texts = _toggled(settings.get(name, []), change)
    elif end:
        low, _, high = settings.get(name, [""])[0].partition("..")
        ends = {"low": low, "high": high, end: change.value.strip().replace(",", ".")}
        texts = [f"{ends['low']}..{ends['high']}"] * any(ends.values())
    _put(settings, name, texts)


def ask(bench: Bench, change: Change, file: File | None = None) -> None:
    """Add a question to the fit. One that cannot be answered is refused, and not kept."""
    if change.name not in (known := QUESTIONS if file is None else OF_FILES):
        raise unknown("question", change.name, known)
    number = max((each.number for each in bench.fit.questions), default=0) + 1
    fields = {name: text for name, text in change.fields.items() if text}
    question = Question(number=number, kind=change.name, fields=fields, file=file)
    bench.fit.questions.append(question)
    bench.answer(question)


def _remove_question(bench: Bench, change: Change) -> None:
    bench.fit.questions = [x for x in bench.fit.questions if str(x.number) != change.value]


def _remove_source(bench: Bench, change: Change) -> None:
    bench.fit.sources = [each for each in bench.fit.sources if each.key != change.value]


def _remove_table(bench: Bench, _: Change) -> None:
    if bench.fit.saved_model:
        bench.project.table, bench.fit.choices = None, {}


def _rename(bench: Bench, change: Change) -> None:
    bench.project.name = change.value.strip() or bench.project.name


CHANGES: dict[str, Callable[[Bench, Change], object]] = {
    "set": _set,
    "toggle": _toggle,
    "use": _use,
    "assign": _assign,
    "remedy": _remedy,
    "x": _x,
    "curve": _curve,
    "search": _search,
    "again": _again,
    "stop": _stop,
    "add fit": _add_copy,
    "remove fit": _remove_fit,
    "terms": _terms,
    "plot": _plot,
    "figure": _figure,
    "ask": ask,
    "remove question": _remove_question,
    "remove source": _remove_source,
    "remove table": _remove_table,
    "rename": _rename,
}
