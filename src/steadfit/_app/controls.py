"""The page's controls, which follow from the table of options, and what their fields ask for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from steadfit._errors import SteadfitError, listed
from steadfit._options.kinds import Column, Switch
from steadfit._options.option import Option
from steadfit._options.table import OPTIONS
from steadfit._options.typed import FLAGS, Texts

Fields: TypeAlias = Mapping[str, str]


class Control(NamedTuple):
    field: str
    label: str
    widget: Literal["text", "lines", "select", "checkbox"]
    choices: Mapping[str, str]  # the words for each value of a select; a checkbox has one
    example: str = ""


def _switch_field(option: Option) -> str:
    """The name of the field that an option's switches share, since they exclude each other."""
    return f"switch:{option.name}"


def _controls(option: Option) -> Iterator[Control]:
    """An option's controls. One that names columns has none: see `PARTS` and `KNOWN`."""
    for name, kind, label, _ in option.flags:
        if kind.choices:
            usual = kind.choices.get(option.default, "As found")
            others = {value: words for value, words in kind.choices.items() if words != usual}
            yield Control(name, label, "select", {"": usual, **others})
        elif not isinstance(kind, Switch | Column):
            yield Control(name, label, "lines" if kind.repeats else "text", {}, kind.example)
    switches = {flag.name: flag.label for flag in option.flags if isinstance(flag.kind, Switch)}
    if len(switches) == 1:
        yield Control(_switch_field(option), next(iter(switches.values())), "checkbox", switches)
    elif switches:
        yield Control(_switch_field(option), option.label, "select", {"": "As found", **switches})


# By the option's name.
CONTROLS = {name: list(_controls(option)) for name, option in OPTIONS.items()}
READING = [name for name, option in OPTIONS.items() if option.place == "reading"]
# The rest have places of their own on the page, or are not for the app.
MORE = [
    name
    for name in OPTIONS
    if name not in (*READING, "family", "form", "source", "n_jobs", "scheduler")
]

# What a column can be set to, by the flags that this stands for.
KNOWN = {"": "Nothing"} | {name: FLAGS[name].label for name in ("rising", "falling", "require")}
PARTS = {
    "": "Input",
    **{
        name: flag.label
        for name, flag in FLAGS.items()
        if isinstance(flag.kind, Column) and name not in KNOWN
    },
    "group by": "Group and by",
}


def field_texts(fields: Fields, names: Sequence[str]) -> dict[str, list[str]]:
    """What the fields say for the options of those names, as `typed_options` takes it."""
    texts = {}
    for control in (each for name in names for each in CONTROLS[name]):
        text = fields.get(control.field, "").strip()
        if control.field in FLAGS:
            texts[control.field] = [line.strip() for line in text.splitlines() if line.strip()]
        elif text and text in control.choices:
            texts[text] = ["on"]
    return texts


def fit_texts(fields: Fields, columns: Sequence[str]) -> Texts:
    """All that the fields say of a fit, but for its files."""
    by_flag = defaultdict(list)
    for column in columns:
        for prefix, choices in (("part", PARTS), ("known", KNOWN)):
            if (choice := fields.get(f"{prefix}:{column}", "")) in choices:
                for name in choice.split():
                    by_flag[name].append(column)
    for name, chosen in by_flag.items():
        if len(chosen) > 1 and not FLAGS[name].kind.repeats:
            raise SteadfitError(
                f"Only one column can have the part {name}, but {listed(map(repr, chosen))} do."
            )
    if "target" not in by_flag:
        raise SteadfitError("Choose the column to predict: set its part to Target.")
    return {**by_flag, **field_texts(fields, [*READING, "family", "form", *MORE])}
