"""What a mistake costs: in an SVM's objective, and in the inner error."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints

_FINEST = 2**40  # beyond this, weights are rounded, so that their sums fit in 64 bits


class Cost(NamedTuple):
    C: float
    balanced: bool = False

    def class_weights(self, y: Ints) -> Floats | None:
        """The factors of C. Over these samples their mean is 1, as in scikit-learn."""
        if not self.balanced:
            return None
        counts = np.bincount(y)
        weights: Floats = len(y) / (len(counts) * counts)
        return weights


def mistake_weights(y: Ints, balanced: bool) -> Ints:
    """For each sample. They are whole numbers, so that rounding cannot part equal errors."""
    if not balanced:
        return np.ones(len(y), np.int64)
    counts = np.bincount(y)[y]
    weights: Ints = min(math.lcm(*set(counts.tolist())), _FINEST) // counts
    return weights


def effective_samples(weights: Ints) -> int:
    """So many samples of equal weight would give an error of the same variance (Kish)."""
    return round(1 / float(np.square(weights / weights.sum()).sum()))
