"""Forms in a search: those that the user typed, and the named curves."""
