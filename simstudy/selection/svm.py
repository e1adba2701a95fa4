"""The engine's SVM, on scaled data."""

import warnings
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine import costs, elimination
from simstudy.selection.linear import LinearRule
from simstudy.selection.scaled import Scaled

_BY_WEIGHT = np.empty(0, np.int64)

# libsvm's default. On scaled genes the engine is a million times tighter.
_LOOSEST_TOLERANCE = 1e-3


class Descent(NamedTuple):
    order: Ints  # rows, best first
    predictions: Ints  # sizes × held-out samples


def eliminate(data: Scaled, sizes: Ints, cost: float, order: Ints = _BY_WEIGHT) -> Descent:
    """SVM-RFE down the ladder `sizes`; or, given an order, the SVM on each number of top rows."""
    order, predictions, tolerance = elimination.eliminate(
        data.matrix, data.lengths, data.y, data.held_out, sizes, cost, np.ascontiguousarray(order)
    )
    _check(tolerance)
    return Descent(order, predictions)


def try_costs(data: Scaled, ascending: Floats) -> Ints:
    """Predictions, costs × held-out samples."""
    predictions, _, _, tolerance = costs.train(data.matrix, data.y, data.held_out, ascending)
    _check(tolerance)
    return predictions


def train(data: Scaled, cost: float) -> LinearRule:
    _, weights, intercepts, tolerance = costs.train(data.matrix, data.y, 0, np.array([cost], float))
    _check(tolerance)
    return LinearRule(weights, intercepts, int(data.y.max()) + 1)


def _check(tolerance: float) -> None:
    if tolerance > _LOOSEST_TOLERANCE:
        warnings.warn(
            "C times the square of the values is so large that rounding keeps the SVM from "
            "converging fully. Scale the genes, or lower C.",
            RuntimeWarning,
            stacklevel=3,
        )
