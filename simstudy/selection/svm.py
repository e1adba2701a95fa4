"""The engine's SVM on scaled data: as a classifier, and to rank genes by their weights."""

import math
import warnings
from functools import lru_cache
from typing import NamedTuple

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


_repeated = lru_cache(maxsize=256, typed=True)(np.repeat)


class Descent(NamedTuple):
    order: Ints  # rows, best first
    predictions: Ints  # rungs × held-out samples
    rule: LinearRule  # on the first `keep` rows of the order


def by_elimination(training: Training, sizes: Ints) -> Answer:
    order, predictions, _ = eliminate(training.data, sizes, training.cost)
    return Answer(order, svm_curve=predictions)


def by_weight(training: Training, sizes: Ints) -> Answer:
    genes = len(training.data.genes)  # genes that leave together keep their order
    return Answer(eliminate(training.data, ladder(genes, -genes), training.cost).order)


def eliminate(data: Scaled, sizes: Ints, cost: Cost, keep: int = 0) -> Descent:
    """SVM-RFE down the ladder `sizes`."""
    return _visit(data, None, sizes, cost, keep)


def curve(data: Scaled, order: Ints, sizes: Ints, cost: Cost) -> Ints:
    """Predictions (sizes, descending × held-out samples) from the top rows of an order."""
    return _visit(data, order[::-1].copy(), sizes[::-1].copy(), cost).predictions[::-1]


def train(data: Scaled, cost: Cost) -> LinearRule:
    genes = len(data.genes)
    return _visit(data, np.arange(genes - 1, -1, -1), _repeated(genes, 1), cost, genes).rule


def try_costs(data: Scaled, ascending: Floats, cost: Cost) -> Ints:
    """Predictions, costs × held-out samples, with each in place of the cost's C."""
    rows, sizes = np.arange(len(data.genes)), _repeated(len(data.genes), len(ascending))
    return _visit(data, rows, sizes, cost, in_place_of_c=ascending).predictions


def _visit(
    data: Scaled,
    worst_first: Ints | None,
    sizes: Ints,
    cost: Cost,
    keep: int = 0,
    in_place_of_c: Floats | None = None,
) -> Descent:
    """See `elimination.eliminate`. With no order given, the genes leave by weight."""
    rows = np.arange(len(data.genes)) if worst_first is None else worst_first
    costs = _repeated(float(cost.C), 1) if in_place_of_c is None else in_place_of_c
    class_weights = cost.class_weights(data.y)
    pairs = math.comb(len(class_weights), 2)
    predictions = np.empty((len(sizes), data.held_out), np.int64)
    rule = LinearRule(np.empty((pairs, keep)), np.empty(pairs))
    problem = (
        data.matrix,
        data.lengths,
        data.y,
        class_weights,
        sizes,
        costs,
        worst_first is not None,
    )
    if elimination.eliminate(*problem, rows, predictions, *rule) > _LOOSEST_TOLERANCE:
        warnings.warn(
            "C times the square of the values is so large that rounding keeps the SVM from "
            "converging fully. Scale the genes, or lower C.",
            RuntimeWarning,
            stacklevel=3,
        )
    return Descent(rows[::-1].copy(), predictions, rule)
