"""The simulated table of the demo."""

import numpy as np
import pandas as pd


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
