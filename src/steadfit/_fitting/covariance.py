"""What each kind of fit says of its constants' covariance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from steadfit._arrays import Flags, Floats
from steadfit._expression.tree import Label
from steadfit._model.estimates import AT_BOUND, Parameter
from steadfit._model.noise import Noise


@dataclass(frozen=True)
class Covariance:
    """The covariance of a fit's constants, as a square root, and what it assumes of the noise.

    The fields mean what they do in `Estimates`.
    """

    root: Floats
    notes: list[str]  # why a constant has no error, if it has none
    freedom: int | None
    deviation: float
    noise: Noise
    dependence: Literal["groups", "time", "random"] | None = None
    level_directions: int = 0
    level_freedom: Mapping[Label, int] = field(default_factory=dict)  # where a level has its own


def notes_on(parameters: Sequence[Parameter], is_seen: Flags) -> list[str]:
    """For each constant, the reason why it has no standard error, or "" if it has one."""
    unseen = "cannot be told from these rows"
    return [
        "fixed" if each.is_fixed else AT_BOUND if each.is_at_bound else unseen * (not seen)
        for each, seen in zip(parameters, is_seen, strict=True)
    ]


def square_root(covariances: Floats) -> Floats:
    """A matrix that gives the covariance when multiplied by its transpose; or a stack of them."""
    sizes, directions = np.linalg.eigh(np.nan_to_num(covariances))
    return directions * np.sqrt(np.maximum(sizes, 0))[..., None, :]
