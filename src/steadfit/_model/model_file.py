"""The model file: versioned JSON that is only ever read as data."""

import json
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from steadfit._errors import SteadfitError
from steadfit._files import PathLike
from steadfit._model.equation import Equation
from steadfit._model.estimates import Estimates
from steadfit._model.expression_json import MOST_NESTING
from steadfit._model.ladder import Ladder
from steadfit._model.schema import FormulaEntry, Header, LadderEntry, ModelEntry
from steadfit._model.upgrade import upgraded

VERSION = 3

MOST_BYTES = 50_000_000


@dataclass(frozen=True)
class SavedModel:
    method: str
    parameters: dict[str, Any]
    inputs: tuple[str, ...]  # all training columns, in their order
    inputs_named: bool  # False for an array's x0, x1, ...
    equation: Equation
    ladder: Ladder | None = None  # an assessed model has one, and the equation is on it
    classes: tuple[Any, ...] = ()  # of a classifier; of two, the formula gives the second's chance
    classes_sorted: bool = False  # whether `classes_` is sorted, or in the order above

    @property
    def estimates(self) -> Estimates | None:
        """The constants of its formula with their errors, if it has those."""
        return None if self.ladder is None else self.ladder.chosen.estimates

    def with_terms(self, terms: int | None) -> Self:
        """The model with its ladder's formula of that many terms; unchanged if `terms` is None."""
        if terms is None:
            return self
        ladder = self.sizes().choosing(terms)
        return replace(self, equation=ladder.chosen.equation, ladder=ladder)

    def sizes(self) -> Ladder:
        if self.ladder is None:
            raise SteadfitError(f"A {self.method} model is one formula, with no ladder of sizes.")
        return self.ladder


def model_text(model: SavedModel) -> str:
    data = ModelEntry(
        format="steadfit model",
        version=VERSION,
        written_by=version("steadfit"),
        **{
            name: getattr(model, name)
            for name in ("method", "parameters", "inputs", "inputs_named")
        },
        classes=model.classes,
        classes_sorted=model.classes_sorted,
        formula=FormulaEntry.of(model.equation),
        ladder=[] if model.ladder is None else list(map(LadderEntry.of, model.ladder.formulas)),
    ).model_dump()
    entries = (
        f" {json.dumps(key)}: {json.dumps(value, ensure_ascii=False, allow_nan=False)}"
        for key, value in data.items()
    )
    return "{\n" + ",\n".join(entries) + "\n}\n"


def read_model(path: PathLike) -> SavedModel:
    if Path(path).stat().st_size > MOST_BYTES:
        raise SteadfitError(f"{path} is over {MOST_BYTES // 10**6} MB, too large for a model file.")
    try:
        text = Path(path).read_text("utf-8-sig")
        if (found := Header.model_validate_json(text).version) <= VERSION:
            current = text if found == VERSION else json.dumps(upgraded(json.loads(text)))
            return _saved(ModelEntry.model_validate_json(current))
    except ValueError as error:
        raise damaged(path, _cause(error)) from error
    raise SteadfitError(
        f"{path} was saved by a newer steadfit, in format version {found}; this one reads up to "
        f"version {VERSION}. Upgrade steadfit to open it."
    )


def damaged(path: PathLike, cause: str) -> SteadfitError:
    return SteadfitError(f"{path} is damaged, or is not a steadfit model file: {cause}.")


def _cause(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    kind, entry = first["type"], ".".join(map(str, first["loc"])) or "its JSON"
    if "recursion limit" in first["msg"]:
        return f"it is nested more than {MOST_NESTING} deep"
    if kind.endswith("_type"):
        return f"in {entry}, {str(first['input'])[:40]!r} stands where a {kind[:-5]} belongs"
    return f"the entry {entry!r} is missing" if kind == "missing" else f"{entry}: {first['msg']}"


def _saved(entry: ModelEntry) -> SavedModel:
    equation, formulas = entry.formula.equation(), tuple(each.assessed() for each in entry.ladder)
    is_assessed = formulas or entry.method == "formula"
    ladder = Ladder(formulas, len(equation.terms)) if is_assessed else None
    if ladder is not None and ladder.chosen.equation != equation:
        raise ValueError("the formula is not the one that the ladder assesses")
    equations = [equation, *(each.equation for each in formulas)]
    if any(column.name not in entry.inputs for each in equations for column in each.columns):
        raise ValueError("a formula uses a column that is not among the inputs")
    expected = entry.classes if len(entry.classes) > 2 else ()
    if len(entry.classes) == 1 or any(getattr(x, "classes", ()) != expected for x in equations):
        raise ValueError("the classes are not those of the formula")
    return SavedModel(
        entry.method,
        entry.parameters,
        entry.inputs,
        entry.inputs_named,
        equation,
        ladder,
        entry.classes,
        entry.classes_sorted,
    )
