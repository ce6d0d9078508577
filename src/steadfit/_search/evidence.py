"""How much evidence the search asks for, wherever it makes a plain test."""

# In standard errors. The first is for one comparison, or the best of a few. The second is for the
# best of many, and for overruling the teachers.
SURE, BEYOND_DOUBT = 2.0, 3.0
# A note on a fit needs a p-value under this, since every fit gets several such tests.
UNLIKELY = 0.005
# Two columns that correlate this well are one quantity in two forms.
SAME_QUANTITY = 0.9995
# An error under this share of the target's spread comes from the arithmetic, and not from the fit.
NEGLIGIBLE = 1e-9
