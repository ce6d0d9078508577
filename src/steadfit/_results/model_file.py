"""The model file: versioned JSON that is only ever read as data."""

import json
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from steadfit._errors import SteadfitError
from steadfit._files import PathLike, write_whole
from steadfit._formula.equation import Equation
from steadfit._results.equation_json import dump_equation, parse_equation
from steadfit._results.fields import expect, texts
from steadfit._results.ladder import Ladder
from steadfit._results.ladder_json import dump_ladder, parse_ladder

FORMAT = "steadfit model"
VERSION = 1

MOST_BYTES = 50_000_000


@dataclass(frozen=True)
class SavedModel:
    method: str
    parameters: dict[str, Any]
    inputs: tuple[str, ...]  # all training columns, in their order
    inputs_named: bool  # False for an array's x0, x1, ...
    equation: Equation
    ladder: Ladder | None = None  # the default method has one, and the equation is on it


def write_model(model: SavedModel, path: PathLike) -> None:
    data = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": version("steadfit"),
        "method": model.method,
        "parameters": model.parameters,
        "inputs": model.inputs,
        "inputs_named": model.inputs_named,
        "formula": dump_equation(model.equation),
    }
    if model.ladder is not None:
        data["ladder"] = dump_ladder(model.ladder)
    entries = (
        f" {json.dumps(key)}: {json.dumps(value, ensure_ascii=False, allow_nan=False)}"
        for key, value in data.items()
    )
    write_whole(path, "{\n" + ",\n".join(entries) + "\n}\n")


def read_model(path: PathLike) -> SavedModel:
    if Path(path).stat().st_size > MOST_BYTES:
        raise SteadfitError(f"{path} is over {MOST_BYTES // 10**6} MB, too large for a model file.")
    try:
        return _parse(json.loads(Path(path).read_bytes()), path)
    except SteadfitError:
        raise
    except KeyError as error:
        raise damaged(path, f"the entry {error} is missing") from error
    except RecursionError as error:
        raise damaged(path, "it is nested too deeply") from error
    except (ValueError, TypeError, OverflowError) as error:
        raise damaged(path, str(error)) from error


def damaged(path: PathLike, cause: str) -> SteadfitError:
    return SteadfitError(f"{path} is damaged, or is not a steadfit model file: {cause}.")


def _parse(data: Any, path: PathLike) -> SavedModel:
    if expect(data, dict).get("format") != FORMAT:
        raise ValueError(f'it does not say "format": "{FORMAT}"')
    if expect(data["version"], int) > VERSION:
        raise SteadfitError(
            f"{path} was saved by a newer steadfit, in format version {data['version']}; this one "
            f"reads up to version {VERSION}. Upgrade steadfit to open it."
        )
    if data["version"] < 1:
        raise ValueError(f"there is no format version {data['version']}")
    method, inputs = expect(data["method"], str), texts(data["inputs"])
    equation = parse_equation(data["formula"])
    ladder = parse_ladder(data["ladder"], len(equation.terms)) if method == "formula" else None
    if ladder is not None and ladder.chosen.equation != equation:
        raise ValueError("the formula is not the one that the ladder assesses")
    for each in [equation] if ladder is None else [rung.equation for rung in ladder.rungs]:
        if not {column.name for column in each.columns} <= set(inputs):
            raise ValueError("a formula uses a column that is not among the inputs")
    parameters, named = expect(data["parameters"], dict), expect(data["inputs_named"], bool)
    return SavedModel(method, parameters, inputs, named, equation, ladder)
