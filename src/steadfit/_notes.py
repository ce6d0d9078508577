"""Notes and refusals as data, so that the library, the command and the app each word their own."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self, TypeAlias


class Mention(NamedTuple):
    """An option that a sentence names, by its name in `Options`, with or without a value."""

    option: str
    value: Any = None


class Quoted(str):
    """Text from the user's cells, which may be private, with what a report says in its place."""

    stand_in: str

    def __new__(cls, text: str, stand_in: str = "") -> Self:
        quoted = super().__new__(cls, text)
        quoted.stand_in = stand_in
        return quoted


Part: TypeAlias = str | Mention
# Spells a mention for one kind of user: as a parameter, as a flag, or as a control.
Voice: TypeAlias = Callable[[Mention], str]


def as_parameter(mention: Mention) -> str:
    if mention.value is None:
        return f"`{mention.option}`"
    return f"`{mention.option}={mention.value!r}`"


class Note(str):
    """A sentence for the user that keeps the facts from which it was made.

    `parts` say what was found, and `remedy` is a further sentence on what to do about it. Both
    name options only by `Mention`. `rows` are the labels of the table's index, which for a file
    are a spreadsheet's row numbers. As a string, a note reads in its `voice`.
    """

    kind: str
    parts: tuple[Part, ...]
    column: str | None
    rows: tuple[Any, ...]
    remedy: tuple[Part, ...]

    def __new__(
        cls,
        *parts: Part,
        kind: str = "",
        column: str | None = None,
        rows: Iterable[Any] = (),
        remedy: tuple[Part, ...] = (),
        voice: Voice = as_parameter,
    ) -> Self:
        sentences = (*parts, " ", *remedy) if remedy else parts
        text = "".join(voice(part) if isinstance(part, Mention) else part for part in sentences)
        note = super().__new__(cls, text)
        note.kind, note.parts, note.remedy = kind, parts, remedy
        note.column, note.rows = column, tuple(rows)
        return note

    @property
    def remedies(self) -> list[Mention]:
        """The options that the remedy advises."""
        return [part for part in self.remedy if isinstance(part, Mention)]

    def reworded(
        self,
        voice: Voice = as_parameter,
        *,
        preface: str = "",
        remedy: tuple[Part, ...] | None = None,
    ) -> "Note":
        """The same facts in another voice, after a preface, or with another remedy."""
        return Note(
            preface,
            *self.parts,
            kind=self.kind,
            column=self.column,
            rows=self.rows,
            remedy=self.remedy if remedy is None else remedy,
            voice=voice,
        )


def unquoted(message: str) -> Note:
    """A note as it may be passed on: without the text of any cell."""
    note = as_note(message)
    parts = (part.stand_in if isinstance(part, Quoted) else part for part in note.parts)
    return Note(*parts, kind=note.kind, column=note.column, rows=note.rows, remedy=note.remedy)


def as_note(message: object) -> Note:
    """The note in a string, an error or a warning. Plain text becomes a note of no kind."""
    if isinstance(message, Exception) and len(message.args) == 1:
        message = message.args[0]
    return message if isinstance(message, Note) else Note(str(message))
