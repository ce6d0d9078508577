"""What all plots share: panels, points, axes and legends, as the user's settings ask."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from steadfit._arrays import Floats, Integers
from steadfit._columns.columns import Column
from steadfit._columns.dates import to_datetimes
from steadfit._columns.numerals import text_of
from steadfit._errors import refusal
from steadfit._export.text import printable
from steadfit._expression.digits import roughly
from steadfit._expression.tree import Label
from steadfit._notes import Mention
from steadfit._report.figure_settings import FigureSettings
from steadfit._report.figures import OwnStyleFigure, add_fonts, own_style

INK, ACCENT, FAINT = "#1f5a8a", "#c2562b", "#9aa5ae"
# In millimetres. Journals print figures 89 or 183 wide.
PANEL, WIDE_PANEL, _PAGE = (89.0, 72.0), (140.0, 98.0), 183.0
_INCH, _POINT = 25.4, 25.4 / 72
_LETTER = 0.58  # the mean width of a letter, over the size of its type
# More points than the first are drawn as an image, and more than the second are sampled.
_MOST_SHAPES, _MOST_POINTS = 1000, 10_000


@dataclass(frozen=True)
class Panel:
    caption: str
    draw: Callable[[Any], None]  # on some axes
    size: tuple[float, float] = PANEL
    beneath: Callable[[Any], None] | None = None  # on a strip that shares the horizontal axis


class RowPlace(NamedTuple):
    """Where a row's point lies, in shares of the figure from its top left corner."""

    row: Any
    left: float
    top: float


