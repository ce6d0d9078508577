"""Opening a saved model."""

from typing import Any

from steadfit._estimators.base import FormulaEstimator
from steadfit._estimators.classifier import FormulaClassifier
from steadfit._estimators.default import FormulaRegressor
from steadfit._estimators.tlgp import TLGPRegressor
from steadfit._estimators.vrgp import VRGPRegressor
from steadfit._files import PathLike
from steadfit._model.model_file import damaged, read_model

ESTIMATORS: dict[str, type[FormulaEstimator]] = {
    kind._method: kind for kind in (FormulaRegressor, VRGPRegressor, TLGPRegressor)
}


def load(path: PathLike) -> Any:
    """The fitted estimator that `save` wrote to `path`. Nothing in the file is run as code."""
    saved = read_model(path)
    if saved.method not in ESTIMATORS:
        raise damaged(path, f"there is no method {saved.method!r}")
    kind = FormulaClassifier if saved.classes and saved.ladder else ESTIMATORS[saved.method]
    if strange := set(saved.parameters) - set(kind().get_params()):
        raise damaged(path, f"{kind.__name__} has no parameter {min(strange)!r}")
    return kind._restored(saved)
