"""The default method for a target of classes."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from steadfit._arrays import Floats
from steadfit._columns.cells import unmasked
from steadfit._columns.numerals import text_of
from steadfit._columns.spelling import spelling_key
from steadfit._errors import SteadfitError, listed, unknown
from steadfit._estimators.refusals import refusing
from steadfit._estimators.searching import SearchingEstimator
from steadfit._estimators.several_classes import require_suited, with_classes
from steadfit._estimators.sources import Pair, as_sources
from steadfit._estimators.training import as_weights, target_name
from steadfit._model.class_equation import MOST_CLASSES
from steadfit._model.family import Multinomial
from steadfit._model.model_file import SavedModel
from steadfit._options.table import Options
from steadfit._options.values import check_choice


@dataclass(kw_only=True, repr=False, eq=False)
class FormulaClassifier(ClassifierMixin, SearchingEstimator):
    """Finds one short formula for the log odds of one class, and says how far to trust it.

    Of two classes, that is `pos_label`, or else the later, whatever their letter case. Of three to
    twelve, each gets its log odds against the commonest, in terms that all share.
    docs/reference.md describes every parameter.
    """

    pos_label: Any = None

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, source: Any = None, groups: Any = None
    ) -> Self:
        """Search for a formula, as `FormulaRegressor.fit` does. A source has the same labels."""
        labels = _as_labels(y)
        classes = _classes(labels)
        if len(classes) > 2:
            given = {"sample_weight": sample_weight, "source": source, "groups": groups}
            return self._fit_several(X, labels, classes, self._options(family="binomial", **given))
        classes = self._with_event_last(classes, str(labels.name))
        sources = [_with_events(each, classes) for each in as_sources(source)]
        options = self._options(
            family="binomial", sample_weight=sample_weight, source=sources or None, groups=groups
        )
        self._fit(X, _events(labels, classes), options)
        self.classes_, self._event = np.sort(classes), classes.tolist()[1]
        return self

    def _fit_several(
        self, X: Any, labels: pd.Series, classes: np.ndarray, options: Options
    ) -> Self:
        require_suited(options)
        places = pd.Index(classes).get_indexer(pd.Index(labels.infer_objects()))
        weights = as_weights(options.sample_weight, len(labels))
        commonest = int(np.bincount(places[places >= 0], weights[places >= 0]).argmax())
        family = Multinomial(tuple(classes.tolist()), commonest)
        is_commonest = pd.Series(
            np.where(places < 0, np.nan, places == commonest), name=labels.name
        )
        self._fit(X, is_commonest, options, partial(with_classes, family=family, places=places))
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The chance of each of `classes_` for each row."""
        cells, count = self._read(X)
        chances = self._equation.predict(cells, count)
        if len(self.classes_) > 2:
            return chances
        return np.where(self.classes_ == self._event, chances[:, None], 1 - chances[:, None])

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row."""
        cells, count = self._read(X)
        chances = self._equation.predict(cells, count)
        if len(self.classes_) > 2:
            return self.classes_[chances.argmax(axis=1)]
        return self._event_last()[(chances > 0.5).astype(int)]

    def predict_interval(
        self, X: Any, level: float = 0.9, of: str = "curve"
    ) -> tuple[Floats, Floats]:
        """The confidence band for the formula's own chance, which is that of `pos_label`."""
        check_choice("of", of, ("curve",))
        return self._band(X, level)

    def _event_last(self) -> np.ndarray:
        return self.classes_[np.argsort(self.classes_ == self._event)]

    def _with_event_last(self, classes: np.ndarray, target: str) -> np.ndarray:
        """Two classes, with the one that the formula is to model last."""
        event = self.pos_label
        if event is None:
            event = max(classes[::-1], key=lambda x: spelling_key(x) if isinstance(x, str) else x)
        elif event not in classes.tolist():
            raise unknown("class", event, map(str, classes), target)
        return classes[::-1] if event == classes[0] else classes

    def _saved(self) -> SavedModel:
        if len(self.classes_) > 2:
            classes = tuple(self.classes_.tolist())
            return replace(super()._saved(), classes=classes, classes_sorted=True)
        classes, is_sorted = tuple(self._event_last().tolist()), self.classes_[0] < self.classes_[1]
        return replace(super()._saved(), classes=classes, classes_sorted=bool(is_sorted))

    @classmethod
    def _restored(cls, saved: SavedModel) -> Self:
        model = super()._restored(saved)
        classes = sorted(saved.classes) if saved.classes_sorted else saved.classes
        model.classes_, model._event = pd.Series(classes).to_numpy(), saved.classes[1]
        return model


@refusing()
def _as_labels(y: Any) -> pd.Series:
    name = target_name(y)
    if isinstance(y, pd.Series):
        return y.astype(object).rename(name)
    return pd.Series(column_or_1d(unmasked(y), warn=not hasattr(y, "columns")), name=name)


def _with_events(source: Pair | SavedModel, classes: np.ndarray) -> Pair | SavedModel:
    """A source whose target is 1 for the second of `classes`, as a model's must already be."""
    if not isinstance(source, SavedModel):
        return source[0], _events(_as_labels(source[1]), classes)
    if source.classes and list(source.classes) != classes.tolist():
        theirs, own = (f"{x[-1]!r} against {x[0]!r}" for x in (source.classes, classes.tolist()))
        raise SteadfitError(f"The source models {theirs}, and this fit models {own}.")
    return source


def _classes(labels: pd.Series) -> np.ndarray:
    """The distinct labels in sorted order. Too few or too many are refused."""
    known = labels.dropna().infer_objects().to_numpy()
    with refusing(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # we say so ourselves
        check_classification_targets(known)
        classes = np.unique(known)
    require_class_count(str(labels.name), classes.tolist())
    return classes


def require_class_count(target: str, classes: list[Any]) -> None:
    names = listed(map(repr, classes))
    if len(classes) < 2:
        raise SteadfitError(f"{target} has only one class ({names}), and it takes two.")
    if len(classes) > MOST_CLASSES:
        raise SteadfitError(
            f"{target} has {len(classes):,} different labels ({names}), and a formula can tell at "
            f"most {MOST_CLASSES} classes apart. Is it an identifier, or a measurement? If these "
            "are classes, merge the rare ones."
        )


def _events(labels: pd.Series, classes: np.ndarray) -> pd.Series:
    """The labels as 1 for the second of `classes` and 0 for the first."""
    if strange := labels[labels.notna() & ~labels.isin(classes)].tolist():
        raise SteadfitError(f"The source has the class {strange[0]!r}, which the table has not.")
    event = classes.tolist()[1]
    is_event = (labels == event).astype(float).where(labels.notna())
    return is_event.rename(event_name(labels.name, event))


def event_name(column: str, event: Any) -> str:
    """What the formula calls a target of yes or no, such as `fate is "dead"`."""
    state = f'"{event}"' if isinstance(event, str) else text_of(event).lower()
    return f"{column} is {state}"
