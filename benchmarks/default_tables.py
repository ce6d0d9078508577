"""Simulated tables that a default must act on, and look-alikes that it must leave alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

Random = np.random.Generator

_SUBJECT_NAMES = ("patient_id", "Subject", "mouse", "ID", "participantID", "unit", "who", "code")
_TREATMENT_NAMES = ("treatment", "Variety", "site", "drug", "recipe", "setup", "g", "factor")
_DATE_NAMES = ("date", "Day", "when", "sampled_on")
_CODES = (-999, -9999, -99, 9999, -999.9, 99999)


class Table(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    design: dict[str, Any]  # what should be taken
    form: str | None = None


def _truth(rng: Random, rows: int) -> tuple[pd.DataFrame, np.ndarray, float]:
    """Two to six inputs, a positive mean of one of five shapes, and a size for the noise."""
    X = pd.DataFrame(rng.uniform(0, 10, (rows, 6)).round(2), columns=list("abcdef"))
    shapes = ("2 * a + b", "0.3 * a * b", "0.25 * a**2 + b", "30 * a / (2 + a)", "exp(0.3 * a) + b")
    mean = rng.uniform(5, 60) + X.eval(rng.choice(shapes)).to_numpy(float)
    return X.iloc[:, : rng.integers(2, 7)], mean, mean.std() * rng.uniform(0.05, 0.4)


def _plain(rng: Random) -> tuple[pd.DataFrame, np.ndarray]:
    X, mean, noise = _truth(rng, rng.choice([20, 30, 60, 100, 300]))
    return X, mean + noise * rng.normal(size=len(X))


def _shuffled(rng: Random, table: Table) -> Table:
    """In a third of the tables, rows come in no order."""
    order = rng.permutation(len(table.y)) if rng.random() < 1 / 3 else np.arange(len(table.y))
    return table._replace(X=table.X.iloc[order].reset_index(drop=True), y=table.y[order])


def subjects(rng: Random, copies: int = 1) -> Table:
    """With several `copies`, that many times the subjects, in order."""
    count, visits = rng.choice([10, 16, 24, 40]) * copies, rng.integers(3, 9)
    who = np.repeat(np.arange(count), visits - rng.integers(0, 2, count))
    X, mean, noise = _truth(rng, len(who))
    y = mean + noise * (rng.uniform(1, 5) * rng.normal(size=count)[who] + rng.normal(size=len(who)))
    name, label = str(rng.choice(_SUBJECT_NAMES)), rng.choice(["", "P{:03}", "Name {}"])
    X = X.assign(**{name: [label.format(each) for each in who] if label else who + 1})
    if rng.random() < 0.6:
        X["age"] = rng.integers(20, 80, count)[who]
    table = Table(X, y, {"groups": name})
    return _shuffled(rng, table) if copies == 1 else table


def treatments(rng: Random) -> Table:
    level = np.repeat(np.arange(12), rng.integers(3, 12))
    X, mean, noise = _truth(rng, len(level))
    y = mean + noise * (rng.uniform(1, 5) * rng.normal(size=12)[level] + rng.normal(size=len(X)))
    labels = [[f"T{x}" for x in range(12)], list("ABCDEFGHIJKL"), range(1, 13)][rng.integers(3)]
    X = X.assign(**{str(rng.choice(_TREATMENT_NAMES)): np.array(labels)[level]})
    return _shuffled(rng, Table(X, y, {}))


def _dated(rng: Random, step: str) -> tuple[pd.DataFrame, np.ndarray, float, str]:
    X, mean, noise = _truth(rng, rng.choice([48, 72, 120, 200]))
    name, dates = str(rng.choice(_DATE_NAMES)), pd.date_range("2001-03-01", None, len(X), step)
    if step == "YS":
        return X.assign(Year=2020 - np.arange(len(X))[::-1]), mean, noise, "Year"
    cells = dates if rng.random() < 0.5 else dates.strftime("%Y-%m-%d")
    return X.assign(**{name: cells}), mean, noise, name


def drift(rng: Random) -> Table:
    step = rng.choice(["D", "W", "MS", "YS"])
    X, mean, noise, name = _dated(rng, step)
    place, shocks = np.arange(len(X)), rng.normal(size=len(X))
    patterns = [place / len(X), shocks.cumsum(), lfilter([1], [1, -0.9], shocks)]
    if step != "YS":
        period = {"D": 7, "W": 52.18, "MS": 12}[step]
        patterns += [np.sin(2 * np.pi * place / period), 1.0 * (place % period < period / 12)]
    pattern = patterns[rng.integers(len(patterns))]
    y = mean + noise * (rng.uniform(1, 4) * pattern / pattern.std() + rng.normal(size=len(X)))
    return _shuffled(rng, Table(X, y, {"time": name}))


def idle_dates(rng: Random) -> Table:
    X, mean, noise, _ = _dated(rng, rng.choice(["D", "W", "MS", "YS"]))
    return _shuffled(rng, Table(X, mean + noise * rng.normal(size=len(X)), {}))


def codes(rng: Random) -> Table:
    X, y = _plain(rng)
    rows = sorted(rng.choice(len(y), rng.integers(1, len(y) // 8 + 1), replace=False).tolist())
    if rng.random() < 0.5:
        y[rows] = rng.choice(_CODES)
        return Table(X, y, {"set_aside": rows})
    X.loc[rows, "a"] = rng.choice(_CODES)
    return Table(X, y, {"codes": ["a"]})


def real_minus_99(rng: Random) -> Table:
    X, y = _plain(rng)
    values = rng.normal(-99 + rng.uniform(-2, 2) * (width := rng.uniform(5, 80)), width, len(y))
    values = np.append(-99, values[1:].round(rng.integers(2)))
    return Table(X.assign(level=values), y + 10 * values / width, {})


def tenfold_slip(rng: Random) -> Table:
    X, y = _plain(rng)
    rows = sorted(rng.choice(len(y), rng.choice([1, 1, 2]), replace=False).tolist())
    y[rows] *= 10
    return Table(X, y, {"set_aside": rows})


def tenfold_input(rng: Random) -> Table:
    """In a column with a straight effect, to a value well beyond the others."""
    X, _ = _plain(rng)
    y = 10 + X.eval("2 * a + b").to_numpy(float) + rng.uniform(0.3, 2) * rng.normal(size=len(X))
    row = int(rng.choice(np.flatnonzero(X["a"] > 2.5)))
    X.loc[row, "a"] *= 10
    return Table(X, y, {"set_aside": [row]})


def _curve(rng: Random) -> Table:
    x = np.geomspace(0.3, 60, rng.choice([8, 10, 12, 16, 24]))
    form, mean = [
        ("saturation(x)", 100 * x / (rng.uniform(1, 8) + x)),
        ("log_logistic(x)", 10 + 90 / (1 + (x / rng.uniform(2, 8)) ** rng.uniform(1, 6))),
        ("a + b * x", 12 + 1.5 * x),
        ("a * x ^ b", 5 * x ** rng.uniform(0.4, 2)),
    ][rng.integers(4)]
    sizes = mean if rng.random() < 0.5 or form == "a * x ^ b" else mean.mean() / 2
    y = mean + rng.uniform(0.01, 0.08) * sizes * rng.normal(size=len(x))
    return Table(pd.DataFrame({"x": x}), y, {}, form)


def slip_in_curve(rng: Random) -> Table:
    table = _curve(rng)
    rows = sorted(rng.choice(len(table.y), 1 + (len(table.y) > 12), replace=False).tolist())
    table.y[rows] *= 10
    return table._replace(design={"set_aside": rows})


def log_normal_tail(rng: Random) -> Table:
    X, mean, _ = _truth(rng, rng.choice([20, 30, 60, 100, 300]))
    return Table(X, mean * rng.lognormal(0, rng.uniform(0.3, 1.5), len(X)), {})


def uneven_noise(rng: Random) -> Table:
    X, mean, noise = _truth(rng, rng.choice([20, 30, 60, 100, 300]))
    sizes = [np.exp(0.4 * X["b"] - 2), np.where(X["b"] > 8, 6, 1)][rng.integers(2)]
    return Table(X, mean + noise * np.asarray(sizes) * rng.normal(size=len(X)), {})


def peak_or_steep_end(rng: Random) -> Table:
    x = np.linspace(0, 10, rng.choice([12, 20, 40, 100]))
    width, centre = rng.uniform(0.8, 3) * x[1], rng.uniform(1, 9)
    shapes = [np.exp(-(((x - centre) / width) ** 2)), np.exp((x - 10) / width), width / (width + x)]
    y = rng.uniform(0, 20) + 100 * shapes[rng.integers(3)]
    return Table(pd.DataFrame({"x": x}), y + rng.uniform(0, 2) * rng.normal(size=len(x)), {})


def pole(rng: Random) -> Table:
    X, _ = _plain(rng)
    y = (1 + X["b"] * rng.integers(2)) / (X["a"] + rng.uniform(0.01, 0.5)) ** rng.integers(1, 3)
    return Table(X, y.to_numpy() * rng.lognormal(0, rng.choice([0, 0.05]), len(X)), {})


KINDS: dict[str, Callable[[Random], Table]] = {
    "subjects that matter": subjects,
    "a drift or season along a date": drift,
    "codes for missing": codes,
    "a tenfold target": tenfold_slip,
    "a tenfold target, with a form": slip_in_curve,
    "a tenfold input": tenfold_input,
    "a dozen treatments": treatments,
    "dates on independent rows": idle_dates,
    "a real −99": real_minus_99,
    "a log-normal tail": log_normal_tail,
    "uneven noise": uneven_noise,
    "a peak or a steep end": peak_or_steep_end,
    "a law near its pole": pole,
    "a form with no slip": _curve,
}
