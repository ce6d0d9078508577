"""The commands that put a saved model to use: `predict`, `check` and `export`."""

from typing import Annotated, Any

from typer import Exit, Option

from steadfit._cli.console import deliver, refuse_to_overwrite, warn
from steadfit._cli.flags import (
    READING,
    Force,
    ModelFile,
    OutFile,
    TableFile,
    Terms,
    flag,
    hints_from,
    saved_model,
    with_flags_of,
)
from steadfit._errors import SteadfitError


@with_flags_of(READING)
def predict(
    model: ModelFile,
    table: TableFile,
    out: OutFile = None,
    force: Force = False,
    terms: Terms = None,
    level: Annotated[float | None, flag("SHARE", "The intervals' level; the usual is 0.9.")] = None,
    threshold: Annotated[
        float | None, flag("CHANCE", "For yes or no: class is the event above this chance.")
    ] = None,
    **flags: Any,
) -> None:
    """Print a table as CSV, with prediction, low, high and note after its own columns.

    For yes or no, prediction is the event's chance, and class is the likelier label.

    --out writes CSV too, or a workbook if the name ends in .xlsx, or tabs for .tsv.
    """
    from steadfit._service.outputs import require_no_users_workbook
    from steadfit._service.predicting import stream_predictions
    from steadfit._service.table_files import table_writer

    refuse_to_overwrite(out, model, table)
    written = table_writer(out)
    if not force:
        require_no_users_workbook(out)
    saved, hints = saved_model(model, terms), hints_from(flags)
    deliver(written(stream_predictions(saved, table, hints, level, warn, threshold)), out)


@with_flags_of(READING)
def check(
    model: ModelFile,
    table: TableFile,
    terms: Terms = None,
    json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
    **flags: Any,
) -> None:
    """Test a model on new rows that have their targets.

    It ends with status 1 if the error is clearly larger than the model stated.
    """
    from pydantic_core import to_json

    from steadfit._service.saved_rows import check_file

    saved, hints = saved_model(model, terms), hints_from(flags)
    found = check_file(saved, table, hints, warn)
    print(to_json(found, inf_nan_mode="null").decode() if json else found)
    if not found.holds:
        raise Exit(1)


def export(
    model: ModelFile,
    kind: Annotated[
        str, Option("--format", metavar="NAME", help="text, latex, python, sql, excel or form.")
    ] = "text",
    dialect: Annotated[str, flag("NAME", "For sql: sqlite, postgres or duckdb.")] = "sqlite",
    bare: Annotated[
        bool, Option("--bare", help="The equation alone, without fills and limits.")
    ] = False,
    features: Annotated[
        bool, Option("--features", help="For python and sql: a column for each term.")
    ] = False,
    terms: Terms = None,
    out: OutFile = None,
    force: Force = False,
) -> None:
    """Write a model's formula for a paper, a program, a database or a spreadsheet."""
    from steadfit._service.outputs import exported, require_ours
    from steadfit._service.own_files import is_export
    from steadfit._service.table_files import promises_binary

    refuse_to_overwrite(out, model)
    if (
        out is not None
        and promises_binary(out)
        and (kind, out.suffix.lower()) != ("excel", ".xlsx")
    ):
        advice = "--format excel writes .xlsx, and the others write text"
        raise SteadfitError(f"--format {kind} cannot write {out.suffix} files: {advice}.")
    if out is not None and not force:
        require_ours(out, is_export)
    saved = saved_model(model, terms)
    deliver(exported(saved, kind, dialect, bare=bare, features=features), out)
