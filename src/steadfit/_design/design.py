"""What a table shows of how it was made, as one plain object."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from steadfit._arrays import Integers
from steadfit._errors import SteadfitWarning
from steadfit._model.assessment import Assessment
from steadfit._model.ladder import Ladder
from steadfit._model.rows import Rows
from steadfit._notes import Mention, Note

KEEP_ALL = ("To fit every value as it stands, set ", Mention("keep_all", True), ".")


@dataclass(frozen=True)
class Design:
    """The rows to fit, with the columns taken as subjects and time, and the rows set aside.

    The user may have named those, or they were found. Positions are in the user's table.
    """

    rows: Rows  # to fit: with their groups, and without codes, slips or the names of subjects
    groups: str | None = None
    subject_labels: np.ndarray | None = None  # of subjects that were found, for every row
    time: str | None = None
    set_aside: tuple[int, ...] = ()
    doubtful: tuple[int, ...] = ()  # positions of rows that look mistyped, but were kept
    notes: tuple[Note, ...] = ()

    def noting(self, note: Note) -> Self:
        return replace(self, notes=(*self.notes, note))

    def without(self, positions: Integers) -> Self:
        rest = self.rows.take(~np.isin(self.rows.positions, positions))
        return replace(self, rows=rest, set_aside=(*self.set_aside, *positions.tolist()))

    def recorded_in(self, ladder: Ladder) -> Ladder:
        """The ladder, with this design and its notes in each formula's assessment."""
        formulas = (replace(x, assessment=self._in(x.assessment)) for x in ladder.formulas)
        return replace(ladder, formulas=tuple(formulas))

    def _in(self, assessment: Assessment) -> Assessment:
        return replace(
            assessment,
            design={"groups": self.groups, "time": self.time, "set_aside": sorted(self.set_aside)},
            suspect_rows=sorted((*self.set_aside, *self.doubtful)),
            notes=[*self.notes, *assessment.notes],
        )

    def warn(self, preface: str = "") -> None:
        """Give the notes as warnings, where there is no assessment to hold them."""
        for note in self.notes:
            warnings.warn(note.reworded(preface=preface), SteadfitWarning, stacklevel=2)
