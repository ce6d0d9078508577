"""Carrying a fit to other rows: comparing it with a source, borrowing from it, and checking it."""
