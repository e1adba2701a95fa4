"""Class means, and the nearest-centroid rule along a ranking."""

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.algebra import dot
from simstudy.engine.compiling import INTS, MATRIX, entry_point, inlined, kernel
from simstudy.engine.lanes import LANES, load, multiply_add, splat, store, total
from simstudy.engine.machines import NEAR

# A scaled gene's variance is below this only through rounding.
_ROUNDING = 1e-26


@inlined
def centre_within(
    row: Floats, members: Floats, means: Floats, gene: int, residuals: Floats
) -> float:
    """Write each training value less its class's mean. Gives their sum of squares.

    `members` has a padded row for each class, 1 at its samples, and then their sum.
    """
    zeros = sums = splat(0.0)
    for at in range(0, members.shape[1], LANES):
        lanes = multiply_add(load(row, at), load(members, (len(means), at)), zeros)
        for label in range(len(means)):
            lanes = multiply_add(splat(-means[label, gene]), load(members, (label, at)), lanes)
        store(residuals, at, lanes)
        sums = multiply_add(lanes, lanes, sums)
    square: float = total(sums)
    return square


@kernel
def _fill_moments(
    matrix: Floats, members: Floats, means: Floats, within: Floats, residuals: Floats
) -> None:
    width = members.shape[1]
    for label in range(len(means)):
        share = 1 / dot(members[label], members[label], width)
        for gene in range(len(matrix)):
            means[label, gene] = dot(matrix[gene], members[label], width) * share
    for gene in range(len(matrix)):
        square = centre_within(matrix[gene], members, means, gene, residuals)
        within[gene] = square if square > _ROUNDING * width else 0.0


@entry_point(MATRIX, MATRIX)
def class_moments(matrix: Floats, members: Floats) -> tuple[Floats, Floats]:
    """The class means (classes × genes), and each gene's sum of squares within classes."""
    means, within = np.zeros((len(members) - 1, len(matrix))), np.zeros(len(matrix))
    _fill_moments(matrix, members, means, within, np.zeros(members.shape[1]))
    return means, within


@kernel
def predict_best(scores: Floats, offsets: Floats, predictions: Ints) -> None:
    """For each sample (column), the class of highest score + offset. The first wins a tie."""
    for sample in range(len(predictions)):
        winner, best = 0, scores[0, sample] + offsets[0]
        for label in range(1, len(scores)):
            score = scores[label, sample] + offsets[label]
            winner, best = (label, score) if score - best > NEAR else (winner, best)
        predictions[sample] = winner


@entry_point(MATRIX, MATRIX, MATRIX, INTS, INTS, INTS)
def running_predictions(
    matrix: Floats, weights: Floats, offsets: Floats, columns: Ints, order: Ints, sizes: Ints
) -> Ints:
    """Predictions (sizes × `columns`) of a rule whose scores are sums over the top genes.

    A gene adds weight · value + offset to each class's score; both are classes × genes.
    """
    scores, sums = np.zeros((len(weights), len(columns))), np.zeros(len(weights))
    predictions = np.zeros((len(sizes), len(columns)), np.int64)
    rung = len(sizes) - 1
    for position in range(sizes[0]):
        gene = order[position]
        for label in range(len(weights)):
            weight = weights[label, gene]
            sums[label] += offsets[label, gene]
            for sample in range(len(columns)):
                scores[label, sample] += weight * matrix[gene, columns[sample]]
        if position + 1 == sizes[rung]:
            predict_best(scores, sums, predictions[rung])
            rung -= 1
    return predictions
