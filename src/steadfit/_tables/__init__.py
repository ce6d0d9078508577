"""A file to a DataFrame, and what was done to it."""
