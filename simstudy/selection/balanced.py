"""Class means and spreads of scaled genes, with each class counting equally whatever its size."""

import numpy as np

from simstudy.arrays import Floats
from simstudy.selection.scaled import Scaled

# A gene that varies only between classes is the best there is, but needs a finite score.
_LEAST_VARIANCE = 1e-6
_BLOCK = 2**15  # values squared at a time, which then stay in the processor's cache


def sample_weights(data: Scaled) -> Floats:
    """Of the training samples. They add up to 1, and to the same in each class."""
    counts = np.bincount(data.y)
    weights: Floats = 1 / (len(counts) * counts[data.y])
    return weights


def means_and_spreads(data: Scaled) -> tuple[Floats, Floats]:
    """Classes × genes; and for each gene, the root of the mean of its classes' variances."""
    values, weights, classes = data.training_values, sample_weights(data), data.y.max() + 1
    averaging = (data.y == np.arange(classes)[:, None]) * (classes * weights)
    means, squares = np.empty((classes, len(values))), np.empty(len(values))
    step = _BLOCK // len(weights) + 1
    for start in range(0, len(values), step):
        rows = slice(start, start + step)
        for label in range(classes):  # a product of matrices would first repack the block
            means[label, rows] = values[rows] @ averaging[label]
        squares[rows] = np.square(values[rows]) @ weights
    return means, np.sqrt(np.maximum(squares - np.square(means).mean(axis=0), _LEAST_VARIANCE))
