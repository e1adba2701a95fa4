"""The engine's SVM, on scaled data.

`class_weights` multiplies the cost of each class's samples, as `class_weight` does in libsvm.
"""

import warnings
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine import elimination
from simstudy.selection.linear import LinearRule
from simstudy.selection.scaled import Scaled

# libsvm's default. On scaled genes the engine is a million times tighter.
_LOOSEST_TOLERANCE = 1e-3


class Descent(NamedTuple):
    order: Ints  # rows, best first
    predictions: Ints  # sizes × held-out samples
    rule: LinearRule  # on the first `keep` rows of the order


def eliminate(
    data: Scaled, sizes: Ints, cost: float, keep: int = 0, class_weights: Floats | None = None
) -> Descent:
    """SVM-RFE down the ladder `sizes`."""
    return _visit(data, None, sizes, cost, keep, class_weights)


def curve(
    data: Scaled, order: Ints, sizes: Ints, cost: float, class_weights: Floats | None = None
) -> Ints:
    """Predictions (sizes, descending × held-out samples) from the top rows of an order."""
    return _visit(data, order, sizes[::-1].copy(), cost, 0, class_weights).predictions[::-1]


def train(data: Scaled, cost: float, class_weights: Floats | None = None) -> LinearRule:
    genes = len(data.genes)
    return _visit(data, np.arange(genes), np.array([genes]), cost, genes, class_weights).rule


def try_costs(data: Scaled, ascending: Floats, class_weights: Floats | None = None) -> Ints:
    """Predictions, costs × held-out samples."""
    rows = np.arange(len(data.genes))[::-1]
    sizes = np.array([len(rows)] * len(ascending))
    return _visit(data, rows, sizes, ascending, 0, class_weights).predictions


def _visit(
    data: Scaled,
    order: Ints | None,
    sizes: Ints,
    cost: float | Floats,
    keep: int,
    class_weights: Floats | None,
) -> Descent:
    if class_weights is None:
        class_weights = np.ones(len(np.bincount(data.y)))
    pairs = len(class_weights) * (len(class_weights) - 1) // 2
    genes = np.arange(len(data.genes)) if order is None else order[::-1].copy()
    costs, predictions = np.empty(len(sizes)), np.empty((len(sizes), data.held_out), np.int64)
    costs[:] = cost
    rule = LinearRule(np.empty((pairs, keep)), np.zeros(pairs))
    problem = data.matrix, data.lengths, data.y, class_weights, sizes, costs, order is not None
    _check(elimination.eliminate(*problem, genes, predictions, *rule))
    return Descent(genes[::-1].copy(), predictions, rule)


def _check(tolerance: float) -> None:
    if tolerance > _LOOSEST_TOLERANCE:
        warnings.warn(
            "C times the square of the values is so large that rounding keeps the SVM from "
            "converging fully. Scale the genes, or lower C.",
            RuntimeWarning,
            stacklevel=4,
        )
