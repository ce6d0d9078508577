"""The command's arguments. Each command imports its work late, so that --help is quick."""

import atexit
import gc
import logging
import sys
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from steadfit._cli.console import deliver, refuse_to_overwrite, use_forgiving_streams, warn
from steadfit._cli.flags import (
    DayFirst,
    DecimalMark,
    Encoding,
    HeaderRow,
    Held,
    ModelFile,
    Names,
    OutFile,
    SheetName,
    TableFile,
    Terms,
    as_typed,
    assignments,
    column_flag,
    fields_of,
    flag,
    with_clip_range,
)
from steadfit._collector import collector_paused
from steadfit._errors import SteadfitError, SteadfitWarning

app = typer.Typer(
    help="Turn a small, noisy table into one short formula, and say how far to trust it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def demo() -> None:
    """Fit a small simulated table, to show what a result looks like."""
    from steadfit._cli.demo import run_demo

    run_demo()


@app.command("app")
def open_app(
    table: Annotated[
        Path | None, Argument(metavar="[TABLE]", help="A table or a saved model.")
    ] = None,
    port: Annotated[int, flag("N", "The port; the usual is any free one.", min=0, max=65535)] = 0,
    browser: Annotated[bool, Option("--browser/--no-browser", help="Open the page.")] = True,
) -> None:
    """Do it all in the browser: open a table, fit it, explore the result and take it away."""
    if find_spec("flask") is None:
        raise SteadfitError('The app needs Flask. In a clone, run: pip install ".[app]"')
    from steadfit._app.server import serve
    from steadfit._cli.choices import parsed_choices

    serve(table, port, partial(parsed_choices, app), opens_browser=browser)


@app.command()
def fit(
    table: TableFile,
    target: Annotated[str, flag("COLUMN", "The column to predict.")],
    family: Annotated[
        str | None,
        flag("NAME", "gaussian, poisson for counts, or binomial for yes or no and for shares."),
    ] = None,
    exposure: Annotated[
        str | None, flag("COLUMN", "For counts: the time or size that each was counted over.")
    ] = None,
    trials: Annotated[
        str | None, flag("COLUMN", "The target counts successes out of this many.")
    ] = None,
    event: Annotated[
        str | None, flag("LABEL", "For yes or no: the class whose chance is fitted.")
    ] = None,
    form: Annotated[
        Names, flag("TEXT", 'Fit this formula, like "a * x ^ b". If repeated, they compete.')
    ] = None,
    constant: Annotated[
        Names, flag("NAME=VALUE", "Fix a constant, or bound it: NAME=LOW..HIGH. May be repeated.")
    ] = None,
    start: Annotated[
        Names, flag("NAME=VALUE", "One more place to start from. May be repeated.")
    ] = None,
    by: Annotated[str | None, flag("COLUMN", "Each level gets its own constants.")] = None,
    shared: Annotated[
        Names, flag("NAME", "A constant that all levels share, or auto. May be repeated.")
    ] = None,
    sigma: Annotated[str | None, flag("COLUMN", "Each row's known standard deviation.")] = None,
    smooth: Annotated[bool, Option("--smooth", help="Allow no term with a kink.")] = False,
    clip: Annotated[
        bool | None,
        Option(
            "--clip/--no-clip",
            help="Hold predictions to the target's range, or with --clip LOW..HIGH to that one.",
        ),
    ] = None,
    clip_range: Annotated[str | None, Option(hidden=True)] = None,
    source: Annotated[
        list[Path] | None, flag("TABLE", "A related table to borrow from. May be repeated.")
    ] = None,
    method: Annotated[str, flag("NAME", "formula, or the published vrgp or tlgp.")] = "formula",
    group: Annotated[
        str | None, flag("COLUMN", "Each row's subject, whose rows are held out together.")
    ] = None,
    time: Annotated[
        str | None, flag("COLUMN", "The dates or numbers that order the rows, for a forecast.")
    ] = None,
    weight: Annotated[str | None, flag("COLUMN", "How much each row counts.")] = None,
    max_terms: Annotated[int | None, flag("N", "At most this many terms.", min=1)] = None,
    scale: Annotated[
        str | None, flag("NAME", "linear for a sum, log for a product, or auto.")
    ] = None,
    effort: Annotated[float | None, flag("X", "Multiplies the search; the usual is 1.")] = None,
    jobs: Annotated[int, flag("N", "Cores to use; -1 is all.")] = -1,
    scheduler: Annotated[str | None, flag("ADDRESS", "Search on this Dask cluster.")] = None,
    control: Annotated[
        str | None, flag("NAME", "For vrgp: the control against overfitting.")
    ] = None,
    exclude: Annotated[Names, column_flag("Leave this column out.")] = None,
    skip_row: Annotated[
        list[int] | None, flag("N", "Leave out this row of the file. May be repeated.")
    ] = None,
    require: Annotated[Names, column_flag("The formula must use this column.")] = None,
    rising: Annotated[
        list[str] | None, column_flag("The prediction never falls as this grows.")
    ] = None,
    falling: Annotated[
        list[str] | None, column_flag("The prediction never rises as this grows.")
    ] = None,
    categorical: Annotated[Names, column_flag("This column's cells are codes.")] = None,
    max_time: Annotated[
        float | None, flag("SECONDS", "Stop searching after this long.", min=0)
    ] = None,
    seed: Annotated[int, flag("N", "One seed gives one result.", min=0)] = 0,
    out: Annotated[
        Path | None, flag("DIR", "Write model.json, report.html and formula.xlsx here.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
    sheet: SheetName = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    decimal: DecimalMark = None,
    day_first: DayFirst = None,
) -> None:
    """Find a formula for one column of a table, and assess it on rows it has not seen."""
    with collector_paused():
        from steadfit._cli.choices import choices_of
        from steadfit._cli.summary import as_json, summary
        from steadfit._estimators.progress_bar import monitored
        from steadfit._service.fitting import fit_file
        from steadfit._service.outputs import result_files, write_result

    choices = choices_of(locals())
    if out is not None:
        if out.exists() and not out.is_dir():
            raise SteadfitError(f"--out needs a folder, but {out} is a file.")
        for file in result_files(out):
            refuse_to_overwrite(file, table, *(source or ()))
    with monitored(verbose=sys.stderr.isatty(), stoppable=True) as monitor:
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
    level: Annotated[float | None, flag("SHARE", "The intervals' level; the usual is 0.9.")] = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    decimal: DecimalMark = None,
    day_first: DayFirst = None,
) -> None:
    """Print a table as CSV, with prediction, low, high and note after its own columns.

    For yes or no, prediction is the event's chance, and class is the likelier label.

    --out writes CSV too, or a workbook if the name ends in .xlsx, or tabs for .tsv.
    """
    from steadfit._model.model_file import read_model
    from steadfit._service.predicting import predict_file
    from steadfit._service.table_files import table_writer
    from steadfit._tables.table import Hints

    refuse_to_overwrite(out, model, table)
    written = table_writer(out)
    saved, hints = read_model(model).with_terms(terms), fields_of(Hints, locals())
    deliver(written(predict_file(saved, table, hints, level, warn)), out)


@app.command()
def ladder(model: ModelFile) -> None:
    """List a model's shorter and longer formulas, for the --terms of predict and export."""
    from steadfit._cli.summary import ladder_table
    from steadfit._model.model_file import read_model

    print(ladder_table(read_model(model).sizes()))


@app.command()
def curves() -> None:
    """List the named curves, which --form takes."""
    from steadfit._cli.tables import curves_text

    print(curves_text())


@app.command()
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

    held = assignments("--at", at, as_typed)
    found = solved(read_model(model).with_terms(terms), column, equals, held, warn)
    if len(found):
        print(solutions_text(column, found))


@app.command()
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

    goal, held = "min" if lowest else "max", assignments("--at", at, as_typed)
    print(optimum_text(best_inputs(read_model(model).with_terms(terms), goal, held)))


@app.command()
def export(
    model: ModelFile,
    kind: Annotated[
        str, Option("--format", metavar="NAME", help="text, latex, python, sql, excel or form.")
    ] = "text",
    dialect: Annotated[str, flag("NAME", "For sql: sqlite, postgres or duckdb.")] = "sqlite",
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
    atexit.register(gc.freeze)  # or Python would search all that was imported for cycles, at exit
    use_forgiving_streams()
    logger = logging.getLogger("steadfit")
    logger.handlers, logger.level = [logging.StreamHandler()], logging.INFO
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", SteadfitWarning)
            warnings.showwarning = lambda message, *_, **__: warn(f"Warning: {message}")
            app(
                with_clip_range(sys.argv[1:] if arguments is None else arguments),
                prog_name="steadfit",
            )
    except SteadfitError as error:
        warn(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        warn(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(2)
