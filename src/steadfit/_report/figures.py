"""Figures that look the same whatever the user's matplotlibrc says, with fonts for any script."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from functools import cache
from typing import Any

from matplotlib import rcParams, style
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_USUAL_FONT = "DejaVu Sans"  # which comes with Matplotlib
# Settings of a file's format are up to whoever saves the figure.
_OF_FILES = ("svg.", "pdf.", "ps.", "pgf.")


def own_style(settings: Mapping[str, Any] | None = None) -> AbstractContextManager[None]:
    """Matplotlib's default settings, with these changed."""
    return style.context(["default", dict(settings or {})])


class OwnStyleFigure(Figure):
    """Matplotlib makes ticks only as it draws, from the settings at that time."""

    def draw(self, renderer: Any) -> None:
        with own_style({key: rcParams[key] for key in rcParams if key.startswith(_OF_FILES)}):
            super().draw(renderer)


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
