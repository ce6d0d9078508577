"""A DataFrame's columns as numbers and labels, and what a model remembers of them."""
