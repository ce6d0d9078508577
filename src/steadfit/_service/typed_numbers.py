"""A number as it is typed in a flag or a field. --help imports this, so it must stay light."""

import math

from steadfit._errors import SteadfitError


def as_number(what: str, text: str) -> float:
    try:
        value = float(text.replace("−", "-"))
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise SteadfitError(f"{what} needs a number, not {text!r}.")
    return value
