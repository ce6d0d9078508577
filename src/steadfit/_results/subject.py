"""Everything that can be shown of a fit. A loaded model has only the first part."""

from dataclasses import dataclass, field

import pandas as pd

from steadfit._arrays import Floats
from steadfit._formula.rows import Rows
from steadfit._results.model_file import SavedModel


@dataclass(frozen=True)
class Subject:
    model: SavedModel
    rows: Rows | None = None
    history: pd.DataFrame | None = None
    front: pd.DataFrame | None = None
    source_weights: Floats | None = None
    table_notes: list[str] = field(default_factory=list)
    score: str | None = None  # for a published method, where the command has cross-validated it
