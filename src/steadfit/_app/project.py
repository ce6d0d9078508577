"""A project as plain data: a table, and each fit's choices, model, figures and questions.

docs/app.md describes the format. To change it, raise `VERSION`, keep older projects readable, and
add a sample to tests/app/projects without touching the old ones.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from steadfit._app.controls import CHOICE_FLAGS
from steadfit._errors import SteadfitError
from steadfit._service.asking import OF_FILES, QUESTIONS

VERSION = 1

# What was typed or picked, by the name of a flag of `fit` or of a figure's setting.
Choices: TypeAlias = dict[str, list[str]]


class _Entry(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class File(_Entry):
    name: str  # as the user knows it
    # The name of our copy: a digest of its content, and the ending that tells its format.
    key: Annotated[str, Field(pattern=r"^[0-9a-f]{32}(\.[a-z0-9]{1,8})?(\.gz)?$")]


class Remedy(_Entry):
    """A button beside a note. It makes these choices, or else leads to an option's control."""

    label: str
    choices: Choices = {}
    option: str = ""


class Outcome(_Entry):
    """A finished fit."""

    request: str  # that it answers; see `Fit.request`
    model: File
    table_notes: list[str] = []
    remedies: dict[str, list[Remedy]] = {}  # by the text of their note
    unfitted: list[int] = []  # positions of the rows that were read, but not fitted
    was_stopped: bool = False


class Question(_Entry):
    number: int
    kind: str
    fields: dict[str, str] = {}
    file: File | None = None

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if self.kind not in (QUESTIONS if self.file is None else OF_FILES):
            raise ValueError(f"there is no question {self.kind!r}")
        return self


class Fit(_Entry):
    number: Annotated[int, Field(ge=1)]
    choices: Choices = {}
    sources: list[File] = []
    x: str = ""  # the column that the points are plotted against, and named curves run along
    is_search: bool = False
    saved_model: File | None = None  # that was opened, and is not fitted here
    outcome: Outcome | None = None  # the latest, which may answer earlier choices
    terms: int | None = None  # the size that the user chose
    plot: str = ""  # the kind on screen, if the user chose one
    figures: dict[str, Choices] = {}  # the settings of each kind
    questions: list[Question] = []

    @model_validator(mode="after")
    def _has_only_our_flags(self) -> Self:
        # Other flags would name a path or an address, and a project may come from anyone.
        if strange := set(self.choices) - CHOICE_FLAGS:
            raise ValueError(f"there is no choice {min(strange)!r}")
        return self

    @property
    def is_asked(self) -> bool:
        return self.is_search or "form" in self.choices

    @property
    def request(self) -> str:
        """A digest of all that decides the model."""
        return digest([self.choices, [each.key for each in self.sources]])

    @property
    def current_outcome(self) -> Outcome | None:
        is_current = self.is_asked and self.outcome and self.outcome.request == self.request
        return self.outcome if is_current else None

    @property
    def plotted(self) -> str:
        return f"{self.first('target')} against {self.x}"

    def first(self, flag: str) -> str:
        return next(iter(self.choices.get(flag, ())), "")


class _Header(BaseModel):
    format: Literal["steadfit project"]
    version: Annotated[int, Field(ge=1)]


class Project(_Entry):
    format: Literal["steadfit project"] = "steadfit project"
    version: int = VERSION
    name: str
    table: File | None = None  # a saved model may have none
    fits: Annotated[list[Fit], Field(min_length=1)]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len({fit.number for fit in self.fits}) < len(self.fits):
            raise ValueError("two fits have one number")
        if self.table is None and not all(fit.saved_model for fit in self.fits):
            raise ValueError("it has no table")
        return self

    def fit(self, number: int) -> Fit | None:
        return next((each for each in self.fits if each.number == number), None)

    def models(self) -> Iterator[File]:
        for fit in self.fits:
            yield from filter(None, [fit.saved_model, fit.outcome and fit.outcome.model])

    def files(self) -> Iterator[File]:
        yield from filter(None, [self.table, *self.models()])
        for fit in self.fits:
            yield from filter(None, [*fit.sources, *(each.file for each in fit.questions)])


def digest(content: object) -> str:
    """Of bytes, or of plain data."""
    data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:32]


def damaged(cause: object) -> SteadfitError:
    return SteadfitError(f"This project is damaged, or is not a steadfit project: {cause}.")


def parse_project(text: bytes) -> Project:
    try:
        if (version := _Header.model_validate_json(text).version) <= VERSION:
            return Project.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        entry = ".".join(map(str, first["loc"]))
        raise damaged(f"its entry {entry!r} is wrong" if entry else "it is not whole") from error
    raise SteadfitError(
        f"This project was saved by a newer steadfit, in format version {version}; this one reads "
        f"up to version {VERSION}. Upgrade steadfit to open it."
    )
