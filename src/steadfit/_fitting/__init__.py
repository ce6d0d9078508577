"""Fitting constants, and choosing regressors. Everything else calls these."""
