"""How often a classifier's held-out decisions were right, as plain data."""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from steadfit._arrays import Floats, Integers

ClassLabel: TypeAlias = bool | int | float | str

# Hundredths, and thousandths near the ends. A threshold at each row's own chance would put the
# training rows' outcomes into the model file.
_THRESHOLDS = np.r_[1:10, 10:1000:10, 991:1000] / 1000
_PLACES = 4
USUAL_THRESHOLD = 0.5
# The report shows the threshold that catches each of these shares of the events.
_AIMS = (0.99, 0.95, 0.9, 0.8, 0.7, 0.5, 0.25)


@dataclass(frozen=True)
class Cutoffs:
    """The sensitivity and specificity of a yes-or-no model at each threshold on its chance."""

    threshold: tuple[float, ...]
    sensitivity: tuple[float, ...]  # the share of events that are caught
    specificity: tuple[float, ...]  # the share of other rows that raise no alarm

    def __post_init__(self) -> None:
        if not len(self.threshold) == len(self.sensitivity) == len(self.specificity):
            raise ValueError("the thresholds do not match their sensitivities and specificities")

    @classmethod
    def of(cls, events: Floats, chances: Floats, weights: Floats) -> Self:
        alarms = chances > _THRESHOLDS[:, None]
        sensitivity = np.average(alarms, axis=1, weights=weights * events)
        specificity = np.average(~alarms, axis=1, weights=weights * (1 - events))
        columns = np.round([_THRESHOLDS, sensitivity, specificity], _PLACES)
        return cls(*map(tuple, columns.tolist()))

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(vars(self))

    def examples(self) -> pd.DataFrame:
        """The table's rows for the usual threshold, and for a few round sensitivities."""
        table = self.table()
        highest = [table["threshold"][table["sensitivity"] >= aim].max() for aim in _AIMS]
        return table[table["threshold"].isin([USUAL_THRESHOLD, *highest])]


@dataclass(frozen=True)
class Confusion:
    """For each true class, how many of its rows were taken for each class."""

    classes: tuple[ClassLabel, ...]
    counts: tuple[tuple[int, ...], ...]

    def __post_init__(self) -> None:
        if {len(self.counts), *map(len, self.counts)} != {len(self.classes)}:
            raise ValueError("the table of confusions does not match its classes")

    @classmethod
    def of(cls, classes: tuple[ClassLabel, ...], true: Integers, predicted: Integers) -> Self:
        """Count the rows, whose true and predicted classes are given as places among `classes`."""
        counts = np.zeros((len(classes), len(classes)), int)
        np.add.at(counts, (true, predicted), 1)
        return cls(classes, tuple(map(tuple, counts.tolist())))

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.counts) / max(np.sum(self.counts), 1))

    def table(self) -> pd.DataFrame:
        true, predicted = (pd.Index(self.classes, name=name) for name in ("true", "predicted"))
        return pd.DataFrame(self.counts, index=true, columns=predicted)
