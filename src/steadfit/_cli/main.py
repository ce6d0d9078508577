"""The command's arguments. Each command imports its work late, so that --help is quick."""

import logging
import sys
import warnings
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer
from typer import Argument, Option

from steadfit._cli.console import deliver, refuse_to_overwrite, use_forgiving_streams, warn
from steadfit._errors import SteadfitError, SteadfitWarning

app = typer.Typer(
    help="Turn a small, noisy table into one short formula, and say how far to trust it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _flag(value: str, meaning: str, **limits: Any) -> Any:
    return Option(metavar=value, help=meaning, **limits)


def _columns(meaning: str) -> Any:
    return _flag("COLUMN", f"{meaning} May be repeated.")


Names: TypeAlias = list[str] | None
TableFile = Annotated[
    Path,
    Argument(
        metavar="TABLE", help="CSV or other text, xlsx, xls, ods or Parquet; - is standard input."
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="The model.json that fit wrote.")]
OutFile = Annotated[Path | None, _flag("FILE", "Write to this file, not to standard output.")]
Terms = Annotated[int | None, _flag("N", "Use the ladder's formula of this size.")]
SheetName = Annotated[str | None, _flag("NAME", "The workbook's sheet, by name or number.")]
Encoding = Annotated[str | None, _flag("NAME", "The text's encoding, such as latin2.")]
HeaderRow = Annotated[int | None, _flag("N", "The row that names the columns.", min=1)]
DecimalMark = Annotated[str | None, _flag("MARK", "What 1,234 and 1.234 take as the decimal mark.")]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read a date like 01/02/2024.")
]


def _fields_of(kind: Any, flags: dict[str, Any], **others: Any) -> Any:
    """A dataclass, from the given flags that share its fields' names."""
    names = (each.name for each in fields(kind))
    return kind(**{name: flags[name] for name in names if flags.get(name) is not None}, **others)


@app.command()
def demo() -> None:
    """Fit a small simulated table, to show what a result looks like."""
    from steadfit._cli.demo import run_demo

    run_demo()


