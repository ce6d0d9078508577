"""Notes: what a table's owner should know. A new kind is a function, listed here."""

from steadfit._search.diagnostics.better_baseline import better_baseline_notes
from steadfit._search.diagnostics.collinearity import collinearity_notes
from steadfit._search.diagnostics.constants import constant_notes
from steadfit._search.diagnostics.events import censoring_notes, event_notes
from steadfit._search.diagnostics.findings import source_notes
from steadfit._search.diagnostics.forecasts import horizon_notes, recency_notes
from steadfit._search.diagnostics.form_misfit import form_notes
from steadfit._search.diagnostics.leaks import leak_notes
from steadfit._search.diagnostics.near_copies import near_copy_notes
from steadfit._search.diagnostics.row_count import few_rows_notes, sampling_notes
from steadfit._search.diagnostics.row_order import row_order_notes
from steadfit._search.diagnostics.stability import stability_notes

# Each takes the `Findings`, and says nothing where it does not apply.
TABLE_NOTES = (
    leak_notes,
    source_notes,
    few_rows_notes,
    horizon_notes,
    censoring_notes,
    near_copy_notes,
    row_order_notes,
    better_baseline_notes,
)
# Each takes the `Findings` and one formula of the ladder.
FORMULA_NOTES = (
    sampling_notes,
    recency_notes,
    event_notes,
    constant_notes,
    form_notes,
    stability_notes,
    collinearity_notes,
)
