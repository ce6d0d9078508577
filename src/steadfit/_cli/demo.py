"""`steadfit demo`."""

import sys

import numpy as np
import pandas as pd

from steadfit._cli.summary import summary
from steadfit._estimators.progress_bar import monitored
from steadfit._service.choices import Choices
from steadfit._service.fitting import fit_inputs
from steadfit._service.inputs import Inputs

_ABOUT = """\
A simulated table of 150 days at a water works. Use climbs by 1.9 for each degree above 22,
falls by 9 on a rainy day, and has noise of deviation 2.5. Wind and pressure play no part.
steadfit is told none of this.
"""


def demo_table(rows: int = 150) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "temperature": rng.uniform(2, 38, rows).round(1),
            "weather": rng.choice(["dry", "rain"], rows, p=[0.7, 0.3]),
            "wind": rng.gamma(4, 3, rows).round(1),
            "pressure": rng.normal(1013, 8, rows).round(),
        }
    )
    heat = 1.9 * np.maximum(0, table["temperature"] - 22)
    use = 60 + heat - 9 * (table["weather"] == "rain") + rng.normal(0, 2.5, rows)
    return table.assign(water_use=use.round(1))


def run_demo() -> None:
    table = demo_table()
    print(_ABOUT, table.head(4).to_string(index=False), "...\n", sep="\n", flush=True)
    inputs = Inputs(table.drop(columns="water_use"), table["water_use"])
    with monitored(verbose=sys.stderr.isatty()) as monitor:
        result = fit_inputs(inputs, Choices(target="water_use", jobs=1), monitor)
    print(summary(result))
    print("\nOn a table of your own: steadfit fit TABLE --target COLUMN --out result")
