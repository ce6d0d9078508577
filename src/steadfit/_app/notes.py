"""Notes and refusals as the screen shows them: they name controls, and offer their remedies."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from steadfit._app.controls import CHOICE_FLAGS, FIGURE_CONTROLS
from steadfit._app.project import Remedy
from steadfit._errors import listed, rows_named
from steadfit._notes import Mention, Note, as_note
from steadfit._options.kinds import Switch
from steadfit._options.table import OPTIONS
from steadfit._options.typed import as_control

# The controls that the screen labels more briefly than the table of options does.
_LABELS = {"target": "y", "by": "A curve for each", "constants": "Fix or bound"}
_LABELS |= {name: control.label for name, control in FIGURE_CONTROLS.items()}
# Notes of these kinds name rows that the user may want to leave out.
_ABOUT_ROWS = ("doubtful rows", "hidden rows", "unreadable cell", "impossible target")


class Remark(NamedTuple):
    text: str
    remedies: list[Remedy]


def voice(mention: Mention) -> str:
    if (label := _LABELS.get(mention.option)) is None:
        return as_control(mention)
    return f"“{label}: {mention.value}”" if isinstance(mention.value, str) else f"“{label}”"


def remark(message: object, names: Mapping[str, str]) -> Remark:
    """A note as the screen shows it. `names` has the user's name for each of our files' paths."""
    note = as_note(message)
    text: str = note.reworded(voice)
    for path, name in names.items():
        text = text.replace(path, name)
    return Remark(text, list(_remedies(note)))


def option_at_fault(error: Exception) -> str:
    """The name of the option whose control a refusal belongs beside; empty if it names none."""
    mentions = (part for part in as_note(error).parts if isinstance(part, Mention))
    return next((each.option for each in mentions), "")


def _remedies(note: Note) -> Iterator[Remedy]:
    if note.kind in _ABOUT_ROWS and note.rows:
        rows = list(map(str, note.rows))
        yield Remedy(label=f"Leave out {rows_named(rows)}", choices={"skip-row": rows})
    mentions = [each for each in note.remedies if each.option in OPTIONS]
    if targets := [x.value for x in mentions if x.option == "target" and x.value]:
        yield Remedy(label=f"y: {listed(targets)}", choices={"target": targets})
    for mention in (each for each in mentions if each.option not in ("target", "skip_row")):
        label, choices = voice(mention).strip("“”"), _choices(mention)
        if choices:
            yield Remedy(label=label, choices=choices)
        else:
            yield Remedy(label=f"{label}…", option=mention.option)


def _choices(mention: Mention) -> dict[str, list[str]]:
    """The choices that set an option as it is mentioned; none if the mention has no value."""
    flags = [flag for flag in OPTIONS[mention.option].flags if flag.name in CHOICE_FLAGS]
    for flag in flags:
        if isinstance(flag.kind, Switch) and flag.kind.value is mention.value:
            return {flag.name: ["on"]}
    is_plain = isinstance(mention.value, str | int | float)
    return {flags[0].name: [str(mention.value)]} if flags and is_plain else {}
