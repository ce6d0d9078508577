"""The range that predictions are held to."""

from typing import TypeAlias

from steadfit._arrays import Floats

Bounds: TypeAlias = tuple[float | None, float | None]
# The estimators' parameter once it is checked, with None for "auto".
Clip: TypeAlias = bool | Bounds | None


def bounds(clip: Clip, targets: Floats, *, extrapolates: bool = False) -> Bounds:
    if isinstance(clip, tuple):
        return clip
    if clip or (clip is None and not extrapolates):
        return float(targets.min()), float(targets.max())
    return None, None
