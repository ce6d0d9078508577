"""The screen's controls, which follow from the tables of options and of a figure's settings."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from steadfit._options.kinds import Column, Kind, Switch
from steadfit._options.table import OPTIONS
from steadfit._options.typed import FLAGS
from steadfit._report.figure_settings import SETTINGS

# Sources are files of the project. The app fits on one core, and on no cluster.
_NOT_CHOICES = ("source", "n_jobs", "scheduler")
# These have places of their own on the screen.
_PLACED = ("target", "by", "form", "constants")
# The options from each of these on stand under that heading.
_HEADINGS = {
    "family": "The target",
    "groups": "The rows",
    "exclude": "The columns",
    "units": "Units",
    "start": "The formula",
    "method": "The search",
    "sheet": "Reading the file",
}

# The name of the option that each flag sets.
OPTION_OF = {flag.name: name for name, option in OPTIONS.items() for flag in option.flags}
CHOICE_FLAGS = {flag for flag, name in OPTION_OF.items() if name not in _NOT_CHOICES}
READING_FLAGS = {flag for flag, name in OPTION_OF.items() if OPTIONS[name].place == "reading"}
COLUMN_FLAGS = {name for name, flag in FLAGS.items() if isinstance(flag.kind, Column)}


class Control(NamedTuple):
    name: str  # of its flag or setting
    label: str
    widget: Literal["text", "lines", "select", "checkbox", "column", "columns", "range"]
    choices: Mapping[str, str]  # the words for each value of a select
    example: str = ""
    help: str = ""


def _control(name: str, kind: Kind, label: str, default: object, help: str = "") -> Control:
    if kind.choices:
        usual = kind.choices.get(str(default), "As found")
        others = {value: words for value, words in kind.choices.items() if words != usual}
        return Control(name, label, "select", {"": usual, **others}, help=help)
    if isinstance(kind, Switch):
        return Control(name, label, "checkbox", {}, help=help)
    if isinstance(kind, Column):
        return Control(name, label, "columns" if kind.repeats else "column", {}, help=help)
    if name.endswith("_range"):
        return Control(name, label, "range", {})
    return Control(name, label, "lines" if kind.repeats else "text", {}, kind.example, help)


def _controls(name: str) -> Iterator[Control]:
    option = OPTIONS[name]
    # A switch among several says only the end of a sentence that the option's label begins.
    is_one_of_several = sum(isinstance(flag.kind, Switch) for flag in option.flags) > 1
    for flag in option.flags:
        label = f"{option.label} {flag.label}" if is_one_of_several else flag.label
        yield _control(flag.name, flag.kind, label, option.default, flag.help)


def _sections() -> dict[str, dict[str, list[Control]]]:
    sections: dict[str, dict[str, list[Control]]] = {}
    heading = ""
    for name, option in OPTIONS.items():
        heading = _HEADINGS.get(name, heading)
        if option.flags and name not in (*_NOT_CHOICES, *_PLACED):
            sections.setdefault(heading, {})[name] = list(_controls(name))
    return sections


# What is folded away: by heading, each option's controls.
SECTIONS = _sections()
READING = _HEADINGS["sheet"]
# A message about one of these stands beside its control.
PLACES = {*_PLACED, "source", "table", *SETTINGS, *(x for own in SECTIONS.values() for x in own)}
FIGURE_CONTROLS = {
    name: _control(name, each.metadata["kind"], each.metadata["label"], each.default)
    for name, each in SETTINGS.items()
}
