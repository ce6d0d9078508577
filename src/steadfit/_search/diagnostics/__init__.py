"""Notes: what a table's owner should know. A new kind is a function, listed here."""

from steadfit._search.diagnostics.collinearity import collinearity_notes
from steadfit._search.diagnostics.findings import source_notes
from steadfit._search.diagnostics.outliers import outlier_notes
from steadfit._search.diagnostics.repeated_subjects import repeated_subject_notes
from steadfit._search.diagnostics.row_count import row_count_notes

# Each takes the `Findings`, and says nothing where it does not apply.
TABLE_NOTES = (outlier_notes, source_notes, row_count_notes, repeated_subject_notes)
# Each takes the `Findings` and one formula of the ladder.
FORMULA_NOTES = (collinearity_notes,)
