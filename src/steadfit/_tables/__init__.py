"""A file to a DataFrame, and a DataFrame's columns to numbers."""
