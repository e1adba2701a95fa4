"""What the fits of one result came to. Every measure is computed from this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Bools, Floats, Ints
from simstudy.selection.ladder import Policy


class Scored(NamedTuple):
    """Classifiers' answers on samples that they were not trained on."""

    y: Ints
    predictions: Ints  # fits × samples; or one fit's samples
    decisions: Floats  # the same for each pair of classes; positive for the pair's second


class ScoredFit(NamedTuple):
    """One training set's list."""

    ranking: Ints  # every gene, best first
    selected: Ints  # the first of those
    ordered: bool  # False if the selector gave a mask, so that `ranking` only starts with it
    cost: float | None  # None unless an SVM was trained
    f: Policy
    held_out: Scored  # of no samples in `holdout`


@dataclass(frozen=True)
class Outcome:
    y: Ints  # of the whole study
    is_true: Bools  # empty for real data
    fits: Sequence[ScoredFit]
    fresh: Scored | None

    @cached_property
    def class_sizes(self) -> Ints:
        return np.bincount(self.y)

    @cached_property
    def confusion(self) -> Ints:
        """Held-out samples by class (rows) and by prediction."""
        classes = len(self.class_sizes)
        pairs = np.concatenate([f.held_out.y * classes + f.held_out.predictions for f in self.fits])
        return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)

    @cached_property
    def correct(self) -> int:
        return sum(self.confusion.diagonal().tolist())

    @cached_property
    def class_errors(self) -> Floats:
        """The share of each class that was missed when held out."""
        return (self.class_sizes - self.confusion.diagonal()) / self.class_sizes

    @cached_property
    def sizes(self) -> Ints:
        return np.array([len(fit.selected) for fit in self.fits])

    @cached_property
    def hits(self) -> Ints:
        """The true genes in each list."""
        return np.array([self.true_among(fit.selected) for fit in self.fits])

    @cached_property
    def counts(self) -> Ints:
        """The lists that hold each gene."""
        selected = np.concatenate([fit.selected for fit in self.fits])
        return np.bincount(selected, minlength=len(self.fits[0].ranking))

    @cached_property
    def ever(self) -> Ints:
        """The genes in any list."""
        return self.counts.nonzero()[0]

    @cached_property
    def mostly(self) -> Ints:
        """The genes in at least 90% of the lists."""
        return (self.counts >= 9 * len(self.fits) / 10).nonzero()[0]

    def true_among(self, genes: Ints) -> int:
        return int(np.count_nonzero(self.is_true.take(genes)))


def weighted_error(missed: Bools | Floats, y: Ints, class_sizes: Ints) -> Floats:
    """Each row's error on samples of classes `y`, as if the classes had these sizes."""
    weights = class_sizes * len(y) / (class_sizes.sum() * np.bincount(y))
    errors: Floats = missed.dot(weights.take(y)) / len(y)
    return errors


def area_under_curve(parts: Sequence[Scored], classes: int) -> float:
    """The share of pairs of samples that are in the right order, averaged over pairs of classes.

    Only one fit's decisions are compared, because each classifier has a scale of its own.
    """
    areas = []
    for row, (first, second) in enumerate(combinations(range(classes), 2)):
        below, pairs = [], 0
        for y, _, decisions in parts:
            by_fit = decisions[row].reshape(-1, len(y))
            lows, highs = by_fit.compress(y == first, axis=1), by_fit.compress(y == second, axis=1)
            lows.sort()
            highs.sort()
            for low, high in zip(lows, highs, strict=True):
                below += [low.searchsorted(high), low.searchsorted(high, "right")]
            pairs += lows.shape[1] * highs.size
        if pairs:
            areas.append(int(np.concatenate(below).sum()) / (2 * pairs))
    return sum(areas) / len(areas) if areas else np.nan
