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
    model = SavedModel(
        expect(data["method"], str),
        expect(data["parameters"], dict),
        texts(data["inputs"]),
        expect(data["inputs_named"], bool),
        parse_equation(data["formula"]),
    )
    if not {column.name for column in model.equation.columns} <= set(model.inputs):
        raise ValueError("the formula uses a column that is not among the inputs")
    return model
