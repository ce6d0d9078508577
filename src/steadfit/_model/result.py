"""Everything that can be shown of a fit. A loaded model has only the first part."""

from dataclasses import dataclass, field

import pandas as pd

from steadfit._arrays import Floats
from steadfit._model.assessment import Score
from steadfit._model.model_file import SavedModel
from steadfit._model.rows import Rows


@dataclass(frozen=True)
class Result:
    model: SavedModel
    rows: Rows | None = None
    history: pd.DataFrame | None = None
    front: pd.DataFrame | None = None
    source_weights: Floats | None = None
    table_notes: list[str] = field(default_factory=list)
    table_rows: int = 0  # with those of no weight
    score: Score | None = None  # for a published method, where it has been cross-validated
