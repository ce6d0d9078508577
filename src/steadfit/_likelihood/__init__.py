"""How the rows scatter about a curve. Fits, errors, intervals and tests all ask `Likelihood`."""
