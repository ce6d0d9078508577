"""Figures at the sizes that journals ask for."""

import io

from matplotlib.figure import Figure

from steadfit._report.figures import own_style

IMAGE_FORMATS = ("svg", "png")
# One column of a page (89 mm) and two (183 mm), in inches; and the usual resolution for line art.
_COLUMN, _PAGE, _DOTS_PER_INCH = 3.5, 7.2, 600


def journal_figure(figure: Figure, extension: str) -> bytes:
    width, height = figure.get_size_inches()
    wanted = _COLUMN if width < 1.5 * _COLUMN else _PAGE
    figure.set_size_inches(wanted, height * wanted / width)
    image = io.BytesIO()
    with own_style():
        figure.savefig(image, format=extension, dpi=_DOTS_PER_INCH)
    return image.getvalue()
