"""The classifiers. Each imports what it needs when it runs, so listing them is quick."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol

from simstudy.arrays import Floats, Ints

if TYPE_CHECKING:
    from simstudy.selection.scaled import Scaled


class Rule(Protocol):
    """A trained classifier."""

    def predict(self, scaled: Floats) -> Ints:
        """The class of each column of genes × samples."""

    def decisions(self, scaled: Floats) -> Floats:
        """Pairs of classes × samples. Positive favours the pair's second class."""


class Classifier(NamedTuple):
    meaning: str
    # (data, SVM cost) -> the rule on all of its genes
    train: Callable[[Scaled, float], Rule]
    # (data, rows best first, ladder, SVM cost) -> predictions, sizes × held-out samples
    curve: Callable[[Scaled, Ints, Ints, float], Ints]


def _train_svm(data: Scaled, cost: float) -> Rule:
    from simstudy.selection import svm

    return svm.train(data, cost)


def _svm_curve(data: Scaled, order: Ints, sizes: Ints, cost: float) -> Ints:
    from simstudy.selection import svm

    return svm.eliminate(data, sizes, cost, order).predictions


def _train_centroids(data: Scaled, cost: float) -> Rule:
    from simstudy.selection import discriminants

    return discriminants.train_centroids(data)


def _centroids_curve(data: Scaled, order: Ints, sizes: Ints, cost: float) -> Ints:
    from simstudy.selection import discriminants

    return discriminants.centroids_curve(data, order, sizes)


def _train_fisher(data: Scaled, cost: float) -> Rule:
    from simstudy.selection import discriminants

    return discriminants.train_fisher(data)


def _fisher_curve(data: Scaled, order: Ints, sizes: Ints, cost: float) -> Ints:
    from simstudy.selection import discriminants

    return discriminants.fisher_curve(data, order, sizes)


CLASSIFIERS = {
    "svm": Classifier("a linear soft-margin SVM", _train_svm, _svm_curve),
    "nearest-centroid": Classifier(
        "the nearest class mean, with genes scaled by their pooled within-class SD",
        _train_centroids,
        _centroids_curve,
    ),
    "lda": Classifier(
        "Fisher's linear rule, with equal priors and a pseudo-inverse of the pooled covariance",
        _train_fisher,
        _fisher_curve,
    ),
}
