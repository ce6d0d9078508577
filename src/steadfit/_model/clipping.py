"""The range that predictions are held to."""

from typing import TypeAlias

from steadfit._arrays import Floats
from steadfit._expression.digits import round_outwards

Bounds: TypeAlias = tuple[float | None, float | None]
# The estimators' parameter once it is checked, with None for "auto".
Clip: TypeAlias = bool | Bounds | None

# A measured target has fewer digits than this; a computed one is shortened, to within its range.
_DIGITS = 7


def bounds(clip: Clip, targets: Floats, *, extrapolates: bool = False) -> Bounds:
    """The limits on predictions that `clip` asks for: its own pair, the targets' range, or none."""
    if isinstance(clip, tuple):
        return clip
    if clip or (clip is None and not extrapolates):
        exact = float(targets.min()), float(targets.max())
        high, low = round_outwards(exact[1], exact[0], _DIGITS)  # swapped, so inwards
        return (low, high) if high - low >= 0.999 * (exact[1] - exact[0]) else exact
    return None, None


def possible_range(targets: Floats, clip: Clip) -> Bounds:
    """The values that a target can take: the range `clip`, or that of an amount, a share or a
    percentage if the targets look like one."""
    if isinstance(clip, tuple):
        return clip
    if targets.min() < 0:
        return None, 0.0 if targets.max() <= 0 else None
    return 0.0, 1.0 if targets.max() <= 1 else 100.0 if targets.max() == 100 else None
