"""Figures that look the same whatever the user's matplotlibrc says, with fonts for any script."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_USUAL_FONT = "DejaVu Sans"  # which comes with Matplotlib
_STYLE = {
    # Text stays text in a file, so that it can be edited, and one figure always gives one file.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.hashsalt": "steadfit",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
# Matplotlib's settings are global, so threads must take turns.
_SETTINGS = threading.RLock()


@contextmanager
def own_style(font_size: float) -> Iterator[None]:
    """Matplotlib's default settings, with ours."""
    with _SETTINGS, style.context(["default", _STYLE | {"font.size": font_size}]):
        yield


class OwnStyleFigure(Figure):
    """A figure that keeps our style when it is drawn or saved, which is when ticks are made."""

    font_size = 9.0

    def draw(self, renderer: Any) -> None:
        with own_style(self.font_size):
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with own_style(self.font_size):
            super().savefig(*arguments, **options)


def add_fonts(figure: Figure) -> None:
    """Give each text the installed fonts that have the letters which the usual one lacks."""
    for text in figure.findobj(Text):
        fonts = dict.fromkeys([_USUAL_FONT, *map(_font_with, text.get_text())])
        if len(fonts) > 1:
            text.set_fontfamily(list(fonts))


@cache
def _font_with(letter: str) -> str:
    # The font of last resort has a box for every letter.
    upright = (
        f for f in fontManager.ttflist if f.style == "normal" and "Last Resort" not in f.name
    )
    for font in sorted(upright, key=lambda f: (f.name != _USUAL_FONT, f.weight != 400, f.name)):
        with suppress(OSError, RuntimeError):  # a font that has been removed, or is damaged
            if FT2Font(font.fname).get_char_index(ord(letter)):
                return font.name
    return _USUAL_FONT
