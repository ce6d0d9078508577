"""What a fit of three or more classes refuses, and how its rows get their classes."""

from dataclasses import replace

import numpy as np

from steadfit._arrays import Integers
from steadfit._design.design import Design
from steadfit._errors import refusal
from steadfit._model.family import Multinomial
from steadfit._notes import Mention, Note
from steadfit._options.table import Options

_ONE_FORMULA = "a form is one formula, and each class needs its own"
_REASONS = {
    "form": _ONE_FORMULA,
    "by": _ONE_FORMULA,
    "monotonic": "where one class grows likelier, another must grow less so",
    "pos_label": "each class gets its own chance",
    "source": "what a source teaches is one number for each row",
    "time": "trends and seasons are searched for one number for each row",
    "refit": "their constants have no errors to go with a plain fit",
    "units": "log odds have no unit to constrain the terms",
}


def require_suited(options: Options) -> None:
    for name, value in options.given().items():
        if name in _REASONS and value is not False:
            raise refusal(
                Mention(name),
                f" does not go with three or more classes: {_REASONS[name]}.",
                kind="conflict",
                remedy=("Leave it out, or fit one class against the rest.",),
            )


def with_classes(design: Design, family: Multinomial, places: Integers) -> Design:
    """A design that was read for one class against the rest, with each row's own class instead.

    `places` has the place among the classes for every row of the user's table.
    """
    target = places[design.rows.positions].astype(np.float64)
    design = replace(design, rows=replace(design.rows, target=target, family=family))
    if design.time is None:
        return design
    drift = Note(
        f"The classes drift or cycle along {design.time}, so the score is too hopeful for later "
        "rows. Only a fit of two classes can take it as the time.",
        kind="drift",
        column=design.time,
    )
    notes = tuple(drift if note.kind == "time" else note for note in design.notes)
    return replace(design, time=None, notes=notes)
