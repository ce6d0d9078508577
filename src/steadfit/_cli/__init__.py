"""The `steadfit` command."""
