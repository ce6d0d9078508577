"""Which of a file's columns a form needs, known before any of them is read."""

import re
from collections.abc import Collection
from typing import NamedTuple

from steadfit._errors import SteadfitError
from steadfit._expression.tree import Level, features_in
from steadfit._fitting.forms import Form, parse_form
from steadfit._service.choices import Choices


class FormColumns(NamedTuple):
    named: set[str]
    categories: set[str]
    searches: bool  # whether other columns may be used too


def _declared(choices: Choices) -> set[str]:
    return {name for option in ("constants", "start") for name in choices.options.get(option) or ()}


def typed_forms(choices: Choices, target: str, columns: Collection[str]) -> list[Form]:
    texts = choices.options.get("form") or ()
    return [
        parse_form(text, columns, target, _declared(choices))
        for text in ([texts] if isinstance(texts, str) else texts)
    ]


def form_columns(
    choices: Choices, target: str, by: str | None, free: Collection[str], taken: Collection[str]
) -> FormColumns:
    """`taken` columns are excluded, or have another role."""
    forms, declared = typed_forms(choices, target, free), _declared(choices)
    # Unread, such a column would be taken for a constant.
    typed = {word for form in forms for word in re.findall(r"\w+", form.text) if word in form.names}
    if clash := ((typed - declared) & set(taken)) | ({by} - {None, *free}):
        raise SteadfitError(
            f"The form or --by names {min(map(str, clash))!r}, which is excluded or has another "
            "role."
        )
    features = [feature for form in forms for feature in features_in(form.expression)]
    levels = {each.column for each in features if isinstance(each, Level)} | ({by} if by else set())
    searches = not forms or any(form.is_open for form in forms)
    return FormColumns({each.column for each in features} | levels, levels, searches)
