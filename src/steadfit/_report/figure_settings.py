"""What a user can set of a figure: in `plot`, or in the app's editor."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from steadfit._errors import refusal, unknown
from steadfit._notes import Mention
from steadfit._options import kinds
from steadfit._options.values import (
    Range,
    as_number,
    as_range,
    check_number,
    rising_range,
    wrong_value,
)

_SCALES = {"auto": "As suits the rows", "linear": "Linear", "log": "Logarithmic"}
_POINTS = {
    "all": "Every point",
    "sd": "Means ± SD",
    "sem": "Means ± SEM",
    "ci": "Means with 95% intervals",
    "none": "None",
}
_BANDS = {
    "auto": "As suits the levels",
    "curve": "95% for the curve",
    "rows": "95% for new rows",
    "none": "None",
}
_LEGENDS = {"above": "Above", "right": "Right", "inside": "Inside", "none": "None"}


class _Text(kinds.Kind):
    def check(self, what: Mention, value: Any) -> str:
        if not isinstance(value, str):
            raise wrong_value(what, "must be text", value)
        return value


class _Range(kinds.Kind):
    def read(self, what: Mention, texts: Any) -> Range:
        return as_range(what, texts[0])

    def check(self, what: Mention, value: Any) -> Range:
        if (ends := rising_range(value)) is None:
            raise wrong_value(what, "must run from a lower number to a higher one", value)
        return ends


@dataclass(frozen=True)
class _Size(kinds.Kind):
    least: float
    most: float

    def read(self, what: Mention, texts: Any) -> float:
        return as_number(what, texts[0].replace(",", "."))

    def check(self, what: Mention, value: Any) -> float:
        return check_number(what, value, self.least, self.most)


class _Levels(kinds.Names):
    def check(self, what: Mention, value: Any) -> tuple[Any, ...]:
        return tuple(value) if isinstance(value, list | tuple) else (value,)


def _setting(default: Any, kind: kinds.Kind, label: str, plots: str = "") -> Any:
    """`plots` is "curve" for the curve's alone, and "single" for any plot of one panel."""
    return field(default=default, metadata={"kind": kind, "label": label, "plots": plots})


@dataclass(frozen=True, kw_only=True)
class FigureSettings:
    """A figure's settings. None leaves the choice to the plot. Sizes are in millimetres."""

    # ruff: noqa: RUF009 (`_setting` returns a dataclass field)
    title: str = _setting("", _Text(), "Title")
    x_title: str | None = _setting(None, _Text(), "Title of x", "single")
    y_title: str | None = _setting(None, _Text(), "Title of y")
    x_scale: str = _setting("auto", kinds.Choice(choices=_SCALES), "Scale of x", "single")
    y_scale: str = _setting("auto", kinds.Choice(choices=_SCALES), "Scale of y")
    x_range: Range | None = _setting(None, _Range(example="0..10"), "Range of x", "single")
    y_range: Range | None = _setting(None, _Range(example="0..100"), "Range of y")
    width: float | None = _setting(None, _Size(40, 400, example="89 or 183"), "Width, mm")
    height: float | None = _setting(None, _Size(30, 400, example="as suits"), "Height, mm")
    font_size: float = _setting(9.0, _Size(4, 24, example="9"), "Type size, points")
    points: str = _setting("all", kinds.Choice(choices=_POINTS), "Points", "curve")
    band: str = _setting("auto", kinds.Choice(choices=_BANDS), "Band", "curve")
    legend: str = _setting("above", kinds.Choice(choices=_LEGENDS), "Legend", "single")
    levels: tuple[Any, ...] = _setting((), _Levels(example="all"), "Levels to draw", "curve")
    residuals: bool = _setting(False, kinds.Switch(), "Residuals beneath", "curve")


SETTINGS = {each.name: each for each in fields(FigureSettings)}


def settings_of(plot: str) -> list[str]:
    """The names of the settings that a kind of plot takes."""
    taken = {"": True, "single": plot != "effects", "curve": plot == "curve"}
    return [name for name, each in SETTINGS.items() if taken[each.metadata["plots"]]]


def checked_settings(plot: str, values: Mapping[str, Any]) -> FigureSettings:
    checked = {}
    for name, value in values.items():
        if name not in SETTINGS:
            raise unknown("setting", name, SETTINGS)
        if name not in settings_of(plot):
            raise refusal(Mention(name), f" does not go with the {plot} plot.", kind="conflict")
        if value is not None:
            checked[name] = SETTINGS[name].metadata["kind"].check(Mention(name), value)
    return FigureSettings(**checked)


def typed_settings(texts: Mapping[str, list[str]]) -> dict[str, Any]:
    """The values that were typed, as `plot` takes them."""
    return {
        name: each.metadata["kind"].read(Mention(name), texts[name])
        for name, each in SETTINGS.items()
        if texts.get(name)
    }
