"""The kinds of value that options take: how each is read from text, and how it is checked."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

from steadfit._errors import refusal
from steadfit._notes import Mention
from steadfit._options.values import (
    as_number,
    as_parameter,
    as_python,
    as_range,
    as_whole_number,
    check_choice,
    check_count,
    check_number,
    rising_range,
    wrong_value,
)

# Gives the table's own name for a column that the user named.
Rename: TypeAlias = Callable[[Any], str]

_MOST_FORMS = 50
# Among the units of some columns, this reads those of all others from their headers.
FROM_HEADERS = {"*": "headers"}


@dataclass(frozen=True, kw_only=True)
class Kind:
    """How an option's value is read from text and checked. This base takes text as typed."""

    metavar: str = "NAME"  # stands for the value in --help
    example: str = ""  # stands in the app's empty field
    choices: Mapping[str, str] = field(default_factory=dict)  # the app's words for each value

    repeats: ClassVar[bool] = False  # whether the flag may be given again
    bare: ClassVar[str | None] = None  # the text that the flag stands for without a value

    def read(self, what: Mention, texts: Sequence[str]) -> Any:
        """The value that was typed. There is one text, unless the kind repeats."""
        return texts[0]

    def check(self, what: Mention, value: Any) -> Any:
        """A value from Python or from `read`, in its one usual shape; or a refusal."""
        return value

    def columns(self, value: Any) -> list[Any]:
        """The columns that a checked value names."""
        return []

    def renamed(self, what: Mention, value: Any, rename: Rename) -> Any:
        """A checked value, with each of its columns renamed."""
        return value


@dataclass(frozen=True)
class Switch(Kind):
    """A flag with no value after it, which sets its option to `value`."""

    value: Any = True

    def read(self, what: Mention, texts: Sequence[str]) -> Any:
        return self.value

    def check(self, what: Mention, value: Any) -> bool:
        return bool(value)


class Choice(Kind):
    def check(self, what: Mention, value: Any) -> str:
        return check_choice(what.option, value, self.choices)


@dataclass(frozen=True)
class Count(Kind):
    least: int = 1
    most: float = math.inf
    metavar: str = field(default="N", kw_only=True)

    def read(self, what: Mention, texts: Sequence[str]) -> int:
        return as_whole_number(what, texts[0])

    def check(self, what: Mention, value: Any) -> Any:
        return check_count(what, value, self.least, self.most)


class Seed(Count):
    """A whole number, one of NumPy's generators, or None."""

    def check(self, what: Mention, value: Any) -> Any:
        is_generator = hasattr(value, "standard_normal")
        return value if is_generator else check_count(what, value, least=0)


class Jobs(Count):
    def check(self, what: Mention, value: Any) -> int:
        if not (isinstance(value, Integral) and value):
            raise wrong_value(what, "must be a number of cores, or -1 for all", value)
        return int(value)


@dataclass(frozen=True)
class Number(Kind):
    least: float = 0
    metavar: str = field(default="X", kw_only=True)

    def read(self, what: Mention, texts: Sequence[str]) -> float:
        return as_number(what, texts[0])

    def check(self, what: Mention, value: Any) -> float:
        return check_number(what, value, self.least)


class NumberOrRange(Kind):
    def read(self, what: Mention, texts: Sequence[str]) -> Any:
        return as_range(what, texts[0]) if ".." in texts[0] else as_number(what, texts[0])

    def check(self, what: Mention, value: Any) -> Any:
        is_pair = isinstance(value, tuple | list)
        ends = rising_range(value if is_pair else (value, value), may_be_point=True)
        if ends is None or value is None:
            raise wrong_value(what, "takes a number or a rising pair for each name", value)
        return ends if is_pair else ends[0]


class Parameter(Kind):
    """A value of any kind, left for its estimator to check."""

    def read(self, what: Mention, texts: Sequence[str]) -> Any:
        return as_parameter(texts[0])


class ClipRange(Kind):
    """True, False, "auto", or a range."""

    bare = "yes"

    def read(self, what: Mention, texts: Sequence[str]) -> Any:
        return texts[0] == "yes" if texts[0] in ("yes", "no") else as_range(what, texts[0])

    def check(self, what: Mention, value: Any) -> Any:
        value = as_python(value)
        if isinstance(value, bool) or value == "auto":
            return value
        if (ends := rising_range(value)) is None:
            raise wrong_value(what, 'must be "auto", True, False or a rising pair', value)
        return ends


class Names(Kind):
    repeats = True

    def read(self, what: Mention, texts: Sequence[str]) -> Any:
        return tuple(texts)

    def check(self, what: Mention, value: Any) -> Any:
        names = _as_tuple(value)
        if not all(isinstance(name, str) for name in names):
            raise wrong_value(what, "must be text, or a list of texts", value)
        return names


class Forms(Names):
    """One formula as text, or a tuple of several."""

    def check(self, what: Mention, value: Any) -> Any:
        texts = super().check(what, value)
        if not 0 < len(texts) <= _MOST_FORMS:
            raise refusal(what, f" must list from 1 to {_MOST_FORMS} formulas.", kind="wrong value")
        return texts[0] if len(texts) == 1 else texts


class RowNumbers(Kind):
    """Whole rows; or among stacked targets one cell, called as notes call it: `7 (Y2)`."""

    repeats = True

    def read(self, what: Mention, texts: Sequence[str]) -> tuple[int | str, ...]:
        return tuple(x if x.endswith(")") else as_whole_number(what, x) for x in texts)


class Files(Kind):
    repeats = True

    def read(self, what: Mention, texts: Sequence[str]) -> tuple[Path, ...]:
        return tuple(map(Path, texts))


