"""The compiled kernels: trees, evaluation, variation, ridge and selection."""
