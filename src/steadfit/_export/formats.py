"""The formats that are text. A new one is a subclass of `Notation`, and an entry here."""

from collections.abc import Callable

from steadfit._export.latex import to_latex
from steadfit._export.python import to_python
from steadfit._export.sql import to_sql
from steadfit._export.text import to_text

FORMATS: dict[str, Callable[..., str]] = {
    "text": to_text,
    "latex": to_latex,
    "python": to_python,
    "sql": to_sql,
}
