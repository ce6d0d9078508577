"""The one place where options are checked: each by itself, and then against the others."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from steadfit._errors import refusal
from steadfit._notes import Mention, Part
from steadfit._options.option import DEFAULT_METHOD, REGRESSOR
from steadfit._options.table import OPTIONS, Options


def checked_options(values: Mapping[str, Any]) -> Options:
    """Options from values by name. What can be refused without seeing the table is refused."""
    options = Options(**{name: _checked(name, value) for name, value in values.items()})
    methods = DEFAULT_METHOD if options.method == REGRESSOR else (options.method,)
    require_taken_by(options, methods, Mention("method", options.method))
    # An option that is turned off needs nothing, and is in nothing's way.
    active = [name for name, value in options.given().items() if value is not False]
    for name in active:
        _check_pairs(name, active, options.family)
    return options


def _checked(name: str, value: Any) -> Any:
    option = OPTIONS[name]
    if value is None and option.library_default is None:
        return None
    if value is None and option.default == ():
        return ()
    return option.kind.check(Mention(name), value)


def require_taken_by(options: Options, methods: Collection[str], described: Part) -> None:
    """Refuse an option that none of `methods` takes. `described` names them in the refusal."""
    for name in options.given():
        option = OPTIONS[name]
        if not option.others_ignore and not set(methods) & set(option.methods):
            raise refusal(Mention(name), " does not go with ", described, ".", kind="conflict")


def _check_pairs(name: str, active: Collection[str], family: str | None) -> None:
    option, this = OPTIONS[name], Mention(name)
    if option.families and family not in (None, *option.families):
        raise refusal(
            *(this, " does not go with ", Mention("family", family), "."),
            kind="conflict",
            remedy=("It needs ", Mention("family", option.families[0]), "."),
        )
    for other, why in option.needs.items():
        if other not in active:
            raise refusal(this, " needs ", Mention(other), f", {why}.", kind="missing option")
    for other, why in option.conflicts.items():
        if other in active:
            parts = "Give ", this, " or ", Mention(other), f", not both: {why}."
            raise refusal(*parts, kind="conflict")


def with_column_names(options: Options, find: Callable[[Mention, Any], str]) -> Options:
    """The options with each column under the name that `find` gives it in the table.

    A column that has two parts which exclude each other is refused.
    """
    renamed = {
        name: OPTIONS[name].kind.renamed(Mention(name), value, partial(find, Mention(name)))
        for name, value in options.given().items()
    }
    options = replace(options, **renamed)
    for name in renamed:
        for other in OPTIONS[name].apart_from:
            if both := set(options.columns(name)) & set(options.columns(other)):
                raise refusal(
                    f"{min(both)!r} cannot be given to both ",
                    *(Mention(name), " and ", Mention(other), "."),
                    kind="conflict",
                    column=min(both),
                )
    return options
