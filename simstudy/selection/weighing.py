"""What a mistake costs: in an SVM's objective, and in the inner error."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints

_FINEST = 2**40  # beyond this, weights are rounded, so that their sums fit in 64 bits
_ones = cache(np.ones)


def equal(y: Ints) -> Floats:
    return _ones(len(np.bincount(y)))


def balancing(y: Ints) -> Floats:
    """Over these samples their mean is 1, as in scikit-learn."""
    counts = np.bincount(y)
    weights: Floats = len(y) / (len(counts) * counts)
    return weights


class Cost(NamedTuple):
    C: float
    # The training labels -> each class's factor of C, as `class_weight` is in libsvm.
    class_weights: Callable[[Ints], Floats] = equal


def mistake_weights(y: Ints, balanced: bool) -> Ints:
    """For each sample. They are whole numbers, so that rounding cannot part equal errors."""
    if not balanced:
        return np.ones(len(y), np.int64)
    counts = np.bincount(y)[y]
    weights: Ints = min(math.lcm(*set(counts.tolist())), _FINEST) // counts
    return weights


def effective_samples(weights: Ints) -> float:
    """So many samples of equal weight would give an error of the same variance (Kish)."""
    shares = weights.astype(float)
    return float(shares.sum() ** 2 / shares.dot(shares))
