"""Targets side by side, and other things that a file's target may be."""

from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from steadfit import SteadfitError
from steadfit._options.typed import as_flag, typed_options
from steadfit._service.inputs import read_inputs
from steadfit._service.script import python_script

RNG = np.random.default_rng(0)
DOSE = np.arange(1.0, 9)
VALUES = (5 + 3 * DOSE[:, None] + RNG.normal(0, 0.5, (8, 6))).round(2)


def wide(header, count=3):
    rows = (",".join(map(str, row)) for row in np.column_stack([DOSE, VALUES[:, :count]]))
    return "\n".join([header, *rows]) + "\n"


@pytest.fixture
def inputs(tmp_path):
    def written_and_read(text, *targets, name="t.csv", **flags):
        if text is not None:
            (tmp_path / name).write_text(text)
        texts = {"target": targets, **{flag: [value] for flag, value in flags.items()}}
        return read_inputs(tmp_path / name, typed_options(texts), lambda note: None)

    return written_and_read


def said(found):
    return " ".join(each.reworded(as_flag) for each in found.notes if hasattr(each, "reworded"))


@pytest.mark.parametrize(
    ("header", "targets"),
    [
        ("dose,OD 1,OD 2,OD 3", ["OD 1", "od 2", "OD 3"]),
        ("dose,OD 1,OD 2,OD 3", ["OD*"]),
        ("dose,OD,OD,OD", ["OD"]),
        ("dose,OD,,", ["od"]),
        ("dose,OD,,\n,Y1,Y2,Y3", ["OD"]),
        (",OD,,\ndose,Y1,Y2,Y3", ["OD"]),
        ("dose,OD,,\n,1,2,3", ["OD"]),
        ("dose,OD,OD,OD\n,1,2,3", ["OD"]),
    ],
)
def test_every_header_gives_one_stack(inputs, header, targets):
    found = inputs(wide(header), *targets)
    assert found.y.name == "OD"
    assert found.y.tolist() == VALUES[:, :3].T.ravel().tolist()
    assert found.X.to_dict("list") == {"dose": [*DOSE] * 3}


def test_a_merged_header(inputs, tmp_path):
    book = openpyxl.Workbook()
    for row in [["dose", "OD"], *np.column_stack([DOSE, VALUES[:, :3]]).tolist()]:
        book.active.append(row)
    book.active.merge_cells("B1:D1")
    book.save(tmp_path / "t.xlsx")
    assert inputs(None, "OD", name="t.xlsx").y.index[-1] == "9 (column D)"


@pytest.mark.parametrize("header", ["dose,Wild,,,Mutant,,", "dose,Wild,,,Mutant,,\n,A,B,C,A,B,C"])
def test_spanning_headers_are_the_series(inputs, header):
    found = inputs(wide(header, 6), "Wild", "Mutant", by="series")
    assert found.X["series"].tolist() == ["Wild"] * 24 + ["Mutant"] * 24
    assert list(inputs(wide(header, 6), "Wild").X) == ["dose"]


def test_a_stray_word_counts_once_however_many_columns_are_stacked(inputs):
    found = inputs(wide("dose,Y1,Y2,Y3").replace("\n2.0,", "\nlost,"), "Y*")
    assert found.X["dose"].sum() == 3 * (DOSE.sum() - 2)


@pytest.mark.parametrize(("title", "target"), [("Yield trial", "Y*"), ("Y1", "Y1")])
def test_a_merged_title_is_no_header(inputs, tmp_path, title, target):
    book = openpyxl.Workbook()
    for row in [[title], ["dose", "Y1", "Y2"], *np.column_stack([DOSE, VALUES[:, :2]]).tolist()]:
        book.active.append(row)
    book.active.merge_cells("A1:C1")
    book.save(tmp_path / "t.xlsx")
    assert list(inputs(None, target, name="t.xlsx").X) == ["dose"]


def test_an_exact_name_wins_over_a_pattern(inputs):
    assert len(inputs(wide("dose,Y*,Y1,Y2"), "Y*").y) == 8


def test_notes_name_the_users_own_cell(inputs):
    text = wide("dose,Y1,Y2,Y3").replace(f",{VALUES[2, 1]},", f",{VALUES[2, 1]}*,")
    found = inputs(text, "Y*")
    assert len(found.y) == 23
    assert any("star" in note and "row 4 (Y2)" in note for note in found.notes)


@pytest.mark.parametrize(
    ("header", "target", "flag"),
    [
        ("dose,Y1,Y2,Y3,Y4,Y5,Mean", "Y2", "--target 'Y*'."),
        ("dose,A1,A2,A3,B1,B2,B3", "B2", "--target '[A-B][0-9]*'."),
        ("dose,od,od.1,od.2,od.3,od.4,od.5", "od", "--target 'od*'."),
        ("dose,OD,,,,,", "column C", "--target OD."),
    ],
)
def test_fellow_replicates_are_not_inputs(inputs, header, target, flag):
    found = inputs(wide(header, 6), target)
    assert list(found.X) == ["dose"]
    assert flag in said(found)


def test_a_required_replicate_is_an_input(inputs):
    assert list(inputs(wide("dose,Y1,Y2,Y3"), "Y1", require="Y3").X) == ["dose", "Y3"]