@dataclass(frozen=True)
class Assignments(Kind):
    """A mapping of names to values of the kind `each`, typed as NAME=VALUE."""

    each: Kind = field(default_factory=Kind)
    implied: str = ""  # the value of a name that is typed alone; if empty, that is refused
    metavar: str = field(default="NAME=VALUE", kw_only=True)

    repeats = True

    def read(self, what: Mention, texts: Sequence[str]) -> dict[Any, Any]:
        pairs = []
        for text in texts:
            name, sign, value = (part.strip() for part in text.partition("="))
            value = value if sign else self.implied
            if not name or not value:
                raise wrong_value(what, f"takes {self.metavar}", text)
            pairs.append((name, self.each.read(what, [value])))
        return as_mapping(what, pairs)

    def check(self, what: Mention, value: Any) -> dict[Any, Any] | None:
        if not isinstance(value, Mapping):
            raise wrong_value(what, "must map names to values", value)
        return {name: self.each.check(what, item) for name, item in value.items()} or None


class RandomConstants(Kind):
    """A mapping of names to their scales, or "auto". Names alone are on the linear scale."""

    repeats = True
    _pairs = Assignments(Choice(choices={"linear": "", "log": ""}), "linear", metavar="NAME[=log]")

    def read(self, what: Mention, texts: Sequence[str]) -> Any:
        return "auto" if list(texts) == ["auto"] else self._pairs.read(what, texts)

    def check(self, what: Mention, value: Any) -> Any:
        if not isinstance(value, Mapping):
            if (names := Names().check(what, value)) == ("auto",):
                return "auto"
            value = dict.fromkeys(names, "linear")
        return self._pairs.check(what, value) or ()


class UnitText(Kind):
    """A unit as text, which Pint reads when the fit begins."""

    def check(self, what: Mention, value: Any) -> str:
        if not isinstance(value, str):
            raise wrong_value(what, 'takes a unit as text, such as "m/s" or "1"', value)
        return value


class Units(Assignments):
    """A mapping of columns to their units, which may hold `FROM_HEADERS`; or just "headers"."""

    def check(self, what: Mention, value: Any) -> Any:
        if isinstance(value, str) and value == "headers":
            return value
        if not isinstance(value, Mapping):
            raise wrong_value(what, 'must map columns to units, or be "headers"', value)
        for name, unit in value.items():
            if not isinstance(unit, str):
                raise wrong_value(what, f'takes text for {name!r}, such as "m/s" or "1"', unit)
        return "headers" if value == FROM_HEADERS else dict(value) or None


def split_units(units: Mapping[Any, str] | str | None) -> tuple[dict[Any, str], dict[str, str]]:
    """Those that were typed, by column; and `FROM_HEADERS` if that was asked for, or else {}."""
    given = FROM_HEADERS if isinstance(units, str) else units or {}
    typed = {name: unit for name, unit in given.items() if {name: unit} != FROM_HEADERS}
    return typed, FROM_HEADERS if len(typed) < len(given) else {}


@dataclass(frozen=True, kw_only=True)
class Column(Kind):
    """A column, by name or by position. False stands for none, and none to be looked for."""

    holds_numbers: bool = False  # whether a file's column must be read as numbers
    metavar: str = "COLUMN"

    def columns(self, value: Any) -> list[Any]:
        return [] if value is False else [value]

    def renamed(self, what: Mention, value: Any, rename: Rename) -> Any:
        return rename(value) if self.columns(value) else value


class PerRow(Column):
    """A value for each row: a file's column by its name, or in the library the values."""

    def columns(self, value: Any) -> list[Any]:
        return [value] if isinstance(value, str) else []


class Columns(Column):
    repeats = True

    def read(self, what: Mention, texts: Sequence[str]) -> Any:
        return tuple(texts)

    def check(self, what: Mention, value: Any) -> Any:
        return _as_tuple(value)

    def columns(self, value: Any) -> list[Any]:
        return list(value)

    def renamed(self, what: Mention, value: Any, rename: Rename) -> Any:
        return tuple(map(rename, value))


class Targets(Column):
    """One column's name, or a tuple of several that are to be stacked into one."""

    repeats = True

    def read(self, what: Mention, texts: Sequence[str]) -> Any:
        return texts[0] if len(texts) == 1 else tuple(texts)

    def columns(self, value: Any) -> list[Any]:
        return list(_as_tuple(value))


@dataclass(frozen=True)
class Directions(Columns):
    """A mapping of columns to 1 or −1. The flag gives each of its columns `sign`."""

    sign: int

    def read(self, what: Mention, texts: Sequence[str]) -> dict[Any, int]:
        return dict.fromkeys(texts, self.sign)

    def check(self, what: Mention, value: Any) -> dict[Any, int] | None:
        if not isinstance(value, Mapping) or any(sign not in (1, -1) for sign in value.values()):
            raise wrong_value(what, "must map columns to 1 (rising) or -1 (falling)", value)
        return {column: int(sign) for column, sign in value.items()} or None

    def renamed(self, what: Mention, value: Any, rename: Rename) -> dict[Any, int]:
        pairs = [(rename(column), sign) for column, sign in value.items()]
        return as_mapping(what, dict.fromkeys(pairs))  # one direction may be given twice


def as_mapping(what: Mention, pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """A dict of the pairs. A name that comes twice is refused."""
    found = {}
    for name, value in pairs:
        if name in found:
            raise refusal(f"{name!r} is given twice to ", what, ".", kind="conflict")
        found[name] = value
    return found


def _as_tuple(value: Any) -> tuple[Any, ...]:
    is_single = isinstance(value, str) or not isinstance(value, Iterable)
    return (value,) if is_single else tuple(value)
