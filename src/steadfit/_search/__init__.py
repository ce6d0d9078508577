"""The default method: candidates compete on one set of splits. Start at `search.py`."""
