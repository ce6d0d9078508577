import pytest
from sklearn.metrics import r2_score

from steadfit._export.text import headline
from steadfit._options.table import Options
from steadfit._progress import Monitor
from steadfit._service.fitting import fit_file


@pytest.fixture
def table(trial, tmp_path):
    trial[0].assign(Ozone=trial[1], same=1).to_csv(tmp_path / "air.csv", index=False)
    return tmp_path / "air.csv"


def test_a_fit_reports_its_progress_and_prints_nothing(table, capfd):
    events, notes = [], []
    options = Options(target="ozone", effort=0.05)
    result = fit_file(table, options, Monitor(events.append), notes.append)
    assert capfd.readouterr() == ("", "")
    assert notes == result.table_notes == ["Left out column 'same', which is constant."]
    shares = [event.share for event in events]
    assert (shares, shares[-1]) == (sorted(shares), 1)
    formulas = [event.best for event in events if event.best]
    assert any(event.best for event in events if event.share < 1)
    assert formulas[-1] == headline(result.model.equation)


@pytest.mark.parametrize("method", ["formula", "vrgp"])
def test_a_fit_that_is_stopped_keeps_what_there_is(table, method):
    events = []
    monitor = Monitor(lambda event: (events.append(event), monitor.stop.set()))
    result = fit_file(table, Options(target="Ozone", method=method, n_jobs=1), monitor, print)
    assert len(events) < 20
    rows = result.rows
    assert r2_score(rows.target, result.model.equation.predict(rows.cells, len(rows))) > 0.3
    # Folds that were cut short would say nothing of VR-GP's formula.
    assert (result.model.ladder is None) == (method == "vrgp")
    assert method == "vrgp" or result.model.ladder.chosen.r2 > 0.3
