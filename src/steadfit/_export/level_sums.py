"""Constants that differ by level, for the exports that have no way to look them up."""

from steadfit._errors import SteadfitError
from steadfit._expression.tree import Expression, Symbol, balanced_sum, call, rewrite
from steadfit._model.estimates import MOST_JOINT_LEVELS


def with_level_sums(expression: Expression, export: str) -> Expression:
    """Each such constant as a sum over its levels. A row must then be tested against every level,
    so a whole plate is refused."""

    def spelled_out(node: Expression) -> Expression:
        if not (isinstance(node, Symbol) and node.by_level):
            return node
        if len(node.by_level) > MOST_JOINT_LEVELS:
            raise SteadfitError(
                f"The {export} export takes at most {MOST_JOINT_LEVELS} levels, and "
                f"{node.labels.column!r} has {len(node.by_level):,}. Export to Python or to a "
                "workbook, or join the table of levels to your rows."
            )
        unseen = call("sub", 1, balanced_sum([level for level, _ in node.by_level]))
        pairs: list[tuple[Expression, float]] = [*node.by_level, (unseen, node.values[0])]
        return balanced_sum([call("mul", value, where) for where, value in pairs])

    return rewrite(expression, spelled_out)
