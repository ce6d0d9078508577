"""The default method: candidates compete on one set of folds. `search` is the way in."""
