"""How far to trust a formula."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import pandas as pd

from steadfit._expression.digits import roughly
from steadfit._model.decisions import Confusion, Cutoffs
from steadfit._model.transfer import Transfer

Verdict: TypeAlias = Literal["no signal", "linear", "formula"]

# A lead of this many standard errors is what a sentence calls "clear".
CLEAR = 1.5
# With fewer rows, a formula is called a rough guess.
FEW_ROWS = 20
LEAST_SPREAD = 0.005  # a smaller standard error of a score would be printed as 0.00
SPREAD_MEANING = "The ± is one standard error: the true score is seldom more than two below."


def two_places(r2: float) -> str:
    """R² as text with two decimals, or up to four where it would otherwise read as 1.00."""
    places = next((p for p in (2, 3, 4) if round(r2, p) != 1), 2)
    return f"{round(r2, places) + 0.0:.{places}f}".replace("-", "−")


class Score(NamedTuple):
    r2: float
    r2_spread: float  # its standard error, with each group as one observation
    rmse: float


@dataclass(frozen=True)
class Assessment:
    """A formula's scores, baselines and notes, all from rows that were held out of its search."""

    r2: float
    r2_spread: float  # its standard error
    rmse: float
    baselines: dict[str, float]  # R² on the same folds
    verdict: Verdict
    transfer: Transfer | None
    suspect_rows: list[int]  # positions, from 0, of rows that look mistyped
    notes: list[str]
    conclusion: str = ""  # what the scores show, in a sentence
    measure: str = "R²"  # what `r2` and the baselines are
    auc: float | None = None  # these two are for yes or no
    brier: float | None = None
    dispersion: float | None = None  # of counts and shares; 1 is what chance alone would give
    # For each column, the share of the folds' own formulas that use it. The formula's come first.
    stability: dict[str, float] = field(default_factory=dict)
    # The columns taken as `groups` and `time`, and the positions of the rows `set_aside`.
    design: dict[str, str | list[int] | None] = field(
        default_factory=lambda: {"groups": None, "time": None, "set_aside": []}
    )
    cutoffs: Cutoffs | None = field(default=None, repr=False)
    confusions: Confusion | None = field(default=None, repr=False)

    @property
    def thresholds(self) -> pd.DataFrame | None:
        """For yes or no: the `sensitivity` and `specificity` of calling each chance above a
        `threshold` an event."""
        return None if self.cutoffs is None else self.cutoffs.table()

    @property
    def confusion(self) -> pd.DataFrame | None:
        """For three or more classes: a row for each true class, and a column for each predicted."""
        return None if self.confusions is None else self.confusions.table()

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        """The scores, and then a line for the conclusion and for each note."""
        rivals = (
            f"{name} {two_places(r2)}" for name, r2 in self.baselines.items() if name != "mean"
        )
        rest = f"typical error {roughly(self.rmse)}"
        if self.auc is not None and self.brier is not None:
            rest = f"AUC {two_places(self.auc)}, Brier score {roughly(self.brier, 2)}"
        if self.confusions is not None:
            rest = f"the right class for {self.confusions.accuracy:.0%}"
        spread = f" ± {self.r2_spread:.2f}" if self.r2_spread >= LEAST_SPREAD else ""
        # The baselines stand where they cannot be taken for another measure.
        score = f"{self.measure} {two_places(self.r2)}{spread} ({', '.join(rivals)})"
        scores = f"On rows it had not seen: {score}, {rest}"
        transfer = [] if self.transfer is None else str(self.transfer).splitlines()
        notes = (f"Note: {note}" for note in self.notes)
        return [scores, self.conclusion, *transfer, *notes]
