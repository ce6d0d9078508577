"""The commands that ask a saved model a question."""

from typing import Annotated

from typer import Option

from steadfit._cli.console import warn
from steadfit._cli.flags import ModelFile, Terms, flag
from steadfit._notes import Mention
from steadfit._options.kinds import Assignments

Held = Annotated[
    list[str] | None, flag("NAME=VALUE", "Hold this column at this value. May be repeated.")
]


def _held(at: list[str] | None) -> dict[str, str]:
    return Assignments().read(Mention("at"), at or ())


def ladder(model: ModelFile) -> None:
    """List a model's shorter and longer formulas, for the --terms of predict and export."""
    from steadfit._cli.tables import ladder_text
    from steadfit._model.model_file import read_model

    print(ladder_text(read_model(model).sizes()))


def solve(
    model: ModelFile,
    column: Annotated[str, Option("--for", metavar="COLUMN", help="The input to find.")],
    equals: Annotated[float, flag("VALUE", "What the formula should give.")],
    at: Held = None,
    terms: Terms = None,
) -> None:
    """Find where in a column's training range the formula gives a value, with 95% intervals."""
    from steadfit._cli.tables import solutions_text
    from steadfit._model.model_file import read_model
    from steadfit._service.questions import solved

    held = _held(at)
    found = solved(read_model(model).with_terms(terms), column, equals, held, warn)
    if len(found):
        print(solutions_text(column, found))


def optimum(
    model: ModelFile,
    lowest: Annotated[bool, Option("--min", help="Find the lowest prediction.")] = False,
    at: Held = None,
    terms: Terms = None,
) -> None:
    """Find the inputs, within their training ranges, that give the highest prediction."""
    from steadfit._cli.tables import optimum_text
    from steadfit._model.model_file import read_model
    from steadfit._service.questions import best_inputs

    goal, held = "min" if lowest else "max", _held(at)
    print(optimum_text(best_inputs(read_model(model).with_terms(terms), goal, held)))
