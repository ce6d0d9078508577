"""One fit of one project: its table, its options and its result, each found when first needed."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from steadfit._app import notes
from steadfit._app.controls import OPTION_OF, READING_FLAGS
from steadfit._app.jobs import Job
from steadfit._app.project import File, Fit, Outcome, Project, Question, digest
from steadfit._app.workspace import Workspace
from steadfit._errors import SteadfitError
from steadfit._model.model_file import model_text, read_model
from steadfit._model.result import Result
from steadfit._options.table import Options
from steadfit._options.typed import typed_options
from steadfit._service.asking import Answer, Asked, answer
from steadfit._service.inputs import Inputs, read_inputs
from steadfit._service.opening import hints_of
from steadfit._service.preview import Preview, constants_of, preview
from steadfit._service.saved_rows import with_own_rows, with_rows

_Value = TypeVar("_Value")


@dataclass
class Bench:
    space: Workspace
    id: str
    project: Project
    fit: Fit
    # What is wrong, by the option or setting that it belongs beside; "" if it belongs to none.
    faults: dict[str, notes.Remark] = field(default_factory=dict)

    def path(self, file: File) -> Path:
        return self.space.store.path(self.id, file)

    def remark(self, message: object) -> notes.Remark:
        names = {str(self.path(file)): file.name for file in self.project.files()}
        return notes.remark(message, names)

    def attempt(self, work: Callable[[], _Value], place: str = "") -> _Value | None:
        """What the work gives; or None, and its refusal is among the `faults`."""
        try:
            return work()
        except SteadfitError as error:
            self.blame(error, place)
            return None

    def blame(self, error: Exception, place: str = "") -> None:
        if (found := self.remark(error)) not in self.faults.values():
            self.faults.setdefault(notes.option_at_fault(error) or place, found)

    @contextmanager
    def wording_refusals(self) -> Iterator[None]:
        try:
            yield
        except SteadfitError as error:
            raise SteadfitError(self.remark(error).text) from error

    def remembered(self, key: object, make: Callable[[], _Value]) -> _Value:
        """What `make` gives, cached under `key`: all that decides it, apart from the table."""
        table = self.project.table and self.project.table.key
        return self.space.remembered(digest([self.id, table, key]), make)

    def choices_of(self, flags: Collection[str]) -> dict[str, list[str]]:
        return {flag: texts for flag, texts in self.fit.choices.items() if flag in flags}

    @cached_property
    def preview(self) -> Preview | None:
        if (table := self.project.table) is None:
            return None
        reading = self.choices_of(READING_FLAGS)

        def read() -> Preview:
            return preview(self.path(table), hints_of(typed_options(reading)))

        return self.attempt(lambda: self.remembered(["preview", reading], read))

    @cached_property
    def columns(self) -> list[str]:
        """The table's, and those that stacking its targets adds."""
        if self.preview is None:
            return []
        added = self.preview.added_columns(self.fit.choices.get("target", []))
        return [*self.preview.columns, *added]

    @cached_property
    def constants(self) -> list[str] | None:
        """The names of the form's constants; None if the form cannot be read."""
        choices = self.fit.choices
        # A constant counts as declared whatever was typed for it.
        named = [
            each.partition("=")[0] for x in ("constant", "start") for each in choices.get(x, ())
        ]
        options = Options(
            target=tuple(choices.get("target", ())),  # type: ignore[arg-type]
            form=tuple(choices.get("form", ())),
            start=dict.fromkeys(named, 1.0),
        )
        return self.attempt(lambda: constants_of(options, self.columns), "form")

    @property
    def texts(self) -> dict[str, list[str]]:
        """The choices, with the sources by the user's names."""
        return self.fit.choices | {"source": [each.name for each in self.fit.sources]}

    @cached_property
    def options(self) -> Options | None:
        """The checked options of the fit; None while something is wrong with the choices."""
        if self.preview is None or self.fit.saved_model:
            return None
        if "target" not in self.fit.choices:
            self.blame(SteadfitError("Choose the column to predict."), "target")
            return None
        options = self.attempt(lambda: typed_options(self.texts))
        if options is None or self.constants is None:
            return None
        # One core gives the same formula as many, and leaves no worker to wait for or to end.
        return replace(options, source=list(map(self.path, self.fit.sources)) or None, n_jobs=1)

    @property
    def inputs(self) -> Inputs:
        """The table as it was read for this fit, which must have an outcome."""
        table, options = self.project.table, self.options
        if table is None or options is None:
            raise SteadfitError("The table can no longer be read as it was for this fit.")
        return self.remembered(
            ["inputs", self.fit.request],
            lambda: read_inputs(self.path(table), options, lambda _: None),
        )

    def start(self) -> Job | None:
        """The job for a fit that is asked for and has no outcome. It may have ended already.

        Whether or not there is one, anything wrong with the choices is then among the `faults`.
        """
        table, fit = self.project.table, self.fit
        if self.options is None or table is None or not fit.is_asked or fit.current_outcome:
            return None
        job = self.space.jobs.start(
            self.id, fit.request, self.path(table), self.options, self._keep
        )
        if job.done.is_set():
            self._keep(job)
        return job

    def _keep(self, job: Job) -> None:
        """Save a job's result as the outcome of each fit that still asks for it."""
        store, request, result = self.space.store, self.fit.request, job.result
        if result is None or not store.has(self.id):
            return
        formulas = result.model.ladder.formulas if result.model.ladder else ()
        remarks = [self.remark(note) for each in formulas for note in each.assessment.notes]
        of_table = list(map(self.remark, result.table_notes))
        fitted = [] if result.rows is None else result.rows.positions.tolist()
        text = model_text(result.worded(notes.voice).model)
        with store.editing(self.id, can_be_undone=False) as project:
            for fit in (each for each in project.fits if each.request == request):
                fit.outcome = Outcome(
                    request=request,
                    model=store.add_file(self.id, "model.json", text.encode()),
                    table_notes=[each.text for each in of_table],
                    remedies={x.text: x.remedies for x in (*remarks, *of_table) if x.remedies},
                    unfitted=sorted(set(range(result.table_rows)).difference(fitted)),
                    was_stopped=job.was_stopped,
                )

    @cached_property
    def whole_result(self) -> Result | None:
        """The fit's result, with the size of formula that the fit itself chose."""
        if saved := self.fit.saved_model:
            return self._saved_result(saved)
        if (outcome := self.fit.current_outcome) is None:
            return None

        def restored() -> Result:
            job = self.space.jobs.find(self.id, outcome.request)
            if job and job.result and job.was_stopped == outcome.was_stopped:
                return replace(job.result.worded(notes.voice), table_notes=outcome.table_notes)
            model = read_model(self.path(outcome.model))
            result = with_own_rows(model, self.inputs, outcome.unfitted)
            return replace(result, table_notes=outcome.table_notes)

        key = ["result", outcome.request, outcome.model.key]
        return self.attempt(lambda: self.remembered(key, restored))

    def _saved_result(self, saved: File) -> Result:
        model = self.remembered(["model", saved.key], lambda: read_model(self.path(saved)))
        if (table := self.project.table) is None:
            return Result(model)
        reading = self.choices_of(READING_FLAGS)

        def read() -> Result:
            found = with_rows(model, self.path(table), hints_of(typed_options(reading)))
            return replace(found, table_notes=[self.remark(x).text for x in found.table_notes])

        found = self.attempt(lambda: self.remembered(["beside", saved.key, reading], read), "table")
        return found or Result(model)

    @cached_property
    def terms(self) -> int | None:
        """The size that the user chose, if the ladder has it and did not choose it by itself."""
        ladder = self.whole_result and self.whole_result.model.ladder
        sizes = {each.terms for each in ladder.formulas} - {ladder.chosen_terms} if ladder else ()
        return self.fit.terms if self.fit.terms in sizes else None

    @cached_property
    def result(self) -> Result | None:
        if (whole := self.whole_result) is None:
            return None
        return replace(whole, model=whole.model.with_terms(self.terms))

    @property
    def model_key(self) -> list[Any]:
        """Plain data that changes whenever the result does."""
        outcome, saved = self.fit.current_outcome, self.fit.saved_model
        model = saved or (outcome and outcome.model)
        return [model and model.key, self.fit.request, self.terms]

    @property
    def stamp(self) -> str:
        """A digest of all that the tab shows. A download carries it, so that it cannot differ."""
        fit, table = self.fit, self.project.table and self.project.table.key
        questions = [each.model_dump() for each in fit.questions]
        return digest([self.model_key, table, fit.x, fit.plot, fit.figures, questions])

    def answer(self, question: Question) -> Answer:
        if (result := self.result) is None:
            raise SteadfitError("There is no formula to ask yet.")
        # A second table writes its cells as the first does, but has a layout of its own.
        own = {flag: [text] for flag, text in question.fields.items() if flag in READING_FLAGS}
        alike = self.choices_of({"decimal", "day-first", "month-first"})
        reading = {x: alike[x] for x in alike if OPTION_OF[x] not in map(OPTION_OF.get, own)} | own

        def find() -> Answer:
            file = self.path(question.file) if question.file else None
            hints = hints_of(typed_options(reading))
            return answer(question.kind, Asked(result, question.fields, file, hints))

        return self.remembered(["answer", self.model_key, question.model_dump()], find)