@app.command()
def fit(
    table: TableFile,
    target: Annotated[str, _flag("COLUMN", "The column to predict.")],
    source: Annotated[
        list[Path] | None, _flag("TABLE", "A related table to borrow from. May be repeated.")
    ] = None,
    method: Annotated[str, _flag("NAME", "formula, or the published vrgp or tlgp.")] = "formula",
    group: Annotated[
        str | None, _flag("COLUMN", "Each row's subject, whose rows are held out together.")
    ] = None,
    weight: Annotated[str | None, _flag("COLUMN", "How much each row counts.")] = None,
    max_terms: Annotated[int | None, _flag("N", "At most this many terms.", min=1)] = None,
    scale: Annotated[
        str | None, _flag("NAME", "linear for a sum, log for a product, or auto.")
    ] = None,
    effort: Annotated[float | None, _flag("X", "Multiplies the search; the usual is 1.")] = None,
    jobs: Annotated[int, _flag("N", "Cores to use; -1 is all.")] = -1,
    scheduler: Annotated[str | None, _flag("ADDRESS", "Search on this Dask cluster.")] = None,
    control: Annotated[
        str | None, _flag("NAME", "For vrgp: the control against overfitting.")
    ] = None,
    exclude: Annotated[Names, _columns("Leave this column out.")] = None,
    require: Annotated[Names, _columns("The formula must use this column.")] = None,
    rising: Annotated[
        list[str] | None, _columns("The prediction never falls as this grows.")
    ] = None,
    falling: Annotated[
        list[str] | None, _columns("The prediction never rises as this grows.")
    ] = None,
    categorical: Annotated[Names, _columns("This column's cells are codes.")] = None,
    max_time: Annotated[
        float | None, _flag("SECONDS", "Stop searching after this long.", min=0)
    ] = None,
    seed: Annotated[int, _flag("N", "One seed gives one result.", min=0)] = 0,
    out: Annotated[
        Path | None, _flag("DIR", "Write model.json, report.html and formula.xlsx here.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
    sheet: SheetName = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    decimal: DecimalMark = None,
    day_first: DayFirst = None,
) -> None:
    """Find a formula for one column of a table, and assess it on rows it has not seen."""
    from steadfit._cli.summary import as_json, summary
    from steadfit._estimators.progress_bar import monitored
    from steadfit._service.choices import Choices
    from steadfit._service.fitting import fit_file
    from steadfit._service.outputs import result_files, write_result
    from steadfit._tables.table import Hints

    flags = dict(locals())
    options = {
        name: flags[name] for name in ("max_time", "control", "max_terms", "scale", "effort")
    }
    choices = _fields_of(Choices, flags, hints=_fields_of(Hints, flags), options=options)
    if out is not None:
        if out.exists() and not out.is_dir():
            raise SteadfitError(f"--out needs a folder, but {out} is a file.")
        for file in result_files(out):
            refuse_to_overwrite(file, table, *(source or ()))
    with monitored(verbose=sys.stderr.isatty()) as monitor:
        result = fit_file(table, choices, monitor, warn)
    print(as_json(result) if json else summary(result))
    if out is not None:
        write_result(result, out)
        warn(f"Wrote model.json, report.html and formula.xlsx in {out}.")


@app.command()
def predict(
    model: ModelFile,
    table: TableFile,
    out: OutFile = None,
    terms: Terms = None,
    level: Annotated[
        float | None, _flag("SHARE", "The intervals' level; the usual is 0.9.")
    ] = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    decimal: DecimalMark = None,
    day_first: DayFirst = None,
) -> None:
    """Print a table as CSV, with prediction, low, high and note after its own columns.

    --out writes CSV too, or a workbook if the name ends in .xlsx, or tabs for .tsv.
    """
    from steadfit._model.model_file import read_model
    from steadfit._service.predicting import predict_file
    from steadfit._service.table_files import table_writer
    from steadfit._tables.table import Hints

    refuse_to_overwrite(out, model, table)
    written = table_writer(out)
    saved, hints = read_model(model).with_terms(terms), _fields_of(Hints, locals())
    deliver(written(predict_file(saved, table, hints, level, warn)), out)


@app.command()
def ladder(model: ModelFile) -> None:
    """List a model's shorter and longer formulas, for the --terms of predict and export."""
    from steadfit._cli.summary import ladder_table
    from steadfit._model.model_file import read_model

    print(ladder_table(read_model(model).sizes()))


@app.command()
def export(
    model: ModelFile,
    kind: Annotated[
        str, Option("--format", metavar="NAME", help="text, latex, python, sql or excel.")
    ] = "text",
    dialect: Annotated[str, _flag("NAME", "For sql: sqlite, postgres or duckdb.")] = "sqlite",
    bare: Annotated[
        bool, Option("--bare", help="The equation alone, without fills and limits.")
    ] = False,
    terms: Terms = None,
    out: OutFile = None,
) -> None:
    """Write a model's formula for a paper, a program, a database or a spreadsheet."""
    from steadfit._model.model_file import read_model
    from steadfit._service.outputs import exported
    from steadfit._service.table_files import promises_binary

    refuse_to_overwrite(out, model)
    if (
        out is not None
        and promises_binary(out)
        and (kind, out.suffix.lower()) != ("excel", ".xlsx")
    ):
        advice = "--format excel writes .xlsx, and the others write text"
        raise SteadfitError(f"--format {kind} cannot write {out.suffix} files: {advice}.")
    deliver(exported(read_model(model).with_terms(terms), kind, dialect, bare=bare), out)


def main(arguments: list[str] | None = None) -> None:
    """A user's mistake ends in one message and status 2."""
    use_forgiving_streams()
    logger = logging.getLogger("steadfit")
    logger.handlers, logger.level = [logging.StreamHandler()], logging.INFO
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", SteadfitWarning)
            warnings.showwarning = lambda message, *_, **__: warn(f"Warning: {message}")
            app(arguments, prog_name="steadfit")
    except SteadfitError as error:
        warn(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        warn(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(2)
