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
    rule: LinearRule  # on the first `keep` rows of the order


def eliminate(
    data: Scaled, sizes: Ints, cost: float, order: Ints = _BY_WEIGHT, keep: int = 0
) -> Descent:
    """SVM-RFE down the ladder `sizes`; or, given an order, the SVM on each number of top rows."""
    given = np.ascontiguousarray(order)
    order, predictions, weights, intercepts, tolerance = elimination.eliminate(
        data.matrix, data.lengths, data.y, data.held_out, sizes, cost, given, keep
    )
    _check(tolerance)
    return Descent(order, predictions, LinearRule(weights, intercepts))


def train(data: Scaled, cost: float) -> LinearRule:
    genes = len(data.genes)
    return eliminate(data, np.array([genes]), cost, np.arange(genes), keep=genes).rule


def try_costs(data: Scaled, ascending: Floats) -> Ints:
    """Predictions, costs × held-out samples."""
    predictions, tolerance = costs.try_costs(data.matrix, data.y, data.held_out, ascending)
    _check(tolerance)
    return predictions


def _check(tolerance: float) -> None:
    if tolerance > _LOOSEST_TOLERANCE:
        warnings.warn(
            "C times the square of the values is so large that rounding keeps the SVM from "
            "converging fully. Scale the genes, or lower C.",
            RuntimeWarning,
            stacklevel=3,
        )
