"""The guide's five jobs, by its own commands, and the other questions at the terminal."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from tests.inference.conftest import drug_assay, fitted, four_parameters
from tests.search.test_designs import experiment

GUIDE = (Path(__file__).parents[2] / "docs" / "guide.md").read_text("utf-8")


@pytest.fixture
def job(command, tmp_path, monkeypatch):
    """Writes the tables, runs the guide's commands under a title, and gives what they print."""
    monkeypatch.chdir(tmp_path)

    def run(title, **tables):
        for name, columns in tables.items():
            pd.DataFrame(columns).to_csv(f"{name}.csv", index=False)
        lines = re.search(rf"### {title}\n.*?```sh\n(.*?)\n```", GUIDE, re.DOTALL)[1].split("\n")
        ends = [command(*shlex.split(line)[1:]) for line in lines]
        assert len(ends) <= 3
        assert not any(status for status, *_ in ends), ends
        return [out for _, out, _ in ends]

    return run


def noise(size, rows):
    return np.random.default_rng(5).normal(0, size, rows)


def figures(out, name):
    """The numbers on the line that starts with that name."""
    line = next(each for each in out.splitlines() if each.startswith(name))
    return [float(each) for each in re.findall(r"(?<= )\d+\.?\d*", line)]


def test_an_elisa(job):
    conc, true = np.geomspace(0.1, 100, 8).repeat(2), np.array([2, 2, 15, 15, 900])
    standards = {"conc": conc, "od": four_parameters(conc, 0.05, 2.5, 8, -1.1) + noise(0.02, 16)}
    unknowns = {"sample": list("AABBC"), "od": four_parameters(true, 0.05, 2.5, 8, -1.1)}
    fit, _ = job("Standards and unknowns", standards=standards, unknowns=unknowns)
    assert "no lack of fit" in fit
    found = pd.read_csv("found.csv")
    assert ((found.low < true) & (true < found.high)).tolist() == [True] * 4 + [False]
    assert np.isnan(found.value[4])
    assert "above the standards" in found.note[4]


def test_two_drugs(job, command):
    X, y = drug_assay()
    fit, compared = job("Two drugs", assay=X.assign(alive=y))
    assert re.search(r"midpoint differs by drug: [\d.]+ for B against [\d.]+ for A", fit)
    assert re.search(r"EC50 is [\d.]+ lower for A than for B, or 0\.\d+ times", compared)
    (pair,) = json.loads(command("compare", "drugs/model.json", "EC50", "--json")[1])
    assert pair["ratio_low"] < 2 / 3 < pair["ratio_high"] < 1
    report = Path("drugs/report.html").read_text("utf-8")
    assert all(each in report for each in ("EC90", "midpoint differs by drug", "Ratio (95%"))
    assert len(command("derive", "drugs/model.json", "EC90 / EC10", "top")[1].splitlines()) == 5


def test_an_expression_may_start_with_a_minus(command, tmp_path):
    model = fitted(*drug_assay(), form="log_logistic(dose)", variance="constant")
    model.save(path := tmp_path / "model.json")
    (found,) = json.loads(command("derive", path, "-log10(EC50)", "--json")[1])
    assert found["estimate"] == pytest.approx(-np.log10(model.derive("EC50").estimate[0]))
    status, _, errors = command("derive", path, "-log10(EC50)", "--jsn")
    assert status == 2
    assert "--json" in errors


def test_a_subject(job, command):
    hours = np.array([0, 0.5, 1, 2, 3, 5, 7, 9, 12, 18, 24])
    conc = 10 * (np.exp(-0.1 * hours) - np.exp(-1.4 * hours)) + noise(0.15, 11)
    fit, area = job("A half-life and an area", subject={"hours": hours, "conc": conc})
    for out, name, true in ((fit, "half_life", 6.93), (area, "area", 83.79)):
        *_, low, high = figures(out, name)
        assert low < true < high < 1.4 * low
    flags = "--target", "conc", "--form", "rise_fall(hours)", "--json"
    saved = json.loads(command("fit", "subject.csv", *flags)[1])
    assert [each["name"] for each in saved["derived"]] == ["half_life", "peak_time", "peak_height"]
    assert saved["tests"] == []


def test_an_ld50(job):
    doses = 2.0 ** np.arange(6)
    dead = np.random.default_rng(0).binomial(40, four_parameters(doses, 0, 1, 5, -2))
    (fit,) = job("An LD50", kills={"dose": doses, "n": 40, "dead": dead})
    logits = sm.GLM(np.c_[dead, 40 - dead], np.vander(np.log(doses), 2), sm.families.Binomial())
    slope, intercept = logits.fit().params
    estimate, _, low, high = figures(fit, "LD50")
    assert estimate == pytest.approx(np.exp(-intercept / slope), abs=0.01)
    assert low < 5 < high


def test_a_designed_experiment(job):
    X, y = experiment(0.1)
    _, best = job("The best setting", runs=X.assign(output=y))
    assert figures(best, "ph") + figures(best, "heat") == pytest.approx([7.175, 137], rel=0.005)
    low, high = figures(best, "95% band")
    assert low < 60 < high


def test_the_list_of_curves_explains_each(command):
    out = " ".join(command("curves")[1].split())
    assert "half: x half-way (Km). Also called Michaelis-Menten" in out
    assert "Derives half_life, doubling_time" in out


@pytest.mark.parametrize(
    "flags", [(), ("--equals", 1, "--table", "t.csv"), ("--equals", 1, "--out", "o")]
)
def test_solve_takes_values_or_a_table(command, flags):
    status, _, errors = command("solve", "model.json", "--for", "x", *flags)
    assert status == 2
    assert "--table" in errors


@pytest.mark.parametrize(("curve", "is_growth"), [("logistic", True), ("log_logistic", False)])
def test_a_growth_curves_half_time_is_called_so(command, tmp_path, curve, is_growth):
    x = np.arange(1.0, 13)
    table = pd.DataFrame({"x": x, "y": 9 / (1 + np.exp(6 - x)) + 0.1 * np.sin(5 * x)})
    table.to_csv(tmp_path / "t.csv", index=False)
    printed = command("fit", tmp_path / "t.csv", "--target", "y", "--form", f"{curve}(x)")[1]
    assert "EC50" in printed
    assert ("half-time" in printed) == is_growth
