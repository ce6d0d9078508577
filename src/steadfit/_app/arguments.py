"""The page's choices as the arguments of `steadfit fit`, which the command's own parser reads.

So the command that the app shows is the one that it ran.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

from steadfit._errors import SteadfitError, listed
from steadfit._service.choices import Choices

Fields: TypeAlias = Mapping[str, str]
Parser: TypeAlias = Callable[[list[str]], Choices]

# Each part that a column can play: its words on the page, and its flags.
PARTS = {
    "input": ("Input", ()),
    "target": ("Target, to predict", ("target",)),
    "ignored": ("Ignored", ("exclude",)),
    "category": ("Category, not an amount", ("categorical",)),
    "group": ("Group: one subject's rows", ("group",)),
    "by": ("By: a curve for each level", ("by",)),
    "group and by": ("Group and by", ("group", "by")),
    "time": ("Time, for a forecast", ("time",)),
    "weight": ("Weight", ("weight",)),
    "sigma": ("Known standard deviation", ("sigma",)),
    "exposure": ("Exposure of a count", ("exposure",)),
    "trials": ("Trials behind a count", ("trials",)),
}
KNOWN = {
    "": "Nothing",
    "rising": "Target rises with it",
    "falling": "Target falls with it",
    "require": "Must be in the formula",
}
READING = ("sheet", "encoding", "header-row", "decimal", "dates")
_FOR_ONE_COLUMN = ("target", "group", "by", "time", "weight", "sigma", "exposure", "trials")
_VALUES = (
    "family",
    "event",
    "method",
    "control",
    "max-terms",
    "scale",
    "effort",
    "max-time",
    "seed",
)
# One value on each line.
_LISTS = ("form", "constant", "start", "shared", "skip-row")


def _flag(name: str, value: str) -> list[str]:
    return [f"--{name}={value}"] if value.startswith("-") else [f"--{name}", value]


def reading_arguments(fields: Fields) -> Iterator[str]:
    for name in READING:
        if value := fields.get(name, "").strip():
            is_day = value == "day-first"
            yield from (
                _flag(name, value)
                if name != "dates"
                else ["--day-first" if is_day else "--month-first"]
            )


def fit_arguments(fields: Fields, columns: Sequence[str]) -> list[str]:
    """All but the files."""
    parts = {name: PARTS.get(fields.get(f"part:{name}", ""), PARTS["input"]) for name in columns}
    pairs = [(flag, name) for name, (_, flags) in parts.items() for flag in flags]
    for flag in _FOR_ONE_COLUMN:
        names = [repr(name) for each, name in pairs if each == flag]
        if len(names) > 1:
            raise SteadfitError(
                f"Only one column can have the part {flag}, but {listed(names)} do."
            )
        if flag == "target" and not names:
            raise SteadfitError("Choose the column to predict: set its part to Target.")
    pairs += [
        (known, name)
        for name in columns
        if (known := fields.get(f"known:{name}", "")) and known in KNOWN
    ]
    pairs += [(name, fields.get(name, "").strip()) for name in _VALUES]
    pairs += [(name, line.strip()) for name in _LISTS for line in fields.get(name, "").splitlines()]
    words = [word for name, value in pairs if value for word in _flag(name, value)]
    if clip := fields.get("clip", "").strip():
        words.append({"yes": "--clip", "no": "--no-clip"}.get(clip, f"--clip={clip}"))
    return [*words, *["--smooth"] * ("smooth" in fields), *reading_arguments(fields)]
