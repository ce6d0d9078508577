"""`steadfit demo`."""

import sys

from steadfit._collector import collector_paused

_ABOUT = """\
A simulated table of 150 days at a water works. Use climbs by 1.9 for each degree above 22,
falls by 9 on a rainy day, and has noise of deviation 2.5. Wind and pressure play no part.
steadfit is told none of this.
"""


@collector_paused()
def run_demo() -> None:
    from steadfit._service.demo_table import demo_table

    table = demo_table()
    print(_ABOUT, table.head(4).to_string(index=False), "...\n", sep="\n", flush=True)

    # These take a while, in which the user can read.
    from steadfit._cli.summary import summary
    from steadfit._estimators.progress_bar import monitored
    from steadfit._service.choices import Choices
    from steadfit._service.fitting import fit_inputs
    from steadfit._service.inputs import Inputs

    inputs = Inputs(table.drop(columns="water_use"), table["water_use"])
    with monitored(verbose=sys.stderr.isatty()) as monitor:
        result = fit_inputs(inputs, Choices(target="water_use", jobs=1), monitor)
    print(summary(result))
    print("\nOn a table of your own: steadfit fit TABLE --target COLUMN --out result")
