"""Options as people type them, in flags or in the app's fields."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from steadfit._errors import refusal
from steadfit._notes import Mention
from steadfit._options.checking import checked_options
from steadfit._options.kinds import Switch, as_mapping
from steadfit._options.option import Flag, Option
from steadfit._options.table import OPTIONS, Options

# What was typed for each flag, by the flag's name. A switch that is on has one text, of any kind.
Texts: TypeAlias = Mapping[str, Sequence[str]]

FLAGS: dict[str, Flag] = {flag.name: flag for each in OPTIONS.values() for flag in each.flags}


def typed_options(texts: Texts) -> Options:
    """The checked options that the texts ask for."""
    values = {}
    for name, option in OPTIONS.items():
        if flags := [flag for flag in option.flags if texts.get(flag.name)]:
            values[name] = _value(option, flags, texts)
    # A parameter that is also an option may bear on how the table is read, so it becomes one.
    for name in list(parameters := values.get("parameters", {})):
        if name in OPTIONS and OPTIONS[name].place == "estimator":
            if name in values:
                raise refusal(
                    Mention(name), " is also in ", Mention("parameters"), ".", kind="conflict"
                )
            values[name] = parameters.pop(name)
    return checked_options(values)


def _value(option: Option, flags: list[Flag], texts: Texts) -> Any:
    """An option's value from those of its flags that were given. Only mappings add up."""
    what = Mention(option.name)
    for flag in flags:
        if len(texts[flag.name]) > 1 and not flag.kind.repeats:
            raise refusal(what, " takes one value, but was given several.", kind="conflict")
    values = [flag.kind.read(what, texts[flag.name]) for flag in flags]
    if len(values) == 1:
        return values[0]
    if not all(isinstance(value, dict) for value in values):
        first, second = (Mention(option.name, value) for value in values[:2])
        raise refusal("Give ", first, " or ", second, ", not both.", kind="conflict")
    return as_mapping(what, (pair for value in values for pair in value.items()))


def arguments(texts: Texts) -> Iterator[str]:
    """The words of a command line that gives the same texts."""
    for name, flag in FLAGS.items():
        for text in texts.get(name, ()):
            if isinstance(flag.kind, Switch):
                yield f"--{name}"
            elif text.startswith("-") or flag.kind.bare is not None:
                yield f"--{name}={text}"
            else:
                yield from (f"--{name}", text)


def _switch_for(mention: Mention) -> Flag | None:
    """The flag without a value that sets the option as mentioned, if there is one."""
    for flag in OPTIONS[mention.option].flags:
        if isinstance(flag.kind, Switch) and flag.kind.value == mention.value:
            return flag
    return None


def as_flag(mention: Mention) -> str:
    """An option as the command spells it. One that `fit` lacks is another command's flag."""
    if mention.option not in OPTIONS:
        names = [mention.option.replace("_", "-")]
    elif switch := _switch_for(mention):
        return f"--{switch.name}"
    else:
        flags = OPTIONS[mention.option].flags
        valued = [flag for flag in flags if not isinstance(flag.kind, Switch)]
        names = [flag.name for flag in valued or flags]
    spelled = " or ".join(f"--{name}" for name in names) or mention.option
    is_shown = isinstance(mention.value, str | int | float) and mention.value is not True
    return f"{spelled} {shlex.quote(str(mention.value))}" if is_shown else spelled


def as_control(mention: Mention) -> str:
    """An option as the app names it: by the label of its control."""
    if (option := OPTIONS.get(mention.option)) is None:
        return f"“{mention.option.replace('_', ' ')}”"
    if switch := _switch_for(mention):
        return f"“{switch.label}”"
    if not isinstance(mention.value, str | int | float):
        return f"“{option.label}”"
    return f"“{option.label}: {option.kind.choices.get(str(mention.value), mention.value)}”"
