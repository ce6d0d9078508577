"""What marks out the rows of a source that do not follow the user's."""

from dataclasses import replace

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from steadfit._arrays import Flags, Floats
from steadfit._columns.columns import NumericColumn
from steadfit._export.text import printable, term_names
from steadfit._expression.digits import round_within
from steadfit._expression.tree import Numeric
from steadfit._model.equation import Term
from steadfit._model.rows import Rows
from steadfit._transfer.given import SourceTable

# A condition marks the rows out if it explains this share of the variance in which they are.
_LEAST_EXPLAINED = 0.3


def rows_sentence(table: SourceTable, chances: Floats) -> str:
    """How many rows count for under a half, and the condition that best tells them. Empty if none
    do. It follows the words "In the source,". `chances` are NaN for the rows that were unusable."""
    rows = table.rows.take(~np.isnan(chances[table.rows.positions]))
    others = {name: cells[rows.positions] for name, cells in table.other_cells.items()}
    rows, chances = replace(rows, cells={**rows.cells, **others}), chances[rows.positions]
    is_doubted = chances < 0.5
    if not is_doubted.any():
        return ""
    count = f"{is_doubted.sum():,} of {len(rows):,} rows seem to follow another relation"
    condition, meets = _best_condition(rows, is_doubted)
    if not (np.ptp(1 * meets) and np.ptp(1 * is_doubted)):
        return f"{count}."
    if np.corrcoef(meets, is_doubted)[0, 1] ** 2 < _LEAST_EXPLAINED:
        return f"{count}. No one column marks them out."
    inside, outside = is_doubted[meets].mean(), is_doubted[~meets].mean()
    return f"{count}: {inside:.0%} of those where {condition}, and {outside:.0%} of the rest."


def _best_condition(rows: Rows, is_doubted: Flags) -> tuple[str, Flags]:
    """The split of a one-step decision tree, in words, and the rows that meet it. The row's
    position competes with the columns."""
    sample = rows.encoded()
    features, columns = list(sample.values), [*sample.values.values(), rows.positions + 1.0]
    # The tree reads float32, which large numbers overflow and dates lose their days in.
    ranks = np.array([np.unique(each, return_inverse=True)[1] for each in columns])
    tree = DecisionTreeRegressor(max_depth=1, random_state=0).fit(ranks.T, is_doubted).tree_
    best = max(tree.feature[0], 0)
    values, meets = columns[best], ranks[best] > tree.threshold[0]
    if not np.ptp(1 * meets):
        return "", meets
    below, above = values[~meets].max(), values[meets].min()
    if best == len(features):
        return f"the row's number is above {below:,.0f}", meets
    column = sample.columns[features[best].column]
    if isinstance(features[best], Numeric) and isinstance(column, NumericColumn):
        edge = round_within((below + above) / 2, (above - below) / 2.01)
        return f"{printable(column.name)} is above {column.shown(edge)}", meets
    return term_names(sample.equation(0, [Term(1, features[best])]))[0].strip("[]()"), meets
