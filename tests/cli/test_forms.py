import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def assay(tmp_path):
    table = pd.DataFrame({"dose": [*range(1, 9)] * 2, "batch": [1] * 8 + [2] * 8, "sd": 0.1})
    table["rate"] = 10 * table.batch * table.dose / (2 + table.dose)
    table["rate"] += np.random.default_rng(0).normal(0, 0.1, 16)
    table.assign(when=["01/02/2024", "03/04/2024"] * 8, lab="north").to_csv(
        tmp_path / "assay.csv", index=False
    )
    return tmp_path / "assay.csv"


@pytest.fixture
def fit(command, assay):
    return lambda *flags: command("fit", assay, "--target", "rate", "--effort", 0.05, *flags)


CURVE = ("--form", "saturation(dose)", "--by", "batch")


def test_a_form_is_fitted_solved_optimised_and_exported(fit, command, tmp_path):
    status, out, errors = fit(*CURVE, "--shared", "half", "--out", tmp_path / "out")
    assert status == 0
    assert "on 13 degrees of freedom" in out
    assert "when" not in errors
    assert "lab" not in errors
    model = tmp_path / "out" / "model.json"
    out = command("solve", model, "--for", "dose", "--equals", 10, "--at", "batch=2")[1]
    value, low, high = map(float, out.splitlines()[1].split())
    assert 1.9 < low < value < high < 2.1
    assert command("optimum", model, "--min")[1].split()[:4] == ["dose", "1", "batch", "1"]
    assert command("export", model, "--format", "form")[1] == "top * dose / (half + dose)\n"


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_fit_to_logarithms_says_so(fit, tmp_path, scale):
    out = fit(*CURVE, "--scale", scale, "--out", tmp_path / "out")[1]
    report = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert ("in natural logs of the target" in out) == (scale == "log")
    assert ("differences of logarithms" in report) == (scale == "log")


def test_json_has_the_constants(fit):
    flags = "--constant", "half=2", "--constant", "top=0..15", "--start", "top=5", "--sigma", "sd"
    found = json.loads(fit(*CURVE, *flags, "--json")[1])
    assert [(c["estimate"], c["note"], c["error"] is None) for c in found["constants"]] == [
        (pytest.approx(10, abs=0.1), "", False),
        (15, "at its bound", True),
        (2, "fixed", True),
    ]


def test_competing_forms_are_listed(fit):
    assert "* saturation(dose)" in fit("--form", "a * dose", *CURVE)[1]


@pytest.mark.parametrize("flags", [("--clip", "-1..12.5"), ("--clip=..12.5",)])
def test_clip_takes_a_range(fit, flags):
    assert "12.5" in json.loads(fit(*CURVE, *flags, "--json")[1])["formula"]


def test_a_named_column_is_kept_though_constant(fit):
    assert fit("--form", "a * sd", "--clip")[0] == 0
    assert fit("--form", "a", "--no-clip")[0] == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--form", "a * Dose"), "Did you mean 'dose'"),
        (("--form", "a * dose", "--exclude", "dose"), "is excluded"),
        (("--form", "a * sd", "--sigma", "sd"), "another role"),
        ((*CURVE, "--constant", "top"), "NAME=VALUE"),
        ((*CURVE, "--constant", "top=0...5"), "a range"),
        ((*CURVE, "--start", "top=1,5"), "a number"),
        ((*CURVE, "--start", "top=1", "--start", "top=2"), "twice"),
        ((*CURVE, "--method", "vrgp"), "does not go with"),
    ],
)
def test_bad_flags_are_refused(fit, flags, message):
    status, _, errors = fit(*flags)
    assert status == 2
    assert message in errors


def test_a_source_gets_no_advice_that_cannot_help(fit, tmp_path):
    (tmp_path / "bare.csv").write_text("1,2\n3,4\n5,6\n7,8\n")
    errors = fit("--exclude", "when", "--source", tmp_path / "bare.csv")[2]
    assert "row 1 holds numbers. Save the source" in errors
    assert "--header-row" not in errors


def test_the_curves_are_listed(command):
    assert "top * x / (half + x)" in command("curves")[1]


COMPOSED, DECOMPOSED = "M\u00fcller", "Mu\u0308ller"


def with_batches(assay, labels):
    pd.read_csv(assay).assign(batch=labels).to_csv(assay, index=False)


@pytest.mark.parametrize("slip", [COMPOSED.upper(), DECOMPOSED])
def test_a_level_in_two_spellings_gets_one_curve(fit, assay, slip):
    with_batches(assay, [COMPOSED] * 8 + ["wild"] * 8)
    clean = fit(*CURVE)[1]
    with_batches(assay, [slip] + [COMPOSED] * 7 + ["wild"] * 8)
    _, out, errors = fit(*CURVE)
    assert out == clean
    assert f"read {slip!r} as {COMPOSED!r}" in errors


def test_codes_that_differ_by_case_get_a_curve_each(fit, assay):
    with_batches(assay, ["AA"] * 8 + ["aa"] * 8)
    out = fit(*CURVE, "--categorical", "batch")[1]
    assert {line.split()[1] for line in out.splitlines() if line.startswith("top  ")} == {
        "AA",
        "aa",
    }


def test_predict_knows_a_level_whose_accent_is_stored_apart(fit, command, assay, tmp_path):
    with_batches(assay, [COMPOSED] * 8 + ["wild"] * 8)
    fit(*CURVE, "--out", tmp_path / "out")
    clean = command("predict", tmp_path / "out" / "model.json", assay)[1]
    with_batches(assay, [DECOMPOSED] * 8 + ["wild"] * 8)
    out = command("predict", tmp_path / "out" / "model.json", assay)[1]
    assert out.replace(DECOMPOSED, COMPOSED) == clean
