"""The Python that repeats a fit from a file. Every name and cell in it is written by `repr`."""

from collections.abc import Mapping, Sequence

import pandas as pd

from steadfit._columns.spelling import spelling_key
from steadfit._model.model_file import SavedModel
from steadfit._service.fitting import estimator_for
from steadfit._service.inputs import Inputs
from steadfit._service.replicates import conditions
from steadfit._tables.table import CONDITION, SERIES


def python_script(
    inputs: Inputs,
    files: Sequence[str],
    terms: int | None = None,
    plot: tuple[str, Mapping[str, object]] | None = None,
) -> str:
    """A program that reads the table and fits it as `inputs` ask. Sources follow it in `files`.

    It then takes the formula of so many `terms`, and saves the `plot` of that kind and settings.
    """
    options, (table, *sources) = inputs.options, files
    hints, target = options.at("reading"), f"[{options.target!r}]"
    read = f"steadfit.read_table({_arguments(repr(table), values=hints)}).frame"
    lines = _stacking(read, inputs) if inputs.stacked else _rows_used(read, inputs)
    lines.append(f"X, y = table[{list(inputs.table)!r}], table{target}")

    of_fit = {
        name: f"table[{value.name!r}]" if isinstance(value, pd.Series) else repr(value)
        for name, value in options.at("fit").items()
    }
    if options.trials is not None:
        lines.append(f"y = (y / table[{options.trials!r}]).rename({inputs.y.name!r})")
    if options.censored is not None:  # each limit is fitted at its own number
        lines.append(f"y = table.assign(y={inputs.y.tolist()!r})['y'].rename(y.name)")
        of_fit["censored"] = repr(options.censored.tolist())
    if sources:
        lines += _reading_sources(sources, inputs)
        of_fit["source"] = "sources"

    model = estimator_for(options)
    usual = type(model)().get_params() | {"n_jobs": options.n_jobs}
    given = {name: value for name, value in model.get_params().items() if value != usual[name]}
    fit_arguments = ["X", "y", *(f"{name}={code}" for name, code in of_fit.items())]
    lines += [
        f"model = steadfit.{type(model).__name__}({_arguments(values=given)})",
        f"model.fit({', '.join(fit_arguments)})",
        *([] if terms is None else [f"model = model.with_terms({terms})"]),
        "print(model.formula_)",
    ]
    if plot is not None:
        kind, settings = plot
        lines.append(f"model.plot({_arguments(repr(kind), values=settings)}).savefig('{kind}.svg')")
    return "\n".join(lines) + "\n"


def _reading_sources(files: Sequence[str], inputs: Inputs) -> list[str]:
    options, lines = inputs.options, ["sources = []"]
    hints = {
        name: x for name, x in options.at("reading").items() if name in ("decimal", "day_first")
    }
    target = f"[{options.source_target or options.target!r}]"
    for name, source in zip(files, options.source, strict=True):
        if isinstance(source, SavedModel):
            lines.append(f"sources.append(steadfit.load({name!r}))")
        else:
            read = f"steadfit.read_table({_arguments(repr(name), values=hints)})"
            lines.append(f"related = {read}.frame.dropna(subset={target})")
            lines.append(f"sources.append((related.filter(X.columns), related{target}))")
    return lines


def _rows_used(read: str, inputs: Inputs) -> list[str]:
    rows = inputs.y.index.tolist()
    lines = ["import steadfit", "", f"table = {read}.loc[{rows[0]}:{rows[-1]}]"]
    if gaps := sorted(set(range(rows[0], rows[-1])) - set(rows)):
        lines.append(f"table = table.drop(index={gaps}, errors='ignore')")
    return lines


def _stacking(read: str, inputs: Inputs) -> list[str]:
    target = inputs.options.target
    skipped = [row for row in inputs.options.skip_row if isinstance(row, int)]
    each = f"wide.assign({SERIES}=label, **{{{target!r}: wide[name]}})"
    stacked = "pd.concat(parts, ignore_index=True)"
    stacked += f".drop(index={inputs.left_out})" * bool(inputs.left_out)
    lines = [
        *("import pandas as pd", "import steadfit", ""),
        f"wide = {read}" + f".drop(index={skipped})" * bool(skipped),
        f"series = {inputs.stacked!r}",
        f"parts = [{each} for name, label in series.items()]",
        f"table = {stacked}.dropna(subset=[{target!r}])",
    ]
    is_asked = CONDITION in map(spelling_key, inputs.options.columns("by", "groups"))
    if is_asked and (stems := conditions(inputs.stacked.values())):
        derived = f"table[{SERIES!r}].map({stems!r})"
        lines.append(f"table[{CONDITION!r}] = table.get({CONDITION!r}, {derived})")
    return lines


def _arguments(*positional: str, values: Mapping[str, object]) -> str:
    return ", ".join([*positional, *(f"{name}={value!r}" for name, value in values.items())])
