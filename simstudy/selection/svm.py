"""The engine's SVM on scaled data: as a classifier, and to rank genes by their weights."""

import math
import warnings
from functools import lru_cache

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine import elimination
from simstudy.selection.ladder import ladder
from simstudy.selection.linear import LinearRule
from simstudy.selection.scaled import Scaled
from simstudy.selection.training import Answer, Training
from simstudy.selection.weighing import Cost

# libsvm's default. On scaled genes the engine is a million times tighter.
_LOOSEST_TOLERANCE = 1e-3


def by_elimination(training: Training, sizes: Ints) -> Answer:
    order, predictions, _ = eliminate(training.data, sizes, training.cost)
    return Answer(order, svm_curve=predictions)


def by_weight(training: Training, sizes: Ints) -> Answer:
    genes = len(training.data.genes)  # genes that leave together keep their order
    return Answer(eliminate(training.data, ladder(genes, -genes), training.cost)[0])


def eliminate(
    data: Scaled, sizes: Ints, cost: Cost, keep: int = 0
) -> tuple[Ints, Ints, LinearRule]:
    """SVM-RFE down the ladder: the rows, best first; a `curve`; the rule on the first `keep`."""
    rows = np.arange(len(data.genes))
    predictions, rule = _visit(data, rows, False, sizes, _one(cost.C), cost, keep)
    return rows[::-1].copy(), predictions, rule


def curve(data: Scaled, order: Ints, sizes: Ints, cost: Cost) -> Ints:
    """Predictions (sizes, descending × held-out samples) from the top rows of an order."""
    return _visit(data, order[::-1].copy(), True, sizes[::-1].copy(), _one(cost.C), cost)[0][::-1]


def train(data: Scaled, cost: Cost) -> LinearRule:
    genes = len(data.genes)
    rows = np.arange(genes - 1, -1, -1)
    return _visit(data, rows, True, _repeated(genes, 1), _one(cost.C), cost, genes)[1]


def try_costs(data: Scaled, ascending: Floats, cost: Cost) -> Ints:
    """Predictions, costs × held-out samples, with each in place of the cost's C."""
    genes = len(data.genes)
    return _visit(data, np.arange(genes), True, _repeated(genes, len(ascending)), ascending, cost)[
        0
    ]


@lru_cache(maxsize=64)
def _one(cost: float) -> Floats:
    return np.array([float(cost)])


_repeated = lru_cache(maxsize=256)(np.repeat)


def _visit(
    data: Scaled, rows: Ints, ordered: bool, sizes: Ints, costs: Floats, cost: Cost, keep: int = 0
) -> tuple[Ints, LinearRule]:
    """See `elimination.eliminate`, which leaves the rows worst first."""
    class_weights = cost.class_weights(data.y)
    pairs = math.comb(len(class_weights), 2)
    predictions = np.empty((len(sizes), data.held_out), np.int64)
    rule = LinearRule(np.empty((pairs, keep)), np.empty(pairs))
    problem = data.matrix, data.lengths, data.y, class_weights, sizes, costs, ordered
    if elimination.eliminate(*problem, rows, predictions, *rule) > _LOOSEST_TOLERANCE:
        warnings.warn(
            "C times the square of the values is so large that rounding keeps the SVM from "
            "converging fully. Scale the genes, or lower C.",
            RuntimeWarning,
            stacklevel=3,
        )
    return predictions, rule
