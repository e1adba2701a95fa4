"""The engine's SVM, on scaled data.

`class_weights` multiplies the cost of each class's samples, as `class_weight` does in libsvm.
"""

import math
import warnings
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine import elimination
from simstudy.selection.linear import LinearRule
from simstudy.selection.scaled import Scaled

# libsvm's default. On scaled genes the engine is a million times tighter.
_LOOSEST_TOLERANCE = 1e-3

_equal_weights = cache(np.ones)


class Descent(NamedTuple):
    order: Ints  # rows, best first
    predictions: Ints  # sizes × held-out samples
    rule: LinearRule  # on the first `keep` rows of the order


def eliminate(
    data: Scaled, sizes: Ints, cost: float, keep: int = 0, class_weights: Floats | None = None
) -> Descent:
    """SVM-RFE down the ladder `sizes`."""
    rows, predictions, weights, offsets = _visit(data, None, sizes, _one(cost), keep, class_weights)
    return Descent(rows[::-1].copy(), predictions, LinearRule(weights, offsets))


def curve(
    data: Scaled, order: Ints, sizes: Ints, cost: float, class_weights: Floats | None = None
) -> Ints:
    """Predictions (sizes, descending × held-out samples) from the top rows of an order."""
    rows, rising = order[::-1].copy(), sizes[::-1].copy()
    return _visit(data, rows, rising, _one(cost), 0, class_weights)[1][::-1]


def train(data: Scaled, cost: float, class_weights: Floats | None = None) -> LinearRule:
    genes = len(data.genes)
    rows, sizes = np.arange(genes - 1, -1, -1), np.array([genes])
    return LinearRule(*_visit(data, rows, sizes, _one(cost), genes, class_weights)[2:])


def try_costs(data: Scaled, ascending: Floats, class_weights: Floats | None = None) -> Ints:
    """Predictions, costs × held-out samples."""
    sizes = np.empty(len(ascending), np.int64)
    sizes.fill(len(data.genes))
    return _visit(data, np.arange(len(data.genes)), sizes, ascending, 0, class_weights)[1]


@lru_cache(maxsize=64)
def _one(cost: float) -> Floats:
    return np.array([float(cost)])


def _visit(
    data: Scaled,
    worst_first: Ints | None,
    sizes: Ints,
    costs: Floats,
    keep: int,
    class_weights: Floats | None,
) -> tuple[Ints, Ints, Floats, Floats]:
    """The rows, worst first; the predictions; the weights and intercepts at `keep` rows."""
    if class_weights is None:
        class_weights = _equal_weights(len(np.bincount(data.y)))
    pairs, ordered = math.comb(len(class_weights), 2), worst_first is not None
    rows = np.arange(len(data.genes)) if worst_first is None else worst_first
    predictions = np.empty((len(sizes), data.held_out), np.int64)
    found = rows, predictions, np.empty((pairs, keep)), np.empty(pairs)
    problem = data.matrix, data.lengths, data.y, class_weights, sizes, costs, ordered
    if elimination.eliminate(*problem, *found) > _LOOSEST_TOLERANCE:
        warnings.warn(
            "C times the square of the values is so large that rounding keeps the SVM from "
            "converging fully. Scale the genes, or lower C.",
            RuntimeWarning,
            stacklevel=3,
        )
    return found
