import pandas as pd

from steadfit import FormulaRegressor

_OF_FIT = ("sample_weight", "groups", "sigma", "censored")


def fit(X, y, form, kind=FormulaRegressor, **options):
    extras = {name: options.pop(name) for name in _OF_FIT if name in options}
    options = {"random_state": 0, **options}
    return kind(form=form, **options).fit(pd.DataFrame(X), y, **extras)


def constants(model):
    table = model.constants_
    return table.set_index(["name", "level"] if table["level"].notna().any() else "name")


def notes(model, kind):
    return [note for note in model.assessment_.notes if getattr(note, "kind", "") == kind]
