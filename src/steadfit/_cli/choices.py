"""From the flags of `fit` to the choices that the service takes."""

from typing import Any

import typer

from steadfit._cli.flags import (
    as_number_or_range,
    as_range,
    assignments,
    fields_of,
    with_clip_range,
)
from steadfit._errors import SteadfitError
from steadfit._service.choices import Choices
from steadfit._service.typed_numbers import as_number
from steadfit._tables.table import Hints


def choices_of(flags: dict[str, Any]) -> Choices:
    form, clip, clip_range = list(flags["form"] or ()), flags["clip"], flags["clip_range"]
    if clip_range is not None and clip is False:
        raise SteadfitError("Give --clip or --no-clip, not both.")
    options = {
        name: flags[name] for name in ("max_time", "control", "max_terms", "scale", "effort")
    }
    options |= {
        "form": form[0] if len(form) == 1 else form or None,
        "constants": assignments("--constant", flags["constant"], as_number_or_range) or None,
        "start": assignments("--start", flags["start"], as_number) or None,
        "shared": list(flags["shared"] or ()) or None,
        "smooth": flags["smooth"] or None,
        "clip": clip if clip_range is None else as_range("--clip", clip_range),
    }
    return fields_of(Choices, flags, hints=fields_of(Hints, flags), options=options)


def parsed_choices(commands: typer.Typer, arguments: list[str]) -> Choices:
    """What `fit` would make of those arguments."""
    fit = typer.main.get_group(commands).commands["fit"]
    try:
        return choices_of(fit.make_context("fit", with_clip_range(arguments)).params)
    except typer.BadParameter as error:
        raise SteadfitError(error.format_message()) from error