@pytest.mark.parametrize("names", ["x1 x2 x3 x4 x5 x6", "A1 A2 A3 B1 B2 B3"])
def test_numbered_columns_that_differ_stay_inputs(inputs, names):
    table = pd.DataFrame(RNG.integers(1, 7, (30, 7)), columns=["age", *names.split()])
    assert inputs(table.to_csv(index=False), table.columns[-1]).X.shape[1] == 6


def test_years_are_not_replicates(inputs):
    assert inputs(wide("dose,price2019,price2020,price2021"), "price2021").X.shape[1] == 3


def test_the_script_stacks_as_the_command_does(inputs, tmp_path):
    text = wide("dose,Wild,,,Mutant,,", 6).replace(f",{VALUES[2, 1]},", ",,")
    found = inputs(text, "Wild", "Mutant", by="series", form="a + b*dose", **{"skip-row": "3"})
    names = {}
    exec(python_script(found, [str(tmp_path / "t.csv")]), names)
    assert names["y"].tolist() == found.y.tolist()
    assert names["X"].to_dict("list") == found.X.to_dict("list")


@pytest.mark.parametrize(
    "header",
    [
        "dose,Mix A,,,Mix B,,",
        "dose,Mix A,Mix A,Mix A,Mix B,Mix B,Mix B",
        "dose,Mix A 1,Mix A 2,Mix A 3,Mix B 1,Mix B 2,Mix B 3",
    ],
)
def test_every_header_gives_the_same_conditions(inputs, header, tmp_path):
    found = inputs(wide(header, 6), "Mix A*", "Mix B*", by="condition", form="a + b * dose")
    assert found.X["condition"].tolist() == ["Mix A"] * 24 + ["Mix B"] * 24
    assert found.y.tolist() == VALUES.T.ravel().tolist()
    names = {}
    exec(python_script(found, [str(tmp_path / "t.csv")]), names)
    assert names["X"]["condition"].tolist() == found.X["condition"].tolist()
    assert "condition" not in said(inputs(None, "Mix A*"))


def test_one_replicate_is_left_out_and_conditions_have_a_curve_each(inputs, tmp_path):
    text = wide("dose,drug 1,drug 2,drug 3,control 1,control 2,control 3", 6)
    assert "by='condition'" in inputs(text, "drug*", "control*").notes[-1]
    found = inputs(text, "drug*", "control*", by="condition", **{"skip-row": "4 (drug 2)"})
    assert found.X["condition"].value_counts().to_dict() == {"control": 24, "drug": 23}
    assert found.y.tolist() == np.delete(VALUES.T.ravel(), 8 + 2).tolist()
    assert not any("with no" in note for note in found.notes)
    names = {}
    found = replace(found, options=replace(found.options, form="a + b * dose"))
    exec(python_script(found, [str(tmp_path / "t.csv")]), names)
    assert names["y"].tolist() == found.y.tolist()
    assert names["X"].to_dict("list") == found.X.to_dict("list")
    with pytest.raises(SteadfitError, match="no replicate '4 "):
        inputs(text, "drug*", **{"skip-row": "4 (control 1)"})


def test_zeros_and_ones_are_yes_or_no(inputs):
    text = "x,y\n" + "".join(f"{row},{row % 3 % 2}\n" for row in range(12))
    assert inputs(text, "y").options.pos_label == 1
    assert inputs(text, "y", family="gaussian", form="a + b*x").options.pos_label is None
    assert inputs(text, "y", scale="linear").options.pos_label is None
    with pytest.raises(SteadfitError, match="changes what a form means"):
        inputs(text, "y", form="a + b*x")


def test_limits_on_one_side_are_not_classes(inputs):
    text = "x,y\n" + "".join(f"{row},<{1 + row % 2}\n" for row in range(8))
    assert set(inputs(text, "y").options.censored) == {-1}


@pytest.mark.parametrize("seed", range(5))
def test_close_numbered_columns_are_inputs_unless_others_account_for_them(inputs, seed):
    rng = np.random.default_rng(seed)
    ability, sleep = rng.normal(60, 10, 30), rng.uniform(5, 9, 30)
    marks = {f"test {n}": ability + 3 * sleep + rng.normal(0, 3, 30) for n in (1, 2, 3)}
    table = pd.DataFrame({"sleep": sleep, **marks}).round(1)
    assert list(inputs(table.to_csv(index=False), "test 3").X) == ["sleep", "test 1", "test 2"]
    dose = np.geomspace(0.01, 100, 8)
    for mean in (100 / (1 + dose**2), 100 * dose / (1 + dose) ** 2):
        table = pd.DataFrame({"dose": dose, **{f"Y{n}": rng.normal(mean, 1) for n in (1, 2, 3)}})
        assert list(inputs(table.round(2).to_csv(index=False), "Y3").X) == ["dose"]


def test_codes_among_zeros_and_ones_or_successes_are_blanks(inputs):
    text = "x,y\n" + "".join(f"{row},{-9 if row == 4 else row % 2}\n" for row in range(12))
    assert set(inputs(text, "y").y) == {0, 1}
    with pytest.raises(SteadfitError, match="changes what a form means"):
        inputs(text, "y", form="a + b*x")
    text = "x,k,n\n1,2,9\n2,-999,9\n3,4,8\n4,5,-99\n5,7,9\n6,8,9\n7,99,100\n"
    assert inputs(text, "k", trials="n").X["x"].tolist() == [1, 3, 5, 6, 7]
