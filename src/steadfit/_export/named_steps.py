"""The arithmetic of seasons, and the log odds of classes, as steps that an export does once."""

from collections import Counter

from steadfit._export.time_words import cycles_in
from steadfit._expression.seasons import part_of
from steadfit._expression.tree import Call, Constant, Expression, Numeric, rewrite, walk
from steadfit._model.equation import Equation


class NamedSteps:
    """The parts of an equation that an export computes once, under names that no column has."""

    def __init__(self, equation: Equation) -> None:
        parts = [part_of(*each) for each in cycles_in(equation)] + equation.shared_parts
        nodes = dict.fromkeys(node for part in parts for node in walk(part))
        uses = Counter(each for node in nodes if isinstance(node, Call) for each in node.arguments)
        prefix = "step"
        while any(column.name.lower().startswith(prefix) for column in equation.columns):
            prefix += "_"
        self.steps: dict[str, Expression] = {}
        self._stand_ins: dict[Expression, Expression] = {}
        for node in nodes:
            is_reused = node in parts or uses[node] > 1
            if isinstance(node, Numeric) or (is_reused and not isinstance(node, Constant)):
                name, step = f"{prefix}{len(self.steps) + 1}", self.shortened(node)
                self.steps[name], self._stand_ins[step] = step, Numeric(name)

    def shortened(self, expression: Expression) -> Expression:
        if not self.steps:
            return expression
        return rewrite(expression, lambda node: self._stand_ins.get(node, node))
