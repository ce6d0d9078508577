"""A fitted model, as the terminal shows it."""

import shutil
import textwrap

from steadfit._results.assessment import two_places
from steadfit._results.ladder import Ladder

_WIDEST = 100


def _wrapped(lines: list[str]) -> str:
    width = min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)
    fill = textwrap.TextWrapper(width, subsequent_indent="  ", break_on_hyphens=False).fill
    return "\n".join(map(fill, lines))


def summary(ladder: Ladder) -> str:
    """What follows the formula."""
    score, verdict, *rest = str(ladder.chosen.assessment).split("\n")
    text = "\n".join([score, _wrapped([verdict, f"Expect {ladder.chosen.intervals}.", *rest])])
    return text if len(ladder.rungs) == 1 else f"{text}\n\n{_sizes(ladder)}"


def _sizes(ladder: Ladder) -> str:
    """The ladder, up to a little past the chosen size."""
    rungs = [rung for rung in ladder.rungs if rung.terms <= ladder.chosen_terms + 3][-12:]
    rows = {
        "Terms": [f"[{r.terms}]" if r is ladder.chosen else str(r.terms) for r in rungs],
        "R²": [two_places(rung.r2) for rung in rungs],
    }
    return "\n".join(
        f"{name:5}" + "".join(f"{cell:>7}" for cell in cells) for name, cells in rows.items()
    )
