"""What steadfit raises and warns, and help with wording it."""

import itertools
from collections.abc import Container, Iterable
from difflib import get_close_matches

from steadfit._notes import Note, Part, as_note

_MOST_LISTED = 8


class SteadfitError(ValueError):
    """Something is wrong with the input. The message says what, and what to do about it."""


class UnavailableError(SteadfitError, AttributeError):
    """The model lacks what was asked for. It is an AttributeError too, for `hasattr`."""


class SteadfitWarning(UserWarning):
    """The result stands, but deserves less trust than usual."""


def refusal(
    *parts: Part,
    kind: str,
    column: str | None = None,
    rows: Iterable[object] = (),
    remedy: tuple[Part, ...] = (),
) -> SteadfitError:
    """An error whose message is a `Note`."""
    return SteadfitError(Note(*parts, kind=kind, column=column, rows=rows, remedy=remedy))


def prefaced(error: Exception, preface: str) -> SteadfitError:
    """The error again, with some words before its message."""
    return SteadfitError(as_note(error).reworded(preface=preface))


def listed(items: Iterable[object]) -> str:
    """`a, b and c`, cut short where there are many."""
    words = [str(item) for item in items]
    if len(words) > _MOST_LISTED:
        words[_MOST_LISTED - 1 :] = [f"{len(words) - _MOST_LISTED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rows_named(numbers: Iterable[object]) -> str:
    """`row 4`, or `rows 4, 7 and 9`."""
    found = list(numbers)
    return f"row{'s' * (len(found) > 1)} {listed(found)}"


def unused_name(stem: str, taken: Container[str], separator: str = "_") -> str:
    """The stem itself, or if that is taken, the stem with the first free number from 2."""
    numbered = (f"{stem}{separator}{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([stem], numbered) if name not in taken)


def unknown(kind: str, name: object, known: Iterable[str], *where: Part) -> SteadfitError:
    """The error for a name that is not among `known`, with the nearest that is."""
    by_lower_case = {option.casefold(): option for option in known}
    nearest = get_close_matches(str(name).casefold(), by_lower_case, n=1)
    hint = (
        f"Did you mean {by_lower_case[nearest[0]]!r}?"
        if nearest
        else f"The choices are {listed(map(repr, by_lower_case.values()))}."
    )
    place = (" in ", *where) if any(where) else ()
    return refusal(f"There is no {kind} {name!r}", *place, f". {hint}", kind="unknown name")
