authors:
  - The steadfit contributors
email: # of whoever submits the entry
name: steadfit
description: |
  One short formula for a small, noisy table. A sum of readable terms, taught by an ensemble of
  black boxes, competes on held-out rows with a straight line, standard curves and a search for a law.
url: # of the repository that SRBench should install from
