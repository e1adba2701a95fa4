"""The nearest-centroid rule along a ranking."""

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.compiling import (
    INTS,
    MATRIX,
    OUT_INT_MATRIX,
    entry_point,
    kernel,
)
from simstudy.engine.interrupts import worked
from simstudy.engine.machines import NEAR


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
