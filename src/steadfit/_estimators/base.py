"""What the estimators share: predicting from a formula, and saving it."""

import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from steadfit._arrays import Floats
from steadfit._columns.cells import has_names
from steadfit._columns.columns import Cells, new_cells
from steadfit._errors import SteadfitError, SteadfitWarning, counted, listed, unknown
from steadfit._estimators.forms import per_row
from steadfit._estimators.formula import Formula
from steadfit._estimators.refusals import refusing
from steadfit._estimators.training import as_table, as_weights, target_without_limits
from steadfit._export.text import term_names
from steadfit._files import PathLike, write_whole
from steadfit._model.equation import Equation
from steadfit._model.model_file import SavedModel, model_text
from steadfit._model.result import Result
from steadfit._model.rows import Rows
from steadfit._transfer.check import Check, check

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Regressor(RegressorMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on these rows."""
        with refusing():
            return float(super().score(X, y, sample_weight))


class FormulaEstimator(TransformerMixin, BaseEstimator):
    _method: ClassVar[str]  # its name in a model file and on the command line

    clip: Any
    formula_: Formula
    _rows: Rows | None = None  # a loaded model has none

    def predict(self, X: Any) -> Floats:
        """The formula's value on each row. Rows unlike any in training give one warning."""
        cells, rows = self._read(X)
        return self._equation.predict(cells, rows)

    def check(self, X: Any, y: Any, sample_weight: Any = None, *, sigma: Any = None) -> Check:
        """Whether the model does as well on these new rows as it stated.

        The result has `r2`, `rmse`, `coverage`, `shifted` and `holds`. `sample_weight` and `sigma`
        mean what they do in `fit`. Rows whose target is blank or only a limit are left out.
        """
        frame, model = self._table(X), self._saved()
        cells, count = new_cells(frame, self._equation.columns), len(frame)
        y = _as_events(y, model.classes) if model.classes else y
        target = target_without_limits(y, count, "a check needs values")[0].to_numpy()
        deviations = None if sigma is None else per_row("sigma", sigma, count)
        return check(model, cells, target, as_weights(sample_weight, count), deviations)

    def transform(self, X: Any) -> Floats:
        """One column for each term, without its coefficient."""
        cells, rows = self._read(X)
        return self._equation.transform(self._equation.values(cells), rows)

    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> np.ndarray:
        """The terms as they are printed."""
        self._require_fitted()
        if input_features is not None:
            given = list(input_features)
            if hasattr(self, "feature_names_in_") and given != self._inputs:
                raise SteadfitError("input_features is not equal to feature_names_in_.")
            if len(given) != len(self._inputs):
                raise SteadfitError(
                    f"input_features should have length equal to {len(self._inputs)}."
                )
        return np.array(term_names(self._equation), dtype=object)

    def save(self, path: PathLike) -> None:
        """Write a JSON file for `steadfit.load`. It holds no training rows."""
        self._require_fitted()
        write_whole(path, model_text(self._saved()))

    def report(self, path: PathLike) -> None:
        """Write one HTML page with the formula, its assessment, plots and a calculator."""
        from steadfit._report.page import to_page

        write_whole(path, to_page(self._result()))

    def workbook(self, path: PathLike, rows: bool = False) -> None:
        """Write an xlsx file in which the formula is live. `rows` adds the training rows."""
        from steadfit._report.workbook import to_workbook

        write_whole(path, to_workbook(self._result(), rows=rows))

    def plot(self, kind: str = "predictions", **settings: Any) -> "Figure":
        """One of the report's plots: "predictions", "residuals", "curve", "effects", "ladder",
        "calibration", "roc", "time", "history", "front" or "source_weights".

        `settings` are those of the app's figure editor, such as `x_scale="log"` or `width=89`.
        docs/figures.md lists them.
        """
        from steadfit._report.figure_settings import checked_settings
        from steadfit._report.plots import Plots

        return Plots(self._result(), checked_settings(kind, settings)).figure(kind)

    def set_params(self, **params: Any) -> Self:
        with refusing():
            super().set_params(**params)
        return self

    def _require_fitted(self) -> None:
        with refusing():
            check_is_fitted(self)

    def _result(self) -> Result:
        self._require_fitted()
        extras = (getattr(self, name, None) for name in ("history_", "front_", "source_weights_"))
        history, front, source_weights = extras
        return Result(self._saved(), self._rows, history, front, source_weights)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "formula_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _equation(self) -> Equation:
        return self.formula_._equation

    @property
    def _inputs(self) -> list[str]:
        positions = [f"x{place}" for place in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", positions))

    def _keep(self, X: Any, equation: Equation, rows: Rows) -> None:
        """Take on a result. Nothing is stored before this, so a failed fit changes nothing."""
        self._match_columns(X, as_table(X), reset=True)
        self.formula_, self._rows = Formula(equation), rows

    def _table(self, X: Any) -> pd.DataFrame:
        self._require_fitted()
        frame = as_table(X, copy=False)
        if has_names(X) and set(getattr(self, "feature_names_in_", frame)) < set(frame):
            # The table may have more columns, such as an identifier that the command left out.
            frame = frame.loc[:, frame.columns.isin(self._inputs)]
        self._match_columns(X, frame, reset=False)
        return frame.set_axis(self._inputs, axis=1)

    def _match_columns(self, X: Any, frame: pd.DataFrame, *, reset: bool) -> None:
        """scikit-learn records or compares them. It takes only Python's own strings as names."""
        header = frame.iloc[:0] if has_names(X) else np.empty((0, frame.shape[1]))
        with refusing():
            validate_data(self, header, reset=reset, skip_check_array=True)

    def _read(self, X: Any) -> tuple[Cells, int]:
        frame = self._table(X)
        cells = new_cells(frame, self._equation.columns_with_time)
        if unfamiliar_rows := self._equation.unfamiliar_rows(cells):
            count = np.any(list(unfamiliar_rows.values()), axis=0).sum()
            reasons = listed(
                f"{why} ({counted(rows.sum(), 'row')})" for why, rows in unfamiliar_rows.items()
            )
            share = f"{count:,} of {counted(len(frame), 'row')}"
            message = f"Trust the prediction less on {share}: {reasons}."
            warnings.warn(message, SteadfitWarning, stacklevel=3)
        return cells, len(frame)

    def _saved(self) -> SavedModel:
        parameters = {
            name: _plain(value, self._inputs) for name, value in self.get_params().items()
        }
        named = hasattr(self, "feature_names_in_")
        return SavedModel(self._method, parameters, tuple(self._inputs), named, self._equation)

    @classmethod
    def _restored(cls, saved: SavedModel) -> Self:
        model = cls(**{name: _with_tuples(value) for name, value in saved.parameters.items()})
        model.n_features_in_ = len(saved.inputs)
        if saved.inputs_named:
            model.feature_names_in_ = np.array(saved.inputs, dtype=object)
        model.formula_ = Formula(saved.equation)
        return model


def _as_events(y: Any, classes: tuple[Any, ...]) -> pd.Series:
    """Labels as their places among `classes`, with blanks kept."""
    labels = pd.Series(np.asarray(y, object).ravel())
    if strange := labels[labels.notna() & ~labels.isin(classes)].tolist():
        raise unknown("class", strange[0], map(str, classes), "the model")
    return labels.map({label: place for place, label in enumerate(classes)}).astype(float)


def _plain(value: Any, inputs: list[str]) -> Any:
    """A parameter as JSON data. What has no such form, like a random generator, becomes None."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value)):
        return value
    if isinstance(value, Mapping):
        # JSON's keys are text, so a column that is given by its position gets its name.
        names = dict(enumerate(inputs))
        return {str(names.get(key, key)): _plain(item, inputs) for key, item in value.items()}
    return [_plain(item, inputs) for item in value] if isinstance(value, Iterable) else None


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(value) if isinstance(value, list) else value
