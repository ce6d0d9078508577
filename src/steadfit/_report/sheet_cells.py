"""Writing a cell of a workbook, so that text stays text."""

import math
from typing import Any

import pandas as pd


def put(sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
    if isinstance(value, str) and value.startswith("<r>") and value.endswith("</r>"):
        # XlsxWriter would take it for its own markup.
        sheet.write_rich_string(row, column, "<", "r", value[2:], *filter(None, [style]))
    elif isinstance(value, str):
        sheet.write_string(row, column, value, style)
    elif value in (math.inf, -math.inf):  # a cell cannot hold these as numbers
        sheet.write_string(row, column, "∞" if value > 0 else "−∞", style)
    else:
        sheet.write(row, column, None if pd.isna(value) else value, style)
