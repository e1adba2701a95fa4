"""A trained linear classifier: a decision for each pair of classes, and a vote."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.machines import NEAR


def by_pairs(by_class: Floats) -> Floats:
    """From a row for each class, a row for each pair: the second class's less the first's."""
    return np.array([second - first for first, second in combinations(by_class, 2)])


def votes(decisions: Floats) -> Ints:
    """From a row for each pair of classes, a row for each class."""
    classes = math.isqrt(2 * len(decisions)) + 1
    won = np.zeros((classes, *decisions.shape[1:]), np.int64)
    for (first, second), wins in zip(
        combinations(range(classes), 2), decisions > NEAR, strict=True
    ):
        won[first] += ~wins
        won[second] += wins
    return won


def winners(decisions: Floats) -> Ints:
    """The class with the most votes; the first, if they tie."""
    if len(decisions) == 1:
        return (decisions[0, ...] > NEAR).astype(np.int64)
    classes: Ints = votes(decisions).argmax(axis=0)
    return classes


class LinearRule(NamedTuple):
    weights: Floats  # pairs × genes, in the order (0, 1), (0, 2) … (1, 2) …
    intercepts: Floats

    def decisions(self, scaled: Floats) -> Floats:
        """Pairs × samples, from genes × samples. Positive favours the pair's second class."""
        return self.weights @ scaled + self.intercepts[:, None]

    def predict(self, scaled: Floats) -> Ints:
        return winners(self.decisions(scaled))


def settled(rule: object, decisions: Floats) -> Floats:
    """Decisions fit to be ranked: samples on the margin tie, and rounding must not order them.

    A plug-in's scores may be on any scale, and stay as they are.
    """
    return decisions.round(11) if isinstance(rule, LinearRule) else decisions


def largest_class(y: Ints) -> LinearRule:
    """The rule for no genes: of each pair of classes, the larger wins."""
    intercepts = by_pairs(np.bincount(y) / len(y))
    return LinearRule(np.empty((len(intercepts), 0)), intercepts)
