"""Rows among the data that are not data: totals, remarks and repeats of the header."""

import math
import re

from steadfit._tables.grid import Cell, filled_places
from steadfit._tables.header import is_word
from steadfit._tables.numerals import numeral, text_of

# A total may differ by this share from the sum of the rounded cells above it.
_ROUNDED = 1e-3
_TOTAL = re.compile(
    r"(?:grand |sub-? ?)?(?:totals?|totale|sum|summe|gesamt)\b.{0,30}|.{1,40} total:?",
    re.IGNORECASE,
)
_STATISTIC = re.compile(
    r"(?:mean|average|avg|median|min|max|minimum|maximum|sd|st\.? ?dev|std|count|n)[.:]?",
    re.IGNORECASE,
)
REMARK = re.compile(r"[#*]|```|(?:sources?|notes?|generated|exported)\b", re.IGNORECASE)


def find_non_data_rows(
    rows: dict[int, list[Cell]], headers: list[str], empty: set[int]
) -> dict[str, list[int]]:
    """Their numbers, under the reason to skip them."""
    headers = [header.strip() for header in headers]
    repeats = [
        n
        for n, row in rows.items()
        if text_of(row[0]).strip() == headers[0] and [text_of(c).strip() for c in row] == headers
    ]
    remarks: list[int] = []
    totals: list[int] = []
    numbers = list(rows)
    last_gap = max(empty, default=math.inf)
    while len(numbers) > 1:  # from the bottom up, until a row of data
        number, row = numbers[-1], rows[numbers[-1]]
        words = [
            (place, text_of(row[place]).strip())
            for place in filled_places(row)
            if is_word(row[place])
        ]
        alone = len(words) == len(filled_places(row)) <= len(row) / 2
        if words and len(row) > 1 and (REMARK.match(words[0][1]) or number > last_gap) and alone:
            remarks.insert(0, number)
        elif (len(words) == 1 and _is_summary_label(*words[0], numbers, rows)) or _adds_up(
            row, [rows[n] for n in numbers[:-1]], least=2
        ):
            totals.insert(0, number)
        else:
            break
        numbers.pop()

    start = 0
    for place, number in enumerate(numbers):  # subtotals
        labels = (cell for cell in rows[number][:2] if isinstance(cell, str))
        if any(_TOTAL.fullmatch(label.strip()) for label in labels):
            if _adds_up(rows[number], [rows[n] for n in numbers[start:place]], least=1):
                totals.append(number)
            start = place + 1
    return {
        "as a repeat of the header": repeats,
        "as totals": sorted(totals),
        "as a remark": remarks,
    }


def _is_summary_label(
    place: int, word: str, numbers: list[int], rows: dict[int, list[Cell]]
) -> bool:
    """ "Average" is a level like any other if it occurs further up."""
    if not (_TOTAL.fullmatch(word) or _STATISTIC.fullmatch(word)):
        return False
    return all(text_of(rows[number][place]).strip() != word for number in numbers[:-1])


def _adds_up(row: list[Cell], above: list[list[Cell]], least: int) -> bool:
    """Whether the row holds the sums of those above in most of its numbers, and `least` or more."""
    own = {place: found for place in filled_places(row) if (found := numeral(row[place]))}
    sums = 0
    for tried, (place, total) in enumerate(own.items() if len(above) >= 2 * least else ()):
        parts = list(filter(None, (numeral(earlier[place]) for earlier in above)))
        for mark, value in enumerate((total.with_point, total.with_comma)):
            addends = [addend for part in parts if (addend := part[:2][mark])]
            if value and len(addends) > 1 and math.isclose(value, sum(addends), rel_tol=_ROUNDED):
                sums += 1
                break
        if tried >= 2 and not sums:  # an ordinary row, so spare the other columns
            break
    return sums >= max(least, len(own) / 2)
