"""Simulated experiments with a known truth, whose targets are drawn from the likelihood itself."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from steadfit import FormulaClassifier, FormulaRegressor
from steadfit._likelihood.censoring import CensoredLikelihood
from steadfit._likelihood.dependence import Groups, Serial
from steadfit._likelihood.likelihood import Likelihood
from steadfit._model.family import FAMILIES, GAUSSIAN
from steadfit._model.noise import Noise


@dataclass(frozen=True)
class Experiment:
    form: str
    constants: dict[str, float]
    curve: Callable[[pd.DataFrame], Any]  # the true mean
    X: pd.DataFrame  # with a column `x`
    likelihood: Likelihood
    deviation: float = 1.0
    parameters: dict[str, Any] = field(default_factory=dict)  # of the estimator
    per_row: dict[str, Any] = field(default_factory=dict)  # further arguments of `fit`

    def means(self, X: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.curve(X), float)

    def drawn(self, rng: np.random.Generator) -> Likelihood:
        return self.likelihood.draw(self.means(self.X), self.deviation, rng)

    def fit(self, drawn: Likelihood) -> Any:
        limits = {"censored": drawn.sides} if isinstance(drawn, CensoredLikelihood) else {}
        is_yes_or_no = self.parameters.get("pos_label") is not None
        kind = FormulaClassifier if is_yes_or_no else FormulaRegressor
        model = kind(form=self.form, random_state=0, **self.parameters)
        return model.fit(self.X, drawn.target, **self.per_row, **limits)

    def new_rows(self, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray, dict[str, Any]]:
        """Rows like the old ones, of new subjects, with their targets and what is known of them."""
        old, known = self.likelihood, {}
        if "sigma" in self.per_row:
            known["sigma"] = self.per_row["sigma"]
        elif old.family.name == "binomial":
            known["trials"] = old.weights
        weights = old.weights if known else np.ones(len(old))  # else, a row of average weight
        new = Likelihood(old.family, old.target, weights, noise_factors=old.noise_factors)
        X = self.X
        if "time" in self.parameters:  # the next tenth, whose noise is as good as new
            X = X.assign(x=X["x"].max() + X["x"] / 10)
        return X, new.draw(self.means(X), self.deviation, rng).target, known


_CURVES: dict[str, tuple[dict[str, float], Callable[..., Any], Callable[[int], Any]]] = {
    "exponential": (
        {"initial": 80, "rate": 0.3},
        lambda x, initial, rate: initial * np.exp(-rate * x),
        partial(np.linspace, 0, 10),
    ),
    "power": (
        {"a": 0.9, "exponent": 0.75},
        lambda x, a, exponent: a * x**exponent,
        partial(np.linspace, 5, 500),
    ),
    "saturation": (
        {"top": 100, "half": 2.7},
        lambda x, top, half: top * x / (half + x),
        partial(np.geomspace, 0.2, 30),
    ),
    "logistic": (
        {"top": 95, "rate": 0.3, "midpoint": 12},
        lambda x, top, rate, midpoint: top / (1 + np.exp(-rate * (x - midpoint))),
        partial(np.linspace, 0, 30),
    ),
    "log_logistic": (
        {"bottom": 10, "top": 100, "midpoint": 3, "slope": 1.5},
        lambda x, bottom, top, midpoint, slope: (
            bottom + (top - bottom) / (1 + (x / midpoint) ** slope)
        ),
        partial(np.geomspace, 0.1, 100),
    ),
}


def _plain(rows: int, family: str = "gaussian") -> Likelihood:
    return Likelihood(FAMILIES[family], np.zeros(rows), np.ones(rows))


def even(rng: np.random.Generator, sizes: tuple[int, ...] = (10, 16, 27, 48)) -> Experiment:
    """One of five named curves that reach about 100, with noise of 2 to 5."""
    name, rows = rng.choice(list(_CURVES)), rng.choice(sizes)
    constants, curve, design = _CURVES[name]
    X = pd.DataFrame({"x": design(rows)})
    true = partial(_of_x, curve, constants)
    return Experiment(f"{name}(x)", constants, true, X, _plain(rows), rng.uniform(2, 5))


def _of_x(curve: Callable[..., Any], constants: dict[str, float], X: pd.DataFrame) -> Any:
    return curve(X["x"], **constants)


def uneven(power: float, rng: np.random.Generator) -> Experiment:
    found = even(rng, (18, 27, 48))
    noise = Noise("power", 50**-power, power)
    return replace(found, likelihood=found.likelihood.with_noise(noise, found.means(found.X)))


def by_level(rng: np.random.Generator) -> Experiment:
    one = even(rng, (8, 12, 16))
    X = pd.concat([one.X.assign(g=level) for level in "abc"], ignore_index=True)
    noise = Noise("level", by="g", levels=(("a", 0.3), ("b", 0.6), ("c", 1.5)))
    likelihood = _plain(len(X)).with_noise(noise, one.means(X), X["g"].to_numpy())
    return replace(one, X=X, likelihood=likelihood, parameters={"by": "g"})


def weighted(rng: np.random.Generator) -> Experiment:
    found = even(rng)
    weights = rng.lognormal(0, 0.8, len(found.X))
    likelihood = replace(found.likelihood, weights=weights / weights.mean())
    return replace(found, likelihood=likelihood, per_row={"sample_weight": 1000 * weights})


def known_sigma(rng: np.random.Generator) -> Experiment:
    found = even(rng)
    sigma = rng.uniform(0.5, 6, len(found.X))
    likelihood = replace(found.likelihood, weights=sigma**-2)
    return replace(found, likelihood=likelihood, deviation=1.0, per_row={"sigma": sigma})


def log_scale(rng: np.random.Generator) -> Experiment:
    found = even(rng)
    likelihood = replace(found.likelihood, family=GAUSSIAN.on("log"))
    return replace(found, likelihood=likelihood, deviation=0.15, parameters={"scale": "log"})


def _line(
    a: float, b: float, rows: int, family: str = "gaussian", link: Any = np.positive
) -> Experiment:
    X = pd.DataFrame({"x": np.linspace(0, 4, rows)})
    likelihood, parameters = _plain(rows, family), {"family": family}
    constants, curve = {"a": a, "b": b}, lambda X: link(a + b * X["x"])
    return Experiment("a + b * x", constants, curve, X, likelihood, parameters=parameters)


def counts(a: float, dispersion: float, rng: np.random.Generator) -> Experiment:
    found = _line(a, 0.5, rng.choice((24, 50, 100)), "poisson", np.exp)
    return replace(found, deviation=dispersion**0.5)


def shares(rng: np.random.Generator) -> Experiment:
    found = _line(-2.5, 1.2, rng.choice((8, 16, 40)), "binomial", expit)
    trials = rng.integers(5, 60, len(found.X)).astype(float)
    likelihood = replace(found.likelihood, weights=trials)
    return replace(found, likelihood=likelihood, per_row={"sample_weight": trials})


def yes_or_no(rng: np.random.Generator) -> Experiment:
    found = _line(-2.5, 1.2, rng.choice((40, 80, 200)), "binomial", expit)
    return replace(found, parameters={"pos_label": 1.0})


def censored(share: float, rng: np.random.Generator) -> Experiment:
    found = _line(2.0, 1.0, rows := rng.choice((40, 60, 120)))
    limit = np.quantile(rng.normal(rng.choice(found.means(found.X), 2000)), share)
    limits = GAUSSIAN, np.full(rows, limit), np.ones(rows)
    return replace(found, likelihood=CensoredLikelihood(*limits, sides=np.full(rows, -1)))


def serial(rng: np.random.Generator) -> Experiment:
    found = _line(2.0, 2.0, rng.choice((60, 120)))
    in_time = Serial(found.X["x"].to_numpy(), rng.uniform(0.3, 0.7))
    likelihood = replace(found.likelihood, dependence=(in_time,))
    return replace(found, likelihood=likelihood, parameters={"time": "x"})


def subjects(count: int, rng: np.random.Generator) -> Experiment:
    """A decay in each subject, half of whom have a treatment that adds to it."""
    codes = np.arange(count).repeat(6)
    X = pd.DataFrame({"x": np.tile(np.linspace(0, 8, 6), count), "treated": codes % 2})
    likelihood = replace(_plain(len(X)), dependence=(Groups(codes, rng.uniform(0.3, 0.8)),))
    return Experiment(
        "plateau + drop * exp(-rate * x) + effect * treated",
        {"plateau": 20, "drop": 60, "rate": 0.4, "effect": 3},
        lambda X: 20 + 60 * np.exp(-0.4 * X["x"]) + 3 * X["treated"],
        X,
        likelihood,
        deviation=4.0,
        per_row={"groups": codes},
    )


def short_of_plateau(rng: np.random.Generator) -> Experiment:
    """The highest dose is one to two times the midpoint."""
    constants, curve, _ = _CURVES["log_logistic"]
    X = pd.DataFrame({"x": np.geomspace(0.03, rng.uniform(3, 6), 8).repeat(rng.choice((2, 3)))})
    true = partial(_of_x, curve, constants)
    return Experiment("log_logistic(x)", constants, true, X, _plain(len(X)), 3.0)


EXPERIMENTS: dict[str, Callable[[np.random.Generator], Experiment]] = {
    "even noise": even,
    "noise in proportion": partial(uneven, 1.0),
    "noise as the root": partial(uneven, 0.5),
    "noise by level": by_level,
    "weights": weighted,
    "known σ": known_sigma,
    "log scale": log_scale,
    "small counts": partial(counts, -0.5, 1.0),
    "overdispersed counts": partial(counts, 1.5, 4.0),
    "shares, unequal trials": shares,
    "yes or no": yes_or_no,
    "a third censored": partial(censored, 1 / 3),
    "three quarters censored": partial(censored, 3 / 4),
    "serial noise": serial,
    "6 subjects": partial(subjects, 6),
    "12 subjects": partial(subjects, 12),
    "40 subjects": partial(subjects, 40),
    "short of the plateau": short_of_plateau,
}
