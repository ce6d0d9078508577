"""`steadfit demo`."""

import numpy as np
import pandas as pd

from steadfit._cli.fit import FitRequest, run_fit
from steadfit._cli.inputs import Inputs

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
    run_fit(Inputs(table.drop(columns="water_use"), table["water_use"]), FitRequest(jobs=1))
    print("\nOn a table of your own: steadfit fit TABLE --target COLUMN --out result")
