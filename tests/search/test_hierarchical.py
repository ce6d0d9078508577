import numpy as np
import pytest

from steadfit._evolution.features import Data
from steadfit._model.family import FAMILIES, GAUSSIAN
from steadfit._search.teachers.hierarchical import adapted_sums

OWN = 25
COLUMNS = np.random.default_rng(0).normal(size=(12, 500))
TERMS = np.array([COLUMNS[0], np.abs(COLUMNS[1]), COLUMNS[2] * COLUMNS[3]])
THEIRS = np.array([1, 2, 1]) @ TERMS


def excess_error(truth, theirs, noise=0.5):
    """The mean squared distance from the truth on new rows, over ten tables."""
    rng, errors = np.random.default_rng(1), []
    for _ in range(10):
        data = Data(COLUMNS[:, :OWN], truth[:OWN] + rng.normal(0, noise, OWN), np.ones(OWN))
        sums = adapted_sums(GAUSSIAN, data, COLUMNS, [np.vstack([theirs, TERMS])])
        errors.append(np.mean((sums - truth)[OWN:] ** 2))
    return np.mean(errors)


def test_a_right_source_leaves_a_fraction_of_the_error_of_least_squares():
    constants = 1 + len(COLUMNS) + 2  # one of the three terms is a column
    least_squares = 0.5**2 * constants / (OWN - constants - 1)
    assert excess_error(THEIRS + 7, THEIRS) < least_squares / 4


@pytest.mark.parametrize("unit", [1e-100, 0.4, -1, 1e100])
def test_a_source_in_other_units_is_converted(unit):
    assert excess_error(THEIRS, unit * THEIRS) < 0.05 * THEIRS.var()


@pytest.mark.parametrize("difference", [TERMS[2], 2 * COLUMNS[9]], ids=["term", "column"])
def test_one_large_difference_is_found(difference):
    assert excess_error(THEIRS + difference, THEIRS) < 0.2 * difference.var()


def test_exact_rows_are_fitted_exactly():
    assert excess_error(THEIRS + COLUMNS[5], THEIRS, noise=0) < 1e-6


def test_counts_are_adapted_on_the_log_scale():
    truth = 1 + 0.3 * THEIRS
    counts = np.random.default_rng(2).poisson(np.exp(truth[:OWN])).astype(float)
    data, lent = Data(COLUMNS[:, :OWN], counts, np.ones(OWN)), np.vstack([truth - 2, TERMS])
    sums = adapted_sums(FAMILIES["poisson"], data, COLUMNS, [lent])
    assert np.mean((sums - truth) ** 2) < 0.1 * truth.var()
