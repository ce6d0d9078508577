"""The list of commands. Each imports its work late, so that --help is quick."""

import atexit
import gc
import logging
import sys
import warnings
from collections.abc import Callable

import typer

from steadfit._cli import fitting, questions, starting, using
from steadfit._cli.console import use_forgiving_streams, warn
from steadfit._cli.flags import ExpressionCommand, StrictCommand
from steadfit._errors import SteadfitError, SteadfitWarning

_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": starting.demo,
    "app": starting.open_app,
    "fit": fitting.fit,
    "predict": using.predict,
    "check": using.check,
    "ladder": questions.ladder,
    "curves": starting.curves,
    "derive": questions.derive,
    "area": questions.area,
    "compare": questions.compare,
    "solve": questions.solve,
    "optimum": questions.optimum,
    "export": using.export,
}

app = typer.Typer(
    help="Turn a small, noisy table into one short formula, and say how far to trust it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name, command in _COMMANDS.items():
    app.command(name, cls=ExpressionCommand if name == "derive" else StrictCommand)(command)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends in one message and status 2."""
    atexit.register(gc.freeze)  # or Python would search all that was imported for cycles, at exit
    use_forgiving_streams()
    logger = logging.getLogger("steadfit")
    logger.handlers, logger.level = [logging.StreamHandler()], logging.INFO
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", SteadfitWarning)
            warnings.showwarning = lambda message, *_, **__: warn(message, "Warning: ")
            app(sys.argv[1:] if arguments is None else arguments, prog_name="steadfit")
    except SteadfitError as error:
        warn(error, "Error: ")
        sys.exit(2)
    except OSError as error:
        warn(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(2)
