"""How far each individual's predictions move when its inputs are perturbed."""

import numpy as np

from steadfit._arrays import Floats, Floats32, Integers
from steadfit._engine.compiling import kernel
from steadfit._engine.lanes import LANES, every, load, total
from steadfit._engine.ridge import Regression
from steadfit._engine.variation import tree_count


@kernel
def _sum_squared_moves(
    outputs: Floats32,
    members: Integers,
    coefficients: Floats32,
    target: Floats32,
    from_target: bool,
    sums: Floats,
) -> None:
    width = len(target)
    for individual in range(len(members)):
        count = tree_count(members, individual)
        squares = reference = every(0.0)
        for i in range(0, width, LANES):
            for start in range(0, outputs.shape[1], width):
                prediction = every(0.0)
                for a in range(count):
                    output = load(outputs, (members[individual, a], start + i))
                    prediction += coefficients[individual, a] * output
                if start == 0:
                    reference = load(target, i) if from_target else prediction
                else:
                    squares += (prediction - reference) * (prediction - reference)
        sums[individual] = total(squares)


def mean_squared_move(
    outputs: Floats32,
    members: Integers,
    coefficients: Floats32,
    task: Regression,
    *,
    from_target: bool = False,
) -> Floats:
    """From the clean predictions, or from the target, to the predictions on the noisy copies."""
    sums = np.empty(len(members))
    _sum_squared_moves(outputs, members, coefficients, task.target, from_target, sums)
    copies = outputs.shape[1] // len(task.target) - 1
    return sums / (task.rows * copies)
