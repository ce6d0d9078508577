"""The command's arguments. Each command imports its work late, so that --help is quick."""

import logging
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from steadfit._cli.console import use_forgiving_streams, warn
from steadfit._errors import SteadfitError, SteadfitWarning

app = typer.Typer(
    help="Turn a small, noisy table into one short formula, and say how far to trust it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

TableFile = Annotated[
    Path,
    Argument(
        metavar="TABLE", help="CSV or other text, xlsx, xls, ods or Parquet; - is standard input."
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="The model.json that fit wrote.")]
OutFile = Annotated[
    Path | None, Option(metavar="FILE", help="Write to this file, not to standard output.")
]
Terms = Annotated[int | None, Option(metavar="N", help="Use the ladder's formula of this size.")]
SheetName = Annotated[
    str | None, Option(metavar="NAME", help="The workbook's sheet, by name or number.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The text's encoding, such as latin2.")
]
HeaderRow = Annotated[
    int | None, Option(metavar="N", min=1, help="The row that names the columns.")
]
DecimalMark = Annotated[
    str | None, Option(metavar="MARK", help="What 1,234 and 1.234 take as the decimal mark.")
]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read a date like 01/02/2024.")
]


def _columns(help_text: str) -> Any:
    return Option(metavar="COLUMN", help=f"{help_text} May be repeated.")


@app.command()
def demo() -> None:
    """Fit a small simulated table, to show what a result looks like."""
    from steadfit._cli.demo import run_demo

    run_demo()


@app.command()
def fit(
    table: TableFile,
    target: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")],
    source: Annotated[
        list[Path] | None,
        Option(metavar="TABLE", help="A related table to borrow from. May be repeated."),
    ] = None,
    method: Annotated[
        str, Option(metavar="NAME", help="formula, or the published vrgp or tlgp.")
    ] = "formula",
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Each row's subject, whose rows are held out together."),
    ] = None,
    weight: Annotated[
        str | None, Option(metavar="COLUMN", help="How much each row counts.")
    ] = None,
    max_terms: Annotated[
        int | None, Option(metavar="N", min=1, help="At most this many terms.")
    ] = None,
    scale: Annotated[
        str | None, Option(metavar="NAME", help="linear for a sum, log for a product, or auto.")
    ] = None,
    effort: Annotated[
        float | None, Option(metavar="X", help="Multiplies the search; the usual is 1.")
    ] = None,
    jobs: Annotated[int, Option(metavar="N", help="Cores to use; -1 is all.")] = -1,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Search on this Dask cluster.")
    ] = None,
    control: Annotated[
        str | None, Option(metavar="NAME", help="For vrgp: the control against overfitting.")
    ] = None,
    exclude: Annotated[list[str] | None, _columns("Leave this column out.")] = None,
    require: Annotated[list[str] | None, _columns("The formula must use this column.")] = None,
    rising: Annotated[
        list[str] | None, _columns("The prediction never falls as this grows.")
    ] = None,
    falling: Annotated[
        list[str] | None, _columns("The prediction never rises as this grows.")
    ] = None,
    categorical: Annotated[list[str] | None, _columns("This column's cells are codes.")] = None,
    max_time: Annotated[
        float | None, Option(metavar="SECONDS", min=0, help="Stop searching after this long.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="One seed gives one result.")] = 0,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write model.json, report.html and formula.xlsx here."),
    ] = None,
    json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
    sheet: SheetName = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    decimal: DecimalMark = None,
    day_first: DayFirst = None,
) -> None:
    """Find a formula for one column of a table, and assess it on rows it has not seen."""
    from steadfit._cli.inputs import Roles, read_inputs, with_sources
    from steadfit._tables.table import Hints

    hints = Hints(
        sheet=sheet, encoding=encoding, header_row=header_row, decimal=decimal, day_first=day_first
    )
    roles = Roles(
        target=target,
        group=group,
        weight=weight,
        exclude=exclude or [],
        require=require or [],
        rising=rising or [],
        falling=falling or [],
        categorical=categorical or [],
    )
    # The flags that describe the file's layout are the table's own.
    source_hints = Hints(decimal=decimal, day_first=day_first)
    inputs = with_sources(
        read_inputs(table, hints, roles), source or [], source_hints, whole=method == "tlgp"
    )

    from steadfit._cli.cluster import on_cluster, on_threads
    from steadfit._cli.fit import FitRequest, run_fit

    options = {
        "max_time": max_time,
        "control": control,
        "max_terms": max_terms,
        "scale": scale,
        "effort": effort,
    }
    with on_threads(), on_cluster(scheduler):
        run_fit(
            inputs,
            FitRequest(method=method, options=options, jobs=jobs, seed=seed, out=out, as_json=json),
        )


@app.command()
def predict(
    model: ModelFile,
    table: TableFile,
    out: OutFile = None,
    terms: Terms = None,
    level: Annotated[
        float | None, Option(metavar="SHARE", help="The intervals' level; the usual is 0.9.")
    ] = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    decimal: DecimalMark = None,
    day_first: DayFirst = None,
) -> None:
    """Print a table as CSV, with prediction, low, high and note after its own columns."""
    from steadfit._cli.predict import run_predict
    from steadfit._tables.table import Hints

    hints = Hints(
        sheet=sheet, encoding=encoding, header_row=header_row, decimal=decimal, day_first=day_first
    )
    run_predict(model, terms, table, hints, out, level)


@app.command()
def ladder(model: ModelFile) -> None:
    """List a model's shorter and longer formulas, for the --terms of predict and export."""
    from steadfit._cli.export import run_ladder

    run_ladder(model)


@app.command()
def export(
    model: ModelFile,
    kind: Annotated[
        str, Option("--format", metavar="NAME", help="text, latex, python, sql or excel.")
    ] = "text",
    dialect: Annotated[
        str, Option(metavar="NAME", help="For sql: sqlite, postgres or duckdb.")
    ] = "sqlite",
    terms: Terms = None,
    out: OutFile = None,
) -> None:
    """Write a model's formula for a paper, a program, a database or a spreadsheet."""
    from steadfit._cli.export import run_export

    run_export(model, kind, dialect, terms, out)


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


def main(arguments: list[str] | None = None) -> None:
    """A user's mistake ends in one message and status 2."""
    use_forgiving_streams()
    logger = logging.getLogger("steadfit")
    logger.handlers, logger.level = [_ToStandardError()], logging.INFO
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
