"""The search for a sum of readable terms that reproduces the teachers' predictions."""
