"""The Python that repeats a fit from a file. Every name and cell in it is written by `repr`."""

from collections.abc import Sequence
from dataclasses import asdict

from steadfit._service.choices import Choices
from steadfit._service.fitting import estimator_for
from steadfit._service.inputs import Inputs


def python_script(inputs: Inputs, choices: Choices, files: Sequence[str]) -> str:
    """`files` names the table, and then its sources."""
    model, extras = estimator_for(inputs, choices), inputs.extras
    usual = type(model)().get_params() | {"n_jobs": choices.jobs}
    given = {name: value for name, value in model.get_params().items() if value != usual[name]}
    hints = {name: value for name, value in asdict(choices.hints).items() if value is not None}
    rows, columns = inputs.y.index.tolist(), list(inputs.X)
    gaps = sorted(set(range(rows[0], rows[-1])) - set(rows))
    target = f"[{choices.target!r}]"
    lines = [
        "import steadfit",
        "",
        "table = "
        f"steadfit.read_table({files[0]!r}{_keywords(hints)}).frame.loc[{rows[0]}:{rows[-1]}]",
        *[f"table = table.drop(index={gaps}, errors='ignore')"] * bool(gaps),
        f"X, y = table[{columns!r}], table{target}",
    ]
    arguments: dict[str, str] = {
        role: f"table[{extras[role].name!r}]"
        for role in ("groups", "sample_weight", "sigma")
        if role in extras
    }
    if choices.trials is not None:
        lines.append(f"y = (y / table[{choices.trials!r}]).rename({inputs.y.name!r})")
    if "censored" in extras:  # a cell such as <2 is read as blank
        lines.append(f"y = table.assign(y={inputs.y.tolist()!r})['y'].rename(y.name)")
        arguments["censored"] = repr(extras["censored"].tolist())
    if sources := list(files[1:]):
        shared: dict[str, object] = {
            name: hints[name] for name in ("decimal", "day_first") if name in hints
        }
        lines.append(
            "sources = "
            f"[steadfit.read_table(name{_keywords(shared)}).frame.dropna(subset={target}) for "
            f"name in {sources!r}]"
        )
        arguments["source"] = f"[(each.filter(X.columns), each{target}) for each in sources]"
    rest = "".join(f", {name}={value}" for name, value in arguments.items())
    lines += [
        f"model = steadfit.{type(model).__name__}({_keywords(given)[2:]})",
        f"model.fit(X, y{rest})",
        "print(model.formula_)",
    ]
    return "\n".join(lines) + "\n"


def _keywords(values: dict[str, object]) -> str:
    return "".join(f", {name}={value!r}" for name, value in values.items())
