"""What the docs' figures rest on."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.base import clone

from benchmarks import __main__, rebuild, srbench, suites, untuned
from benchmarks.runner import Options, grid, run
from benchmarks.significance import by_wilcoxon, by_z_test
from benchmarks.vrgp_tables import tally


def test_a_study_resumes_from_its_result_file(tmp_path):
    measured, options = [], Options(tmp_path, tmp_path, None, None, 1)

    def work(_, seed):
        measured.append(seed)
        return {"square": seed**2}

    run("squares", work, grid(seed=[0, 1]), options)
    assert run("squares", work, grid(seed=[0, 1, 2]), options)["square"].tolist() == [0, 1, 4]
    assert measured == [0, 1, 2]


@pytest.mark.parametrize("test", [by_wilcoxon, by_z_test])
def test_only_a_clear_difference_has_a_sign(test):
    noise = pd.Series(np.linspace(-1, 1, 30))
    assert [test(each) for each in (noise + 1, noise + 0.05, 0 * noise, noise - 1)] == [1, 0, 0, -1]


def test_a_tally_pairs_runs_by_seed():
    leads = {"won": 0.1, "also won": 0.2, "tied": 0.0, "lost": -0.1}
    results = pd.DataFrame(grid(method="ab", name=leads, seed=range(8)))
    results["test"] = results["seed"] + results["name"].map(leads) * (results["method"] == "a")
    assert tally(results.iloc[::-1].drop(index=0), "a", "b", "test") == "2/1/1"


@pytest.mark.parametrize("name", untuned.LAWS)
def test_every_trajectory_runs_to_its_end(name):
    X, y, X_test, _ = untuned.law_split(name)
    assert (X.shape, X_test.shape) == ((300, 2), (100, 2))
    assert np.isfinite(y).all()


def test_the_srbench_entry_speaks_in_the_tables_names(trial):
    X, y = trial[0][["Wind", "Temp"]], trial[1]
    fitted = clone(srbench.est).set_params(effort=0.05, random_state=0).fit(X.to_numpy(), y)
    value = sympy.sympify(srbench.model(fitted, X)).subs(dict(X.iloc[0]))
    assert float(value) == pytest.approx(fitted.predict(X.to_numpy())[0])


def test_an_estimator_is_compared_on_a_folder_of_tables(trial, tmp_path, monkeypatch):
    table = pd.concat(trial, axis=1)
    table.to_csv(tmp_path / "trial.csv", index=False)
    table.rename(columns={"Wind": "target"}).to_csv(tmp_path / "wind.tsv.gz", sep="\t", index=False)
    (tmp_path / "mine.py").write_text("from sklearn.linear_model import Ridge\nmodel = Ridge(1e12)")
    monkeypatch.syspath_prepend(tmp_path)
    arguments = "--estimator", "mine:model", "--estimator", "sklearn.tree.ExtraTreeRegressor"
    asked = ["", "compare", str(tmp_path), *arguments, "--methods", "ridge", "--quick"]
    monkeypatch.setattr("sys.argv", asked)
    training = __main__.main().splitlines()[-2:]
    assert [line.split()[1:] for line in training] == [["0/0/2", "0/0/2"], ["2/0/0"]]


def test_the_project_lists_each_reference_curve_that_has_a_result():
    results = Path(suites.__file__).with_name("results") / "defaults-real.jsonl"
    names = pd.read_json(results, lines=True)["name"].str.removesuffix(", form")
    listed = {f"references/{name}" for name in suites.suite("references")}
    assert listed == set(names[names.str.startswith("references/")])


def test_a_laws_units_are_written_from_powers_of_the_base_units():
    powers = pd.DataFrame({"m": [0, 1, 1], "s": [0, 0, -1]}, ["n", "d", "v"])
    units = rebuild.law_units(powers, ["n", "d"], "v")
    assert units == {"n": "1", "d": "m", "target": "m * s^-1"}
