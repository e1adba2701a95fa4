"""Class means, and the nearest-centroid rule along a ranking."""

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.algebra import dot, padded
from simstudy.engine.compiling import (
    INTS,
    MATRIX,
    OUT_FLOATS,
    OUT_INT_MATRIX,
    OUT_MATRIX,
    entry_point,
    kernel,
)
from simstudy.engine.interrupts import worked
from simstudy.engine.lanes import LANES, load, multiply_add, splat, total
from simstudy.engine.machines import NEAR

# A scaled gene's variance is below this only through rounding.
_ROUNDING = 1e-26


@kernel
def _fill_moments(matrix: Floats, members: Floats, means: Floats, within: Floats) -> None:
    """`members` has a padded row for each class, 1 at its samples, and then their sum."""
    classes, width = len(means), members.shape[1]
    for label in range(classes):
        worked(2 * matrix.size)
        share = 1 / dot(members[label], members[label], width)
        for gene in range(len(matrix)):
            means[label, gene] = dot(matrix[gene], members[label], width) * share
    for gene in range(len(matrix)):
        sums = splat(0.0)
        for at in range(0, width, LANES):
            lanes = load(matrix, (gene, at)) * load(members, (classes, at))
            for label in range(classes):
                lanes = multiply_add(splat(-means[label, gene]), load(members, (label, at)), lanes)
            sums = multiply_add(lanes, lanes, sums)
        square = total(sums)
        within[gene] = square if square > _ROUNDING * width else 0.0


@entry_point(MATRIX, INTS, OUT_MATRIX, OUT_FLOATS)
def class_moments(matrix: Floats, y: Ints, means: Floats, within: Floats) -> None:
    """Fill the class means (classes × genes), and each gene's sum of squares within classes."""
    classes = len(means)
    members = np.zeros((classes + 1, padded(len(y))))
    for sample in range(len(y)):
        members[y[sample], sample] = members[classes, sample] = 1.0
    _fill_moments(matrix, members, means, within)


@kernel
def predict_best(scores: Floats, offsets: Floats, predictions: Ints) -> None:
    """For each sample (column), the class of highest score + offset. The first wins a tie."""
    for sample in range(len(predictions)):
        winner, best = 0, scores[0, sample] + offsets[0]
        for label in range(1, len(scores)):
            score = scores[label, sample] + offsets[label]
            winner, best = (label, score) if score - best > NEAR else (winner, best)
        predictions[sample] = winner


@entry_point(MATRIX, MATRIX, MATRIX, INTS, INTS, INTS, OUT_INT_MATRIX)
def running_predictions(
    matrix: Floats,
    weights: Floats,
    offsets: Floats,
    columns: Ints,
    order: Ints,
    sizes: Ints,
    predictions: Ints,
) -> None:
    """Fill the predictions (sizes × `columns`) of a rule whose scores are sums over the top genes.

    A gene adds weight · value + offset to each class's score; both are classes × genes.
    """
    scores, sums = np.zeros((len(weights), len(columns))), np.zeros(len(weights))
    rung = len(sizes) - 1
    for position in range(sizes[0]):
        gene = order[position]
        worked(4 * scores.size)
        for label in range(len(weights)):
            weight = weights[label, gene]
            sums[label] += offsets[label, gene]
            for sample in range(len(columns)):
                scores[label, sample] += weight * matrix[gene, columns[sample]]
        if position + 1 == sizes[rung]:
            predict_best(scores, sums, predictions[rung])
            rung -= 1
