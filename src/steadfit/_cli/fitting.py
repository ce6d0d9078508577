"""The command `fit`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from steadfit._cli.console import refuse_to_overwrite, warn
from steadfit._cli.flags import TableFile, flag, options_from, with_flags_of
from steadfit._collector import collector_paused
from steadfit._errors import SteadfitError
from steadfit._options.table import OPTIONS
from steadfit._options.typed import as_flag


@with_flags_of(OPTIONS)
def fit(
    table: TableFile,
    out: Annotated[
        Path | None, flag("DIR", "Write model.json, report.html and formula.xlsx here.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
    **flags: Any,
) -> None:
    """Find a formula for one column of a table, and assess it on rows it has not seen."""
    options = options_from(flags)
    with collector_paused():
        from steadfit._cli.summary import as_json, summary
        from steadfit._estimators.progress_bar import monitored
        from steadfit._service.fitting import fit_file
        from steadfit._service.outputs import result_files, write_result

    if out is not None:
        if out.exists() and not out.is_dir():
            raise SteadfitError(f"--out needs a folder, but {out} is a file.")
        for file in result_files(out):
            refuse_to_overwrite(file, table, *(options.source or ()))
    with monitored(verbose=sys.stderr.isatty(), stoppable=True) as monitor:
        result = fit_file(table, options, monitor, warn).worded(as_flag)
    print(as_json(result) if json else summary(result))
    if out is not None:
        write_result(result, out)
        warn(f"Wrote model.json, report.html and formula.xlsx in {out}.")
