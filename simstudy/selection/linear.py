"""A trained linear classifier: a decision for each pair of classes, and a vote."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.machines import NEAR


def by_pairs(by_class: Floats) -> Floats:
    """From a row for each class, a row for each pair: the second class's less the first's."""
    first, second = np.array(list(combinations(range(len(by_class)), 2))).T
    differences: Floats = by_class[second] - by_class[first]
    return differences


class LinearRule(NamedTuple):
    weights: Floats  # pairs × genes, in the order (0, 1), (0, 2) … (1, 2) …
    intercepts: Floats

    @property
    def classes(self) -> int:
        return math.isqrt(2 * len(self.intercepts)) + 1

    def decisions(self, scaled: Floats) -> Floats:
        """Pairs × samples, from genes × samples. Positive favours the pair's second class."""
        return self.weights @ scaled + self.intercepts[:, None]

    def votes(self, scaled: Floats) -> Ints:
        """Classes × samples."""
        votes = np.zeros((self.classes, scaled.shape[1]), np.int64)
        pairs = combinations(range(self.classes), 2)
        for (first, second), wins in zip(pairs, self.decisions(scaled) > NEAR, strict=True):
            votes[first] += ~wins
            votes[second] += wins
        return votes

    def predict(self, scaled: Floats) -> Ints:
        if self.classes == 2:
            return (self.decisions(scaled)[0, :] > NEAR).astype(np.int64)
        winners: Ints = self.votes(scaled).argmax(axis=0)
        return winners


def largest_class(y: Ints) -> LinearRule:
    """The rule for no genes: of each pair of classes, the larger wins."""
    intercepts = by_pairs(np.bincount(y) / len(y))
    return LinearRule(np.empty((len(intercepts), 0)), intercepts)
