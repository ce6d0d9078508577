"""All that is known of earlier formats of the model file.

A key that an earlier format lacks needs nothing here if its default means what the model did then.
"""

from typing import Any

_SHAPES = {
    "no signal": "This is the mean.",
    "linear": "This is a straight line.",
    "formula": "This has a curve or an interaction.",
}


def upgraded(model: dict[str, Any]) -> dict[str, Any]:
    """A model file's data of an earlier format, changed in place to the present one.

    Whatever is damaged is left as it is, for the schema to refuse.
    """
    match model:
        case {"version": 1 | 2, "ladder": list(ladder)}:
            for entry in ladder:
                match entry:
                    case {"assessment": {"verdict": str(verdict)} as assessment}:
                        said = assessment.get("conclusion")
                        assessment["conclusion"] = said or _SHAPES.get(verdict)
    match model:
        # A column that was given by its position was saved as x0, x1 and so on.
        case {"parameters": {"monotonic": dict(directions)} as parameters, "inputs": list(inputs)}:
            names = {f"x{i}": str(name) for i, name in enumerate(inputs) if f"x{i}" not in inputs}
            parameters["monotonic"] = {names.get(key, key): x for key, x in directions.items()}
    match model:
        case {"parameters": {"event": _} as parameters}:
            parameters["pos_label"] = parameters.pop("event")
    return model
