"""What is declared of one option."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from steadfit._options.kinds import Kind

# Where the library takes an option: an estimator's constructor, its `fit`, `read_table`, or
# nowhere, for one that only the command and the app have.
Place: TypeAlias = Literal["estimator", "fit", "reading", "command"]

# The estimators, by the names that `method` has for them. A target of yes or no makes
# the default method a classifier.
REGRESSOR, CLASSIFIER, VRGP, TLGP = "formula", "classifier", "vrgp", "tlgp"
DEFAULT_METHOD = (REGRESSOR, CLASSIFIER)
EVERY_METHOD = (*DEFAULT_METHOD, VRGP, TLGP)


class Flag(NamedTuple):
    """One way to set an option by text: a flag of the command, and a control of the app."""

    name: str  # without its dashes
    kind: Kind
    label: str  # the app's words for it
    help: str


@dataclass(frozen=True)
class Option:
    kind: Kind
    label: str  # the app's words for it
    help: str  # for --help and the reference

    name: str = ""  # filled in from the field of `Options`
    default: Any = None
    parameter_default: Any = ...  # the library's default, where that differs

    flag: str | None = ""  # if empty, the name with dashes; None for no flag
    other_flags: tuple[Flag, ...] = ()  # such as a switch that turns the option off
    place: Place = "estimator"
    is_required: bool = False

    methods: tuple[str, ...] = DEFAULT_METHOD  # those that take it
    others_ignore: bool = False  # whether other methods let it pass, and do not refuse it
    families: tuple[str, ...] = ()  # those that it suits, if not all
    needs: Mapping[str, str] = field(default_factory=dict)  # another option, and why
    conflicts: Mapping[str, str] = field(default_factory=dict)  # the same
    apart_from: tuple[str, ...] = ()  # options that must not name any of its columns

    @property
    def flags(self) -> tuple[Flag, ...]:
        if self.flag is None:
            return self.other_flags
        name = self.flag or self.name.replace("_", "-")
        return Flag(name, self.kind, self.label, self.help), *self.other_flags

    @property
    def library_default(self) -> Any:
        return self.default if self.parameter_default is ... else self.parameter_default

    def is_given(self, value: Any) -> bool:
        """Whether a checked value is other than the default."""
        # An option that takes an array has the default None, and so is never compared.
        return value is not None and (self.default is None or value != self.default)


def option(default: Any, kind: Kind, label: str, help: str, **rules: Any) -> Any:
    """A field of `Options`. `rules` are further fields of `Option`."""
    declared = Option(kind, label, help, default=default, **rules)
    return field(default=default, metadata={"option": declared})
