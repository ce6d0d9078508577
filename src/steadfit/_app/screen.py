"""What the templates show of a bench."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from steadfit._app import downloads
from steadfit._app.bench import Bench
from steadfit._app.changes import curve_of
from steadfit._app.controls import COLUMN_FLAGS
from steadfit._app.notes import Remark
from steadfit._app.pictures import Easel
from steadfit._app.project import Question
from steadfit._columns.columns import NumericColumn
from steadfit._columns.numerals import text_of
from steadfit._errors import SteadfitError
from steadfit._expression.tree import Numeric
from steadfit._fitting.curves import CURVES
from steadfit._options.typed import FLAGS
from steadfit._report import wording
from steadfit._report.constants_for_print import PrintedTable, printed_constants
from steadfit._report.effects import Effect
from steadfit._report.page import constants_values
from steadfit._report.plots import Plots
from steadfit._service.asking import Answer, level_column

ROWS_A_PAGE = 100


class TableRow(NamedTuple):
    number: int
    cells: list[tuple[str, str]]  # each one's text, and "out", "unread" or nothing
    is_data: bool
    is_used: bool
    remark: str


@dataclass
class Screen:
    bench: Bench

    @cached_property
    def easel(self) -> Easel:
        return Easel(self.bench)

    @cached_property
    def values(self) -> dict[str, Any]:
        """The formula, its constants and what follows from them, as the report has them."""
        if (result := self.bench.result) is None:
            return {"estimates": None, "constants": []}
        key = ["values", self.bench.model_key]
        return self.bench.remembered(key, lambda: constants_values(result.model, result.rows))

    @cached_property
    def effects(self) -> list[Effect]:
        """The effects of a searched formula's columns, the largest first."""
        if (result := self.bench.result) is None or "form" in self.bench.fit.choices:
            return []
        key = ["effects", self.bench.model_key]
        return self.bench.remembered(key, lambda: Plots(result).effects)

    @property
    def design(self) -> dict[str, Any]:
        ladder = self.bench.result and self.bench.result.model.ladder
        return ladder.chosen.assessment.design if ladder else {}

    @property
    def has_constants(self) -> bool:
        """Whether the formula has constants with errors to show, which a searched one has not."""
        estimates = self.values["estimates"]
        return estimates is not None and estimates.kind != "refit" and bool(estimates.parameters)

    @cached_property
    def grid(self) -> dict[str, dict[Any, dict[str, Any]]]:
        """The figures by constant and level. A form's constants are in it even if its fit fails."""
        names = self.bench.constants if "form" in self.bench.fit.choices else None
        found: dict[str, dict[Any, Any]] = {name: {} for name in names or ()}
        for each in self.values["constants"] if self.has_constants else ():
            found.setdefault(each["name"], {})[each["level"]] = each
        return found

    @cached_property
    def levels(self) -> list[Any]:
        found = dict.fromkeys(level for own in self.grid.values() for level in own)
        return [level for level in found if level is not None]

    @property
    def meanings(self) -> dict[str, str]:
        """What each constant of the named curve means."""
        curve = CURVES.get(curve_of(self.bench.fit))
        pairs = (each.partition(": ") for each in (curve.meanings.split("; ") if curve else ()))
        return {name: meaning for names, _, meaning in pairs for name in names.split(", ")}

    def assigned(self, flag: str, name: str) -> str:
        """What the flag says of a constant, as `constant` says 100 of `top`."""
        pairs = (each.partition("=") for each in self.bench.fit.choices.get(flag, ()))
        return next((x.strip() or "linear" for own, _, x in pairs if own.strip() == name), "")

    @property
    def printed(self) -> PrintedTable:
        assert self.bench.result is not None
        return printed_constants(self.bench.result)

    def _remarks(self, texts: list[str]) -> list[Remark]:
        outcome = self.bench.fit.current_outcome
        return [Remark(x, outcome.remedies.get(x, []) if outcome else []) for x in texts]

    @property
    def notes(self) -> list[Remark]:
        """The notes on the result, and those on the table that have a remedy."""
        if (result := self.bench.result) is None:
            faults = self.bench.preview.faults if self.bench.preview else []
            shown = self.bench.faults.values()
            return [each for each in map(self.bench.remark, faults) if each not in shown]
        ladder = result.model.ladder
        own = self._remarks(ladder.chosen.assessment.notes if ladder else wording.cautions(result))
        if self.bench.fit.saved_model:
            return own
        advice = None if self.bench.fit.sources else self.values["refit_advice"]
        own += [self.bench.remark(advice)] if advice else []
        return own + [each for each in self.table_notes if each.remedies]

    @property
    def table_notes(self) -> list[Remark]:
        if (result := self.bench.result) is not None:
            return self._remarks(result.table_notes)
        return list(map(self.bench.remark, self.bench.preview.notes if self.bench.preview else ()))

    @property
    def stacked(self) -> list[str]:
        """The columns that hold the target."""
        found, chosen = self.bench.preview, self.bench.fit.choices.get("target", ())
        return found.columns_of(chosen) if found else []

    @property
    def inputs(self) -> list[str]:
        """The columns that have no other part, and so are offered to a search or kept from it."""
        choices, found = self.bench.fit.choices, self.bench.preview
        apart = ("by", "group", "weight", "sigma", "trials")
        taken = {*self.stacked, *(name for flag in apart for name in choices.get(flag, ()))}
        columns = found.columns.items() if found else ()
        return [name for name, each in columns if name not in taken and not each.idle]

    def part(self, name: str) -> str:
        """What the fit takes a column for."""
        fit, found = self.bench.fit, self.bench.preview
        if name in self.stacked:
            return "y"
        parts = [FLAGS[x].label for x in sorted(COLUMN_FLAGS) if name in fit.choices.get(x, ())]
        for key, words in (("groups", "taken for subjects"), ("time", "taken for the time")):
            parts += [words] * (not parts and self.design.get(key) == name)
        if parts:
            return "; ".join(parts)
        if (result := self.bench.result) and name in result.model.inputs:
            is_in = name in result.model.equation.columns_by_name
            return "input" if is_in else "input, not in the formula"
        if found and (why := found.columns[name].idle):
            return f"left out, as it {why}"
        return "not used" if result else "input"

    def table_rows(self, page: int) -> Iterator[TableRow]:
        found, result = self.bench.preview, self.bench.result
        assert found is not None
        skipped = set(self.bench.fit.choices.get("skip-row", ()))
        rows = result.rows if result and not result.is_beside_a_table else None
        fitted = None if rows is None else {str(label).split()[0] for label in rows.labels}
        start = (page - 1) * ROWS_A_PAGE
        for number, row in islice(found.rows.items(), start, start + ROWS_A_PAGE):
            cells = []
            for (name, column), cell in zip(found.columns.items(), row, strict=True):
                state = "out" if f"{number} ({name})" in skipped else ""
                cells.append((text_of(cell), state or "unread" * (number in column.unread)))
            is_data, is_used = number not in found.non_data, str(number) not in skipped
            remark = "not data" if not is_data else "left out" if not is_used else ""
            if not remark and fitted is not None and str(number) not in fitted:
                remark = "not fitted"
            yield TableRow(number, cells, is_data, is_used, remark)

    @property
    def free_columns(self) -> list[str]:
        """The formula's columns of numbers, along which a question can be asked."""
        assert self.bench.result is not None
        model = self.bench.result.model
        if model.method != "formula" or len(model.classes) > 2:
            return []
        numeric = (each.name for each in model.equation.columns if isinstance(each, NumericColumn))
        features = model.equation.features
        return [x for x in numeric if Numeric(x) in features and x != model.equation.exposure]

    @property
    def level_column(self) -> str | None:
        column = self.bench.result and level_column(self.bench.result.model)
        return column.name if column else None

    def answers(self) -> Iterator[tuple[Question, Answer | None, str]]:
        """Each question, the latest first, with its answer or the reason why it has none."""
        for question in reversed(self.bench.fit.questions):
            try:
                yield question, self.bench.answer(question), ""
            except SteadfitError as error:
                yield question, None, self.bench.remark(error).text

    @property
    def command(self) -> str:
        return downloads.command(self.bench)

    @property
    def script(self) -> str:
        return downloads.script(self.bench, self.easel)
