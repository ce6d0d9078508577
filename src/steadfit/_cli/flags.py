"""Flags that several commands share, and those that come from the table of options."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Option
from typer.core import TyperCommand

from steadfit._errors import SteadfitError
from steadfit._options.kinds import Switch
from steadfit._options.option import Flag
from steadfit._options.table import OPTIONS, Options
from steadfit._options.typed import FLAGS, typed_options

if TYPE_CHECKING:
    from steadfit._model.model_file import SavedModel
    from steadfit._tables.table import Hints

_Function = TypeVar("_Function", bound=Callable[..., None])

# Tells the value of --clip from a table's name, such as ../table.csv.
_RANGE = re.compile(r"[-+\d.eE]*\.\.[-+\d.eE]*")

READING = [name for name, option in OPTIONS.items() if option.place == "reading"]


def flag(value: str, meaning: str, **limits: Any) -> Any:
    return Option(metavar=value, help=meaning, **limits)


TableFile = Annotated[
    Path,
    Argument(
        metavar="TABLE", help="CSV or other text, xlsx, xls, ods or Parquet; - is standard input."
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="The model.json that fit wrote.")]
OutFile = Annotated[Path | None, flag("FILE", "Write to this file, not to standard output.")]
Force = Annotated[bool, Option("--force", help="Let --out replace a file of your own.")]
Terms = Annotated[int | None, flag("N", "Use the ladder's formula of this size.")]


class StrictCommand(TyperCommand):
    """Refuses a flag that takes one value and is given twice, where Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        args = _with_bare_values(args)
        *_, seen = self.make_parser(ctx).parse_args(list(args))
        for parameter, count in Counter(seen).items():
            if count > 1 and not parameter.multiple and not getattr(parameter, "is_flag", False):
                raise SteadfitError(f"{parameter.opts[0]} takes one value, but is given twice.")
        return super().parse_args(ctx, args)


class ExpressionCommand(StrictCommand):
    """Takes a word with one leading dash, such as -log10(EC50), for an argument and not a flag."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        unsigned = [re.sub(r"^-(?!-)", "", word) for word in args]
        self.make_parser(ctx).parse_args(unsigned)  # refuses a mistyped flag
        ctx.ignore_unknown_options = True
        return super().parse_args(ctx, args)


def _with_bare_values(words: list[str]) -> list[str]:
    """The words with a value for a lone --clip, since Typer has no flag whose value is optional."""
    bare = {f"--{name}": each.kind.bare for name, each in FLAGS.items() if each.kind.bare}
    return [
        f"{word}={bare[word]}" if word in bare and not _RANGE.fullmatch(following) else word
        for word, following in zip(words, [*words[1:], ""], strict=False)
    ]


def with_flags_of(names: Iterable[str]) -> Callable[[_Function], _Function]:
    """Give a command the flags of those options. It takes them as `**flags`, for `options_from`."""
    added = [
        _parameter(each, is_required=OPTIONS[name].is_required)
        for name in names
        for each in OPTIONS[name].flags
    ]

    def decorated(command: _Function) -> _Function:
        *own, _ = inspect.signature(command).parameters.values()
        own = [each.replace(kind=each.KEYWORD_ONLY) for each in own]
        required = [each for each in own + added if each.default is each.empty]
        optional = [each for each in own + added if each.default is not each.empty]
        command.__signature__ = inspect.Signature(required + optional)  # type: ignore[attr-defined]
        return command

    return decorated


def _parameter(of: Flag, *, is_required: bool) -> inspect.Parameter:
    """The function parameter from which Typer makes a flag. Its values stay text."""
    kind, meaning = of.kind, of.help + " May be repeated." * of.kind.repeats
    annotation: Any = Annotated[bool, Option(f"--{of.name}", help=meaning)]
    default: Any = False
    if not isinstance(kind, Switch):
        texts = list[str] | None if kind.repeats else str | None
        annotation = Annotated[texts, Option(f"--{of.name}", metavar=kind.metavar, help=meaning)]
        default = inspect.Parameter.empty if is_required else None
    name = of.name.replace("-", "_")
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def options_from(flags: Mapping[str, Any]) -> Options:
    """The checked options, from the `**flags` of a command that `with_flags_of` decorates."""
    return typed_options(
        {
            name.replace("_", "-"): value if isinstance(value, list) else [str(value)]
            for name, value in flags.items()
            if value not in (None, False)
        }
    )


def hints_from(flags: Mapping[str, Any]) -> "Hints":
    """How to read a table, from the `**flags` of a command that has the `READING` ones."""
    from steadfit._service.opening import hints_of

    return hints_of(options_from(flags))


def saved_model(path: Path, terms: Terms) -> "SavedModel":
    from steadfit._model.model_file import read_model

    return read_model(path).with_terms(terms)
