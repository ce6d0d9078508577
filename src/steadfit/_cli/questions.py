"""The commands that ask a saved model a question."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from steadfit._cli.console import deliver, refuse_to_overwrite, warn, wrapped
from steadfit._cli.flags import (
    READING,
    Force,
    ModelFile,
    OutFile,
    Terms,
    flag,
    hints_from,
    saved_model,
    with_flags_of,
)
from steadfit._errors import SteadfitError
from steadfit._notes import Mention
from steadfit._options.kinds import Assignments

if TYPE_CHECKING:
    import pandas as pd


Json = Annotated[bool, Option("--json", help="Print the rows as JSON.")]
Held = Annotated[
    list[str] | None, flag("NAME=VALUE", "Hold this column at this value. May be repeated.")
]


def _held(at: list[str] | None) -> dict[str, str]:
    return Assignments().read(Mention("at"), at or ())


def _json(table: "pd.DataFrame") -> str:
    from steadfit._cli.tables import records

    return json.dumps(records(table), default=str)


def ladder(model: ModelFile) -> None:
    """List a model's shorter and longer formulas, for the --terms of predict and export."""
    from steadfit._cli.tables import ladder_text

    print(ladder_text(saved_model(model, None).sizes()))


def derive(
    model: ModelFile,
    expressions: Annotated[
        list[str] | None, Argument(metavar="[TEXT]...", help='Such as "log(2) / rate".')
    ] = None,
    terms: Terms = None,
    as_json: Json = False,
) -> None:
    """Work out expressions of the constants, with 95% intervals; or all that a curve derives."""
    from steadfit._cli.tables import quantities_text
    from steadfit._service.questions import derived, estimates_of

    saved = saved_model(model, terms)
    found = derived(saved, expressions or (), warn)
    print(_json(found) if as_json else quantities_text(found, estimates_of(saved, "derive").by))


def area(
    model: ModelFile,
    column: Annotated[str, Option("--of", metavar="COLUMN", help="The input to sum over.")],
    start: Annotated[str, Option("--from", metavar="A", help="Where the area starts.")],
    end: Annotated[str, Option("--to", metavar="B", help="Where it ends, which may be inf.")],
    at: Held = None,
    terms: Terms = None,
    as_json: Json = False,
) -> None:
    """Work out the area under the curve, with its 95% interval."""
    from steadfit._cli.tables import quantities_text
    from steadfit._service.questions import area_under, estimates_of

    held, saved = _held(at), saved_model(model, terms)
    found = area_under(saved, column, start, end, held, warn)
    print(_json(found) if as_json else quantities_text(found, estimates_of(saved, "area").by))


def compare(
    model: ModelFile,
    name: Annotated[str, Argument(metavar="NAME", help="A constant, or a quantity like EC50.")],
    as_json: Json = False,
) -> None:
    """Compare a constant between the levels of --by: differences, ratios and p-values."""
    from steadfit._cli.answers import pairs_text
    from steadfit._inference.conclusions import comparison_conclusion
    from steadfit._service.questions import compared, estimates_of

    saved = saved_model(model, None)
    found, by = compared(saved, name), str(estimates_of(saved, "compare").by)
    text = f"{pairs_text(found, by)}\n{wrapped([comparison_conclusion(name, found)])}"
    print(_json(found) if as_json else text)


@with_flags_of(READING)
def solve(
    model: ModelFile,
    column: Annotated[str, Option("--for", metavar="COLUMN", help="The input to find.")],
    equals: Annotated[
        list[float] | None, flag("VALUE", "What the formula should give. May be repeated.")
    ] = None,
    table: Annotated[Path | None, flag("FILE", "Unknowns, with the target's column.")] = None,
    readings: Annotated[
        int | None, flag("N", "Each value is the mean of N readings, whose noise counts.", min=1)
    ] = None,
    average: Annotated[
        str | None, flag("COLUMN", "With --table: average the rows that share a label here.")
    ] = None,
    at: Held = None,
    terms: Terms = None,
    out: OutFile = None,
    force: Force = False,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Find where in a column's training range the formula gives a value, with 95% intervals.

    With --table, read back unknowns: print the table as CSV, with value, low, high and note.
    """
    from steadfit._cli.answers import solutions_text
    from steadfit._service.outputs import require_ours
    from steadfit._service.own_files import is_read_back
    from steadfit._service.questions import solved
    from steadfit._service.read_back import read_back_file
    from steadfit._service.table_files import table_writer

    if bool(equals) == (table is not None):
        raise SteadfitError("Give either --equals VALUE or --table FILE.")
    if (out or average) if equals else as_json:
        raise SteadfitError("--out and --average go with --table, and --json with --equals.")
    held, saved = _held(at), saved_model(model, terms)
    if table is not None:
        refuse_to_overwrite(out, model, table)
        written, hints = table_writer(out), hints_from(flags)
        if out is not None and not force:
            require_ours(out, is_read_back)
        unknowns = read_back_file(
            saved, column, table, hints, warn, at=held, readings=readings or 1, average=average
        )
        deliver(written(unknowns), out)
    elif equals:
        found = solved(saved, column, equals if equals[1:] else equals[0], held, warn, readings)
        if as_json or len(found):
            print(_json(found) if as_json else solutions_text(column, saved.equation.target, found))


def optimum(
    model: ModelFile,
    lowest: Annotated[bool, Option("--min", help="Find the lowest prediction.")] = False,
    at: Held = None,
    terms: Terms = None,
    as_json: Json = False,
) -> None:
    """Find the inputs, within their training ranges, that give the highest prediction."""
    from steadfit._cli.answers import optimum_text
    from steadfit._service.questions import best_inputs

    goal, held = "min" if lowest else "max", _held(at)
    found = best_inputs(saved_model(model, terms), goal, held)
    print(_json(found.to_frame().T) if as_json else optimum_text(found))
    if found.attrs["note"]:
        warn(found.attrs["note"])