def figure(panels: Sequence[Panel], settings: FigureSettings | None = None) -> Figure:
    settings = settings or FigureSettings()
    across = min(len(panels), 2 if len(panels) <= 4 else 3)
    down, (each_width, each_height) = -(-len(panels) // across), panels[0].size
    width = settings.width or min(each_width * across, _PAGE)
    # A narrow panel's text takes as much room as a wide one's, so it is less flat.
    each_height *= (width / across / each_width) ** 0.6
    height = settings.height or each_height * down * (1.2 if panels[0].beneath else 1)
    with own_style(settings.font_size):
        result = OwnStyleFigure(figsize=(width / _INCH, height / _INCH), layout="constrained")
        result.font_size = settings.font_size
        grid = result.add_gridspec(down, across)
        for place, panel in enumerate(panels):
            _draw(result, grid[place], panel, settings, (width / across, height / down))
        if settings.title:
            result.suptitle(_wrapped(settings.title, width / 1.3, settings), parse_math=False)
        add_fonts(result)
    return result


def _draw(
    whole: Figure, cell: Any, panel: Panel, settings: FigureSettings, size: tuple[float, float]
) -> None:
    width, height = size
    if panel.beneath is None:
        axes = lowest = whole.add_subplot(cell)
        panel.draw(axes)
    else:
        axes, lowest = cell.subgridspec(2, 1, height_ratios=(4, 1)).subplots(sharex=True)
        panel.draw(axes)
        panel.beneath(lowest)
        height *= 0.8
    x_title = axes.get_xlabel() if settings.x_title is None else settings.x_title
    y_title = axes.get_ylabel() if settings.y_title is None else settings.y_title
    axes.set_xlabel("")
    lowest.set_xlabel(_wrapped(x_title, 0.75 * width, settings), parse_math=False)
    axes.set_ylabel(_wrapped(y_title, 0.7 * height, settings), parse_math=False)
    for name in "xy":
        _set_axis(axes, name, settings)
    _add_legend(axes, width, settings)


def _wrapped(text: str, width: float, settings: FigureSettings) -> str:
    """The text wrapped into lines of about `width` millimetres."""
    letters = max(int(width / (_LETTER * _POINT * settings.font_size)), 8)
    return textwrap.fill(printable(text), letters, break_on_hyphens=False)


def _set_axis(axes: Any, name: str, settings: FigureSettings) -> None:
    scale, ends = getattr(settings, f"{name}_scale"), getattr(settings, f"{name}_range")
    axis = getattr(axes, f"{name}axis")
    if isinstance(axis.get_major_locator(), AutoDateLocator):
        if scale == "log":
            raise refusal(Mention(f"{name}_scale"), " cannot be log for dates.", kind="conflict")
        ends = ends and [x if x is None else to_datetimes(np.array([x]))[0] for x in ends]
    elif scale == "log" and axis.get_scale() == "linear":
        columns = [line.get_xydata()[:, "xy".index(name)] for line in axes.lines]
        points = [x for x, line in zip(columns, axes.lines, strict=True) if line.get_ls() == "None"]
        set_log_scale(axes, name, np.concatenate(points or columns))
    if ends is not None:
        if axis.get_scale() == "log" and min((x for x in ends if x is not None), default=1) <= 0:
            parts = Mention(f"{name}_range"), " must lie above 0 on a logarithmic axis."
            raise refusal(*parts, kind="conflict")
        axes.set(**{f"{name}lim": ends})


def set_log_scale(axes: Any, name: str, values: Floats) -> None:
    """Make an axis logarithmic, with a short linear stretch if some values are not above zero."""
    axis, values = getattr(axes, f"{name}axis"), values[np.isfinite(values)]
    sizes, set_scale = np.abs(values[values != 0]), getattr(axes, f"set_{name}scale")
    if not len(sizes):
        return
    if values.min() > 0:
        set_scale("log")
        if sizes.max() < 30 * sizes.min():
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    else:
        decade = 10 ** np.floor(np.log10(sizes.min()))
        set_scale("symlog", linthresh=decade, linscale=0.4, subs=range(2, 10))
        axes.set(**{f"{name}lim": (1.3 * values.min() - 0.15 * decade, 1.3 * sizes.max())})
    axis.set_major_formatter(lambda value, _: roughly(value))
    axis.set_minor_formatter(NullFormatter())


def name_in_legend(
    axes: Any, handles: Sequence[Any], names: Sequence[str], title: str = ""
) -> None:
    axes.steadfit_legend = handles, names, title


def _add_legend(axes: Any, width: float, settings: FigureSettings) -> None:
    handles, names, title = getattr(axes, "steadfit_legend", ((), (), ""))
    if not handles or settings.legend == "none":
        return
    letter = _LETTER * _POINT * settings.font_size
    room = (0.65 if settings.legend == "above" else 0.35) * width
    names = [_wrapped(name, room, settings) for name in names]
    widest = letter * (6 + max(len(line) for name in names for line in name.split("\n") or [""]))
    place: dict[str, Any] = {
        "above": {
            "loc": "lower left",
            "bbox_to_anchor": (0, 1),
            "ncols": max(int(0.85 * width / widest), 1),
        },
        "right": {"loc": "upper left", "bbox_to_anchor": (1, 1)},
        "inside": {"loc": "best"},
    }
    # The names come later, since a legend may leave out one that starts with "_".
    legend = axes.legend(
        handles,
        [" "] * len(names),
        title=_wrapped(title, room, settings) or None,
        alignment="left",
        columnspacing=1.2,
        borderaxespad=0.2,
        **place[settings.legend],
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    for text in (legend.get_title(), *legend.get_texts()):
        text.set_parse_math(False)


def level_name(label: Label | None) -> str:
    return "blank" if label is None else text_of(label)


def label(axes: Any, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y)


def dots(
    axes: Any,
    x: np.ndarray,
    y: Floats,
    colour: str = INK,
    sides: Integers | None = None,
    rows: np.ndarray | None = None,
    marker: str = "o",
) -> None:
    """Draw points, with a triangle for each limit. `rows` label them for `row_places`."""
    some = np.sort(np.random.default_rng(0).permutation(len(x))[:_MOST_POINTS])
    is_cloud = len(some) > _MOST_SHAPES
    size = 2.5 if is_cloud else 3.5 if len(some) > 100 else 4
    styles: dict[int, dict[str, Any]] = {
        0: {"marker": marker, "markersize": size, "markeredgewidth": 0, "alpha": 0.7}
    }
    if sides is not None:
        for side, triangle in ((-1, "v"), (1, "^")):
            styles[side] = {"marker": triangle, "markersize": 5, "fillstyle": "none"}
    for side, style in styles.items():
        own = some if sides is None else some[sides[some] == side]
        (line,) = axes.plot(x[own], y[own], ls="none", color=colour, rasterized=is_cloud, **style)
        if rows is not None:
            line.steadfit_rows = rows[own]


def along(axes: Any, column: Column) -> Callable[[Floats], np.ndarray]:
    """Ready the horizontal axis for a column, and give what places its values there."""
    if not column.is_date:
        return np.asarray
    locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return to_datetimes


def row_places(drawn: Figure) -> Iterator[RowPlace]:
    """Where each visible row's point lies in a figure that has been drawn."""
    for axes in drawn.axes:
        for line in axes.lines:
            if len(rows := getattr(line, "steadfit_rows", ())):
                within = (axes.transData - axes.transAxes).transform(line.get_xydata())
                is_seen = (np.abs(within - 0.5) <= 0.5001).all(axis=1)
                yield from _places(axes, rows[is_seen], within[is_seen])


def places_on_the_edge(drawn: Figure, x: np.ndarray, y: Floats, rows: Any) -> Iterator[RowPlace]:
    """Where further rows would lie on a figure's first axes, or on their edge if outside."""
    axes: Any = drawn.axes[0]
    points = np.column_stack([axes.xaxis.convert_units(x), y])
    within = (axes.transData - axes.transAxes).transform(points)
    return _places(axes, rows, np.nan_to_num(within).clip(0, 1))


def _places(axes: Any, rows: Any, within: Floats) -> Iterator[RowPlace]:
    box = axes.get_position()
    for row, (left, up) in zip(rows, (box.p0 + within * box.size).tolist(), strict=True):
        yield RowPlace(row, round(left, 4), round(1 - up, 4))
