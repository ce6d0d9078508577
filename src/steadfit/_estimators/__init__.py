"""scikit-learn estimators. They import a search only in `fit`, so predicting needs no Numba."""
