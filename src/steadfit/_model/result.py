"""Everything that can be shown of a fit. A loaded model has only the first part."""

from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from steadfit._arrays import Floats
from steadfit._model.model_file import SavedModel
from steadfit._model.rows import Rows
from steadfit._notes import Voice, as_note


@dataclass(frozen=True)
class Result:
    """A model with all that can be shown of its fit. A loaded one has only the `model`."""

    model: SavedModel
    rows: Rows | None = None
    history: pd.DataFrame | None = None
    front: pd.DataFrame | None = None
    source_weights: Floats | None = None
    table_notes: list[str] = field(default_factory=list)
    table_rows: int = 0  # with those of no weight
    is_beside_a_table: bool = False  # whether `rows` only came later, to be plotted

    @property
    def fitted_rows(self) -> int | None:
        """How many rows the model was fitted to, where that is known."""
        return None if self.rows is None or self.is_beside_a_table else len(self.rows)

    def worded(self, voice: Voice) -> Self:
        """The result with the options in its notes spelled by `voice`, such as flags."""

        def reworded(notes: list[str]) -> list[str]:
            return [as_note(note).reworded(voice) for note in notes]

        model = self.model
        if model.ladder is not None:
            formulas = tuple(
                replace(x, assessment=replace(x.assessment, notes=reworded(x.assessment.notes)))
                for x in model.ladder.formulas
            )
            model = replace(model, ladder=replace(model.ladder, formulas=formulas))
        return replace(self, model=model, table_notes=reworded(self.table_notes))
