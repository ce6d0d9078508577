"""A figure as a file, for the screen or for a journal."""

import base64
import io
import warnings
from typing import Any

from matplotlib.figure import Figure

# By format: its dots per inch, and what Matplotlib would otherwise stamp on it. 600 is the usual
# resolution for line art. In the others, only a cloud of many points is an image.
IMAGE_FORMATS: dict[str, tuple[int, dict[str, Any]]] = {
    "svg": (200, {"Date": None, "Creator": None}),
    "pdf": (600, {"CreationDate": None}),
    "png": (600, {}),
}


def image_file(figure: Figure, extension: str) -> bytes:
    image, (resolution, metadata) = io.BytesIO(), IMAGE_FORMATS[extension]
    with warnings.catch_warnings():
        if extension == "svg":  # its reader sets the text, so a letter that we lack is no loss
            warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(image, format=extension, dpi=resolution, metadata=metadata)
    return image.getvalue()


def svg_address(svg: bytes) -> str:
    """What an `img` takes as its source."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
