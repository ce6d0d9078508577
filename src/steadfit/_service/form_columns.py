"""Which of a file's columns a form needs, known before any of them is read."""

import re
from collections.abc import Collection
from typing import NamedTuple

from steadfit._errors import SteadfitError
from steadfit._expression.tree import Level, features_in
from steadfit._fitting.forms import parse_form
from steadfit._service.choices import Choices


class FormColumns(NamedTuple):
    named: set[str]
    categories: set[str]
    searches: bool  # whether other columns may be used too


def form_columns(
    choices: Choices, target: str, by: str | None, free: Collection[str], taken: Collection[str]
) -> FormColumns:
    """`taken` columns are excluded, or have another role."""
    options = choices.options
    texts = options.get("form") or ()
    declared = {*(options.get("constants") or ()), *(options.get("start") or ())}
    forms = [
        parse_form(text, free, target, declared)
        for text in ([texts] if isinstance(texts, str) else texts)
    ]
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
