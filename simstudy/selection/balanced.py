"""Class means and spreads of scaled genes, with each class counting equally whatever its size."""

import numpy as np

from simstudy.arrays import Floats
from simstudy.selection.moments import Moments
from simstudy.selection.scaled import Scaled

# A gene that varies only between classes is the best there is, but needs a finite score.
_LEAST_VARIANCE = 1e-6


def sample_weights(data: Scaled) -> Floats:
    """Of the training samples. They add up to 1, and to the same in each class."""
    counts = np.bincount(data.y)
    weights: Floats = 1 / (len(counts) * counts[data.y])
    return weights


def spreads_of(moments: Moments) -> Floats:
    """For each gene, the root of the mean of its classes' variances."""
    variances = 1 / (len(moments.counts) * moments.counts) @ moments.squares
    spreads: Floats = np.sqrt(np.maximum(variances, _LEAST_VARIANCE))
    return spreads


def means_and_spreads(data: Scaled) -> tuple[Floats, Floats]:
    moments = data.moments()
    return moments.means, spreads_of(moments)
