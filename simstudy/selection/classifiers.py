"""The classifiers. A new one is two functions, `train` and `curve`, and a line in the table."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol

from simstudy.arrays import Floats, Ints
from simstudy.selection.lazy import lazy
from simstudy.selection.weighing import Cost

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
    train: Callable[[Scaled, Cost], Rule]
    # (data, rows best first, ladder, SVM cost) -> predictions, sizes × held-out samples
    curve: Callable[[Scaled, Ints, Ints, Cost], Ints]


CLASSIFIERS = {
    "svm": Classifier("a linear soft-margin SVM", lazy("svm:train"), lazy("svm:curve")),
    "nearest-centroid": Classifier(
        "the nearest class mean, with genes scaled by their pooled within-class SD",
        lazy("discriminants:train_centroids"),
        lazy("discriminants:centroids_curve"),
    ),
    "lda": Classifier(
        "Fisher's linear rule, with equal priors and a pseudo-inverse of the pooled covariance",
        lazy("discriminants:train_fisher"),
        lazy("discriminants:fisher_curve"),
    ),
    "shrinkage-lda": Classifier(
        "Fisher's linear rule, with equal priors and the genes' correlations shrunk towards 0",
        lazy("shrinkage_lda:train"),
        lazy("shrinkage_lda:curve"),
    ),
}
