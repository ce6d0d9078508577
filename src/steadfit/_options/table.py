"""Every option of a fit, declared once.

The command's flags, the app's controls, the script that repeats a fit and the reference's table
all follow from this. `option.py` says what each keyword means.
"""
# ruff: noqa: RUF009 (`option` returns a dataclass field)

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from steadfit._options import kinds
from steadfit._options.option import (
    CLASSIFIER,
    DEFAULT_METHOD,
    EVERY_METHOD,
    REGRESSOR,
    TLGP,
    VRGP,
    Flag,
    Option,
    Place,
    option,
)
from steadfit._options.values import Range

_FAMILIES = {
    "gaussian": "A measurement",
    "poisson": "A count",
    "binomial": "Yes or no, or a share",
    "multinomial": "One of several classes",
}
_SCALES = {"auto": "Add or multiply", "linear": "Add", "log": "Multiply"}
_VARIANCES = {
    "auto": "As the rows show",
    "constant": "Is even",
    "proportional": "Grows with the curve",
    "power": "Follows a power of the curve",
    "level": "Differs by level",
}
_METHODS = {REGRESSOR: "steadfit's own", VRGP: "VR-GP", TLGP: "TLGP"}
_MARKS = {".": "Point: 1.5", ",": "Comma: 1,5"}

# A column that one of these names is not an input.
NOT_INPUTS = ("target", "exclude", "trials", "sample_weight", "sigma", "groups")

_BIASED = (
    "a source's rows would bias the constants. Stack the tables, and give each its own "
    "constants by a column that tells them apart"
)
_UNPROVED = "give a form, and bound its constants instead"


@dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    """All that a user asks of one fit, under the library's names.

    Build one with `checked_options` or `typed_options`. `with_column_names` then turns columns,
    which may be given by position or loosely spelled, into the table's own names.
    """

    # fmt: off
    # The target
    target: str = option(
        "", kinds.Targets(), "Target, to predict",
        'The column to predict. Several, or a pattern such as "Y*", are stacked into one.',
        place="command", methods=EVERY_METHOD, is_required=True,
    )
    family: str | None = option(
        None, kinds.Choice(choices=_FAMILIES), "The target is",
        "gaussian, poisson for counts, or binomial for yes or no and for shares. For a file, also "
        "multinomial, where numbers stand for classes.",
        parameter_default="gaussian", methods=(REGRESSOR,),
    )
    exposure: str | None = option(
        None, kinds.Column(holds_numbers=True), "Exposure of a count",
        "The column of the time or size that each count was made over.",
        methods=(REGRESSOR,), families=("poisson",), apart_from=("target",),
    )
    trials: str | None = option(
        None, kinds.Column(), "Trials behind a count",
        "The target counts successes out of this many.",
        place="command", methods=(REGRESSOR,), families=("binomial",), apart_from=("target",),
        conflicts={
            "sample_weight": "a row's trials are its weight",
            "pos_label": "an event is for yes or no",
        },
    )
    pos_label: Any = option(
        None, kinds.Kind(metavar="LABEL"), "For yes or no: the event",
        "For yes or no: the class whose chance is fitted.",
        flag="event", methods=(CLASSIFIER,), families=("binomial",),
    )
    censored: Any = option(
        None, kinds.PerRow(), "Censored targets",
        "For each row, −1 if its target is written <2, 1 if >2, and else 0.",
        flag=None, place="fit", methods=(REGRESSOR,), families=("gaussian",),
    )
    variance: str = option(
        "auto", kinds.Choice(choices=_VARIANCES), "The noise",
        "How the noise varies: auto, constant, proportional, power or level.",
        methods=(REGRESSOR,), families=("gaussian",),
    )

    # The rows
    groups: Any = option(
        None, kinds.PerRow(), "Group: one subject's rows",
        "Each row's subject, whose rows are held out together. Otherwise the default method takes "
        "a column that names subjects; VR-GP and TLGP take none.",
        flag="group", place="fit", methods=EVERY_METHOD, apart_from=("target",),
        other_flags=(
            Flag("no-group", kinds.Switch(False), "Take no column for subjects",
                 "Takes no column for subjects."),
        ),
    )
    time: str | Literal[False] | None = option(
        None, kinds.Column(holds_numbers=True), "Time, for a forecast",
        "The column of dates or numbers that orders the rows, for a forecast. Otherwise dates or "
        "years are taken, if the target drifts or cycles along them.",
        other_flags=(
            Flag("no-time", kinds.Switch(False), "Take no column for the time",
                 "Takes no column for the time."),
        ),
        apart_from=(*NOT_INPUTS, "categorical", "by", "exposure"),
    )
    sample_weight: Any = option(
        None, kinds.PerRow(holds_numbers=True), "Weight",
        "How much each row counts.",
        flag="weight", place="fit", methods=EVERY_METHOD, apart_from=("target",),
    )
    sigma: Any = option(
        None, kinds.PerRow(holds_numbers=True), "Known standard deviation",
        "Each row's known standard deviation, from which the errors then follow.",
        place="fit", methods=(REGRESSOR,), families=("gaussian",), apart_from=("target",),
        conflicts={
            "sample_weight": "a known deviation sets each row's weight",
            "censored": "the deviation of censored targets is estimated. Give weights instead",
        },
    )
    keep_all: bool = option(
        False, kinds.Switch(), "Keep slips, and codes such as −999",
        "Fits every value as it stands: no slip is set aside, and −999 is a number.",
        methods=EVERY_METHOD,
    )
    skip_row: tuple[int | str, ...] = option(
        (), kinds.RowNumbers(metavar="N", example="one on each line"), "Rows to leave out",
        'A row of the file to leave out, as a spreadsheet numbers it; or one replicate: "7 (Y2)".',
        place="command", methods=EVERY_METHOD,
    )
    source: Any = option(
        None, kinds.Files(metavar="FILE"), "A larger, related table to borrow from",
        "A related table, or a saved model, to borrow from.",
        place="fit", methods=(*DEFAULT_METHOD, TLGP),
        conflicts={
            "time": "a source's later rows would leak into the score",
            "form": _BIASED,
            "by": _BIASED,
        },
    )

    source_target: str | None = option(
        None, kinds.Kind(metavar="COLUMN"), "The related table's name for the target",
        "The source's name for the target.",
        place="command", methods=(*DEFAULT_METHOD, TLGP),
        needs={"source": "it names a column there"},
    )

    # The columns
    exclude: tuple[str, ...] = option(
        (), kinds.Columns(), "Ignored",
        "Columns to leave out.",
        others_ignore=True,  # the command never reads them
    )
    categorical: tuple[str, ...] = option(
        (), kinds.Columns(), "Category, not an amount",
        "Columns whose numbers are codes.",
        methods=EVERY_METHOD,
    )
    require: tuple[str, ...] = option(
        (), kinds.Columns(), "Must be in the formula",
        "Columns that the formula must use.",
        apart_from=(*NOT_INPUTS, "exposure"),
    )
    monotonic: Mapping[str, int] | None = option(
        None, kinds.Directions(1), "What you know of a column",
        "Columns with which the prediction only rises (1), or only falls (−1).",
        flag=None,
        other_flags=(
            Flag("rising", kinds.Directions(1), "Target rises with it",
                 "The prediction never falls as this grows."),
            Flag("falling", kinds.Directions(-1), "Target falls with it",
                 "The prediction never rises as this grows."),
        ),
        apart_from=(*NOT_INPUTS, "exposure"), conflicts={"form": _UNPROVED, "by": _UNPROVED},
    )
    units: Mapping[str, str] | str | None = option(
        None, kinds.Units(metavar="COLUMN=UNIT", example="speed=m/s"), "Units",
        "The unit of each column, such as m/s, or 1 for a pure number; also the target's.",
        flag="unit",
        other_flags=(
            Flag("units", kinds.Switch(kinds.FROM_HEADERS), "Read units from the headers",
                 'Reads units from names like "v (m/s)", and from a row of units.'),
        ),
    )
    target_unit: str | None = option(
        None, kinds.UnitText(), "The target's unit",
        "The target's unit.",
        flag=None,
    )

    # Forms
    form: str | tuple[str, ...] | None = option(
        None, kinds.Forms(metavar="TEXT", example="a * exp(-rate * x) + b"), "The form",
        'A formula to fit, such as "a * x ^ b". Several compete.',
    )
    constants: Mapping[str, float | Range] | None = option(
        None, kinds.Assignments(kinds.NumberOrRange(), example="top=100"),
        "Fixed or bounded constants",
        "Fixes a form's constant at a number, or bounds it by a range, typed as LOW..HIGH.",
        flag="constant", needs={"form": "whose constants it names"},
    )
    start: Mapping[str, float] | None = option(
        None, kinds.Assignments(kinds.Number(-math.inf), example="rate=0.5"), "Starting values",
        "One more value of a form's constant to start from.",
        needs={"form": "whose constants it names"},
    )
    by: str | None = option(
        None, kinds.Column(), "By: a curve for each level",
        "Each level of this column gets its own constants, in one joint fit.",
        apart_from=("target", "exclude", "trials", "sample_weight", "sigma", "exposure"),
    )
    shared: tuple[str, ...] = option(
        (), kinds.Names(example="auto"), "Constants that levels share",
        "The constants that all levels share, or auto to let BIC choose.",
        needs={"by": "whose levels share the constants"},
    )
    random: str | Mapping[str, str] | tuple[()] = option(
        (), kinds.RandomConstants(metavar="NAME[=log]", example="top, rate=log, or auto"),
        "Constants that vary between groups",
        "Constants that vary at random between groups, on the linear or log scale; or auto.",
        methods=(REGRESSOR,), families=("gaussian",), needs={"form": "whose constants it names"},
        conflicts={
            "censored": "a mixed model needs every row's value",
            "time": "a mixed model is scored on new groups, and a forecast on later rows",
        },
    )

    # The formula
    max_terms: int | None = option(
        None, kinds.Count(1, 60), "Most terms",
        "At most this many terms; otherwise 12 for 100 rows, rising to 20 for 1,000.",
    )
    scale: str = option(
        "auto", kinds.Choice(choices=_SCALES), "The terms",
        "linear for a sum, log for a product, which needs a positive target, or auto.",
        methods=(REGRESSOR,), families=("gaussian",),
    )
    smooth: bool = option(
        False, kinds.Switch(), "Allow no term with a kink",
        "Allows no term with a kink.",
    )
    refit: bool = option(
        False, kinds.Switch(), "Fit the constants plainly, and give their errors",
        "Fits a searched formula's constants plainly, as a form's are, and gives their errors.",
        conflicts={"source": "a plain fit to your own rows would lose what the source taught"},
    )
    clip: str | bool | Range = option(
        "auto", kinds.ClipRange(metavar="[LOW..HIGH]", example="0..100, or no"),
        "Hold predictions within",
        "Holds predictions to the target's range, or to the given one, which may lack an end.",
        other_flags=(
            Flag("no-clip", kinds.Switch(False), "Never hold predictions",
                 "Holds predictions to no range."),
        ),
        methods=(REGRESSOR, VRGP, TLGP),
    )

    # The search
    method: str = option(
        REGRESSOR, kinds.Choice(choices=_METHODS), "Method",
        "formula, or the published vrgp or tlgp.",
        place="command", methods=EVERY_METHOD,
    )
    control: Any = option(
        None, kinds.Kind(example="variance"), "For VR-GP: the control",
        "For vrgp: the second objective, against overfitting.",
        parameter_default="variance", methods=(VRGP,),
    )
    parameters: Mapping[str, Any] | None = option(
        None, kinds.Assignments(kinds.Parameter(), example="noise=auto"), "Further parameters",
        "Sets any parameter of the method, such as noise=auto or functions=add,mul,tanh.",
        flag="set", place="command", methods=EVERY_METHOD,
    )
    effort: float = option(
        1.0, kinds.Number(0.01, example="1"), "Effort",
        "Multiplies the search.",
    )
    max_time: float | None = option(
        None, kinds.Number(metavar="SECONDS"), "Most seconds",
        "Stops searching after this many seconds.",
        methods=EVERY_METHOD,
    )
    random_state: Any = option(
        0, kinds.Seed(example="0"), "Seed",
        "One seed gives one result. The command's usual seed is 0.",
        flag="seed", parameter_default=None, methods=EVERY_METHOD,
    )
    n_jobs: int | None = option(
        -1, kinds.Jobs(), "Cores",
        "How many cores to use. -1 is all, as the command does unless told.",
        flag="jobs", parameter_default=None, others_ignore=True,
    )
    scheduler: str | None = option(
        None, kinds.Kind(metavar="ADDRESS"), "Dask scheduler",
        "Searches on this Dask cluster.",
        place="command", others_ignore=True,
    )
    verbose: bool = option(
        False, kinds.Switch(), "Show progress",
        "Shows a progress bar and the best formula so far, on standard error.",
        flag=None, methods=EVERY_METHOD,
    )

    # Reading a file
    sheet: str | int | None = option(
        None, kinds.Kind(example="as found"), "Sheet",
        "The workbook's sheet, by name or number.",
        place="reading", methods=EVERY_METHOD,
    )
    header_row: int | None = option(
        None, kinds.Count(example="as found"), "Row of the names",
        "The row that names the columns.",
        place="reading", methods=EVERY_METHOD,
    )
    decimal: str | None = option(
        None, kinds.Kind(metavar="MARK", choices=_MARKS), "Decimal mark",
        "What 1,234 and 1.234 take as the decimal mark.",
        place="reading", methods=EVERY_METHOD,
    )
    day_first: bool | None = option(
        None, kinds.Switch(), "01/02/2024 is",
        "Whether a date like 01/02/2024 has its day first.",
        flag=None,
        other_flags=(
            Flag("day-first", kinds.Switch(True), "1 February", "Reads 01/02/2024 as 1 February."),
            Flag("month-first", kinds.Switch(False), "2 January", "Reads it as 2 January."),
        ),
        place="reading", methods=EVERY_METHOD,
    )
    encoding: str | None = option(
        None, kinds.Kind(example="as found"), "Encoding",
        "The text's encoding, such as latin2.",
        place="reading", methods=EVERY_METHOD,
    )
    # fmt: on

    @property
    def forms(self) -> tuple[str, ...]:
        return (self.form,) if isinstance(self.form, str) else self.form or ()

    def given(self) -> dict[str, Any]:
        """The values that are not the defaults, by name."""
        return {name: value for name, value in vars(self).items() if OPTIONS[name].is_given(value)}

    def at(self, place: Place) -> dict[str, Any]:
        """The options that go to that place, such as `fit`, by name and without any None."""
        return {
            name: value
            for name, value in vars(self).items()
            if OPTIONS[name].place == place and value is not None
        }

    def columns(self, *names: str) -> list[str]:
        """The columns that those options name."""
        given = self.given()
        return [
            column
            for name in names
            if name in given
            for column in OPTIONS[name].kind.columns(given[name])
        ]


OPTIONS: dict[str, Option] = {
    each.name: replace(each.metadata["option"], name=each.name) for each in fields(Options)
}
