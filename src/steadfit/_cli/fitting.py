"""The command `fit`."""

import gc
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from steadfit._cli.console import refuse_to_overwrite, warn
from steadfit._cli.flags import Force, TableFile, flag, options_from, with_flags_of
from steadfit._collector import collector_paused
from steadfit._errors import SteadfitError, listed
from steadfit._options.table import OPTIONS
from steadfit._options.typed import as_flag


@with_flags_of(OPTIONS)
def fit(
    table: TableFile,
    out: Annotated[
        Path | None, flag("DIR", "Write model.json, report.html and formula.xlsx here.")
    ] = None,
    with_rows: Annotated[
        bool, Option("--with-rows", help="Put the training rows in the workbook.")
    ] = False,
    force: Force = False,
    json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
    **flags: Any,
) -> None:
    """Find a formula for one column of a table, and assess it on rows it has not seen."""
    options = options_from(flags)
    with collector_paused():
        from steadfit._cli.summary import as_json, summary
        from steadfit._estimators.progress_bar import monitored
        from steadfit._service.fitting import fit_file
        from steadfit._service.outputs import require_free_folder, result_files, write_result
        from steadfit._service.side_by_side import side_by_side

        gc.freeze()  # what was imported stays, and need never be searched for cycles

    if out is None and with_rows:
        raise SteadfitError("--with-rows is for the workbook, which only --out writes.")
    if out is not None:
        if out.exists() and not out.is_dir():
            raise SteadfitError(f"--out needs a folder, but {out} is a file.")
        for file in result_files(out, options):
            refuse_to_overwrite(file, table, *(options.source or ()))
        if not force:
            require_free_folder(out, options)
    with (
        side_by_side(options),
        monitored(verbose=sys.stderr.isatty(), stoppable=True) as monitor,
    ):
        result = fit_file(table, options, monitor, warn).worded(as_flag)
    try:
        print(as_json(result) if json else summary(result))
    finally:  # a closed pipe must not cost the model
        if out is not None:
            written = write_result(result, out, with_rows=with_rows, force=force)
            warn(f"Wrote {listed(written)} in {out}.")
