"""A file, as people save it, to a DataFrame."""
