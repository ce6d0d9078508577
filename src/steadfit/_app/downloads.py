"""What can be taken away from a fit: files, and the command and the script that repeat it."""

import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path, PurePath

from steadfit._app.bench import Bench
from steadfit._app.pictures import POINTS, Easel
from steadfit._errors import SteadfitError
from steadfit._files import as_file
from steadfit._model.result import Result
from steadfit._options.typed import arguments
from steadfit._report.figure_settings import typed_settings
from steadfit._service.outputs import RESULT_FILES, constants_sheet, exported
from steadfit._service.script import python_script
from steadfit._service.table_files import table_writer

# By file name: its words on the screen, its format and its dialect.
EXPORTS = {
    "formula.txt": ("Text", "text", ""),
    "formula.tex": ("LaTeX", "latex", ""),
    "formula.py": ("Python", "python", ""),
    "sqlite.sql": ("SQLite", "sql", "sqlite"),
    "postgres.sql": ("PostgreSQL", "sql", "postgres"),
    "duckdb.sql": ("DuckDB", "sql", "duckdb"),
    "form.txt": ("Form, to fit again", "form", ""),
}
_WRITERS: dict[str, Callable[[Result, bool], str | bytes | None]] = {
    "constants.xlsx": lambda result, _: constants_sheet(result),
    **{each.name: each.content for each in RESULT_FILES},
}
_FIGURE = re.compile(r"figure\.(svg|pdf|png)")
_ANSWER = re.compile(r"answer-(\d+)\.(?:csv|xlsx)")


def download(bench: Bench, name: str, *, bare: bool) -> tuple[str, str | bytes]:
    """The name to save it under, and its content."""
    result, table = bench.result, bench.project.table
    if name == "table" and table:
        return PurePath(table.name).name, bench.path(table).read_bytes()
    if (found := _FIGURE.fullmatch(name)) and (picture := Easel(bench).picture):
        return name, picture.file(found[1])
    if found := _ANSWER.fullmatch(name):
        for question in (each for each in bench.fit.questions if each.number == int(found[1])):
            with as_file(table_writer(Path(name))(bench.answer(question).table)) as file:
                return name, file.read()
    if result and name in EXPORTS:
        return name, exported(result.model, *EXPORTS[name][1:], bare=bare)
    if result and name in _WRITERS and (content := _WRITERS[name](result, False)):
        return name, content
    raise SteadfitError(f"This fit has no {name}.")


def tables_of(result: Result) -> list[str]:
    """The names of the further tables that the result has, such as that of its levels."""
    return [name for name in _WRITERS if name.endswith(".csv") and _WRITERS[name](result, False)]


def command_line(words: list[str], *, for_windows: bool = os.name == "nt") -> str:
    if not for_windows:
        return shlex.join(words)
    # Unlike `list2cmdline`, this also quotes the signs of a form that cmd itself would act on.
    plain, escaped = re.compile(r"[\w./=-]+"), [x.replace('"', '""') for x in words]
    return " ".join(word if plain.fullmatch(word) else f'"{word}"' for word in escaped)


def command(bench: Bench) -> str:
    table = bench.project.table
    assert table is not None
    name = f"./{table.name}" if table.name.startswith("-") else table.name
    words = ["steadfit", "fit", name, *arguments(bench.texts)]
    if bench.terms is None:
        return command_line(words)
    choosing = f"steadfit export result/model.json --terms {bench.terms} --format text"
    return f"{command_line([*words, '--out', 'result'])}\n{choosing}"


def script(bench: Bench, easel: Easel) -> str:
    assert bench.project.table is not None
    names = [each.name for each in (bench.project.table, *bench.fit.sources)]
    settings = bench.attempt(lambda: typed_settings(easel.texts)) or {}
    plot = None if easel.kind == POINTS else (easel.kind, settings)
    return python_script(bench.inputs, names, bench.terms, plot)
