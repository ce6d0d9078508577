"""The commands that need no table: `demo`, `app` and `curves`."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from steadfit._cli.flags import flag
from steadfit._collector import collector_paused
from steadfit._errors import SteadfitError
from steadfit._options.table import Options

_ABOUT_DEMO = """\
A simulated table of 150 days at a water works. Use climbs by 1.9 for each degree above 22,
falls by 9 on a rainy day, and has noise of deviation 2.5. Wind and pressure play no part.
steadfit is told none of this.
"""


@collector_paused()
def demo() -> None:
    """Fit a small simulated table, to show what a result looks like."""
    from steadfit._service.demo_table import demo_table

    table = demo_table()
    print(_ABOUT_DEMO, table.head(4).to_string(index=False), "...\n", sep="\n", flush=True)

    # These take a while, in which the user can read.
    from steadfit._cli.summary import summary
    from steadfit._estimators.progress_bar import monitored
    from steadfit._service.fitting import fit_inputs
    from steadfit._service.inputs import Inputs
    from steadfit._service.side_by_side import side_by_side

    inputs = Inputs(table.drop(columns="water_use"), table["water_use"], Options())
    with side_by_side(inputs.options), monitored(verbose=sys.stderr.isatty()) as monitor:
        result = fit_inputs(inputs, monitor)
    print(summary(result))
    print("\nOn a table of your own: steadfit fit TABLE --target COLUMN --out result")


def open_app(
    table: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A table, a project or a saved model.")
    ] = None,
    port: Annotated[int, flag("N", "The port; the usual is any free one.", min=0, max=65535)] = 0,
    browser: Annotated[bool, Option("--browser/--no-browser", help="Open the page.")] = True,
    projects: Annotated[
        Path | None, flag("DIR", "Keep projects here, and not in your data folder.")
    ] = None,
) -> None:
    """Do it all in the browser: open a table, fit it, explore the result and take it away."""
    if not all(map(find_spec, ("flask", "platformdirs"))):
        needs = "The app needs Flask and platformdirs."
        raise SteadfitError(f'{needs} In a clone, run: pip install ".[app]"')
    from steadfit._app.server import serve

    serve(table, port, projects, opens_browser=browser)


def curves() -> None:
    """List the named curves that --form takes, with what their constants mean."""
    from steadfit._cli.answers import curve_lines
    from steadfit._cli.console import wrapped

    print("\n\n".join(map(wrapped, curve_lines())))
