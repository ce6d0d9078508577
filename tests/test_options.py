"""The table of options, and all that follows from it."""

import inspect
import pickle
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest

from scripts.options_table import REFERENCE, rewritten
from steadfit import FormulaClassifier, SteadfitError, read_table
from steadfit._estimators.loading import ESTIMATORS
from steadfit._model.equation import SCALES
from steadfit._model.family import FAMILIES
from steadfit._notes import Mention, Note, as_note
from steadfit._options.checking import checked_options, with_column_names
from steadfit._options.kinds import Assignments
from steadfit._options.option import CLASSIFIER, DEFAULT_METHOD
from steadfit._options.table import OPTIONS
from steadfit._options.typed import arguments, as_control, as_flag, typed_options
from steadfit._tables.table import Hints

KINDS = {**ESTIMATORS, CLASSIFIER: FormulaClassifier}


def declared(place, method):
    return {
        name: option.library_default
        for name, option in OPTIONS.items()
        if option.place == place and method in option.methods
    }


@pytest.mark.parametrize("method", KINDS)
def test_the_signatures_are_the_tables(method):
    parameters = KINDS[method]().get_params()
    of_fit = set(inspect.signature(KINDS[method].fit).parameters) - {"self", "X", "y"}
    if method in DEFAULT_METHOD:
        assert of_fit == set(declared("fit", method))
    else:  # a published method also has its paper's parameters, which have no flags
        parameters = {name: value for name, value in parameters.items() if name in OPTIONS}
        assert of_fit <= set(declared("fit", method))
    assert parameters == declared("estimator", method)


def test_read_table_takes_the_options_of_reading():
    names = set(declared("reading", CLASSIFIER))
    assert names == {each.name for each in fields(Hints)}
    assert names <= set(inspect.signature(read_table).parameters)


def test_the_reference_has_the_table():
    page = REFERENCE.read_text("utf-8")
    assert "<!-- options -->" in page
    assert rewritten(page) == page, "run python scripts/options_table.py"


def test_the_table_names_only_what_exists():
    assert set(OPTIONS["family"].kind.choices) == set(FAMILIES)
    assert set(OPTIONS["scale"].kind.choices) == {"auto", *SCALES}
    assert set(OPTIONS["method"].kind.choices) == set(ESTIMATORS)
    for option in OPTIONS.values():
        assert {*option.needs, *option.conflicts, *option.apart_from} <= set(OPTIONS)
        assert set(option.families) <= set(FAMILIES)


def test_help_imports_nothing_heavy():
    script = (
        "import contextlib, sys\n"
        "from steadfit._cli.main import main\n"
        "with contextlib.suppress(SystemExit): main(['fit', '--help'])\n"
        "assert 'numpy' not in sys.modules"
    )
    assert "--max-terms N" in subprocess.check_output([sys.executable, "-c", script], text=True)


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        ({"rising": ["a"], "falling": ["-b"]}, {"monotonic": {"a": 1, "-b": -1}}),
        ({"clip": ["-1.."], "seed": ["7"]}, {"clip": np.array([-1, np.inf]), "random_state": 7}),
        ({"clip": ["yes"], "month-first": ["on"]}, {"clip": np.True_, "day_first": False}),
        ({"no-clip": ["on"], "exclude": ["a"]}, {"clip": False, "exclude": "a"}),
        (
            {"form": ["a * x + b"], "constant": ["a=2", "b=0..5"]},
            {"form": ["a * x + b"], "constants": {"a": 2, "b": [0, 5]}},
        ),
    ],
)
def test_the_app_the_command_and_the_library_build_one_object(texts, values, command, monkeypatch):
    texts, seen = {"target": ["y"], **texts}, []

    def stop(_, options, *__):
        seen.append(options)
        raise SteadfitError("Stopped.")

    monkeypatch.setattr("steadfit._service.fitting.fit_file", stop)
    command("fit", "table.csv", *arguments(texts))
    expected = checked_options({"target": "y", **values}).given()
    assert set(expected) == {"target", *values}
    assert seen[0].given() == typed_options(texts).given() == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit t.csv --target y --group a --group b", "--group takes one value, but is given twice"),
        ("fit t.csv --target y --clip --clip 0..1", "--clip takes one value"),
        ("fit t.csv --target y --out a --out=b", "--out takes one value"),
        ("predict m.json t.csv --sheet a --sheet b", "--sheet takes one value"),
        ("export m.json --format sql --format latex", "--format takes one value"),
        ("fit t.csv --target y --clip --no-clip", "Give --clip or --no-clip, not both"),
        ("fit t.csv --target y --rising a --falling a", "'a' is given twice to --rising or --f"),
        ("fit t.csv --target y --max-terms 0", "--max-terms must be a whole number from 1 to 60"),
        ("fit t.csv --target y --seed 1.5", "--seed needs a whole number"),
        ("fit t.csv --target y --shared a", "--shared needs --by"),
        ("fit t.csv --target y --sigma a --weight b", "Give --sigma or --weight, not both"),
        ("fit t.csv --target y --trials n --family poisson", "It needs --family binomial"),
        ("fit t.csv --target y --method tlgp --smooth", "--smooth does not go with --method tlgp"),
    ],
)
def test_bad_flags_are_refused_before_any_file_is_read(command, words, message):
    status, _, errors = command(*words.split())
    assert status == 2
    assert message in errors


def test_a_column_cannot_have_two_parts_however_it_is_spelled():
    options = checked_options({"time": "Day", "sample_weight": "DAY"})
    with pytest.raises(SteadfitError, match="both `time` and `sample_weight`") as raised:
        with_column_names(options, lambda _, column: column.lower())
    assert (as_note(raised.value).kind, as_note(raised.value).column) == ("conflict", "day")


def test_an_option_that_is_turned_off_conflicts_with_nothing():
    options = checked_options({"time": False, "source": ["other.csv"]})
    assert with_column_names(options, lambda _, column: column).time is False


def test_a_name_alone_may_imply_its_value():
    read = Assignments(implied="linear").read(Mention("random"), ["top", "rate=log"])
    assert read == {"top": "linear", "rate": "log"}


def test_a_note_is_text_in_each_voice_and_keeps_its_facts():
    remedy = "Use ", Mention("family", "poisson"), " or ", Mention("sample_weight"), "."
    note = Note("{x} counts.", kind="likely family", column="{x}", rows=[3], remedy=remedy)
    assert note == "{x} counts. Use `family='poisson'` or `sample_weight`."
    assert note.reworded(as_flag) == "{x} counts. Use --family poisson or --weight."
    assert note.reworded(as_control) == "{x} counts. Use “The target is: A count” or “Weight”."
    copy = as_note(pickle.loads(pickle.dumps(SteadfitError(note.reworded(as_flag)))))
    assert (copy.reworded(), copy.column, copy.rows) == (note, "{x}", (3,))
    assert [each.option for each in copy.remedies] == ["family", "sample_weight"]
