"""An entry for SRBench, which takes `regressor.py` and `metadata.yml` from a method's folder."""

from benchmarks.srbench.regressor import est, eval_kwargs, get_best_solution, get_population, model

__all__ = ["est", "eval_kwargs", "get_best_solution", "get_population", "model"]
