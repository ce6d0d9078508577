"""Accurate models that nobody has to read, whose predictions the student learns."""
