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
    """A classifier's answers on samples that it was not trained on."""

    y: Ints
    predictions: Ints
    decisions: Floats  # pairs of classes × samples; positive for the pair's second


@dataclass(frozen=True)
class ScoredFit:
    """One training set's list."""

    ranking: Ints  # every gene, best first
    selected: Ints  # the first of those
    ordered: bool  # False if the selector gave a mask, so that `ranking` only starts with it
    cost: float | None  # None unless an SVM was trained
    f: Policy
    held_out: Scored  # of no samples in `holdout`
    fresh: Scored | None


@dataclass(frozen=True)
class Outcome:
    y: Ints  # of the whole study
    is_true: Bools  # empty for real data
    fits: Sequence[ScoredFit]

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
    def class_errors(self) -> Floats:
        """The share of each class that was missed when held out."""
        return (self.class_sizes - self.confusion.diagonal()) / self.class_sizes

    @cached_property
    def fresh(self) -> list[Scored]:
        return [fit.fresh for fit in self.fits if fit.fresh]

    @cached_property
    def fresh_missed(self) -> Bools:
        """Fits × fresh samples."""
        missed: Bools = np.array([scored.predictions for scored in self.fresh]) != self.fresh[0].y
        return missed

    @cached_property
    def sizes(self) -> Ints:
        return np.array([len(fit.selected) for fit in self.fits])

    @cached_property
    def hits(self) -> Ints:
        """The true genes in each list."""
        return np.array([np.count_nonzero(self.is_true[fit.selected]) for fit in self.fits])

    @cached_property
    def counts(self) -> Ints:
        """The lists that hold each gene."""
        selected = np.concatenate([fit.selected for fit in self.fits])
        return np.bincount(selected, minlength=len(self.fits[0].ranking))


def weighted_error(missed: Bools, y: Ints, class_sizes: Ints) -> Floats:
    """Each row's error on samples of classes `y`, as if the classes had these sizes."""
    weights = class_sizes * len(y) / (class_sizes.sum() * np.bincount(y))
    errors: Floats = missed @ weights[y] / len(y)
    return errors


def area_under_curve(parts: Sequence[Scored], classes: int) -> float:
    """The share of pairs of samples that are in the right order, averaged over pairs of classes.

    Only samples of one part are compared, because each classifier has a scale of its own.
    """
    areas = []
    for row, (first, second) in enumerate(combinations(range(classes), 2)):
        twice_right = pairs = 0
        for y, _, decisions in parts:
            low, high = np.sort(decisions[row, y == first]), np.sort(decisions[row, y == second])
            twice_right += int((low.searchsorted(high) + low.searchsorted(high, "right")).sum())
            pairs += len(low) * len(high)
        if pairs:
            areas.append(twice_right / (2 * pairs))
    return sum(areas) / len(areas) if areas else np.nan
