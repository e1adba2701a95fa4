"""SVM-RFE, averaged over bootstrap samples."""

import numpy as np

from simstudy.arrays import Ints
from simstudy.selection import svm
from simstudy.selection.scaled import Scaled
from simstudy.selection.splits import Design, Split

BOOTSTRAPS = 20


def by_mean_rank(
    data: Scaled, groups: Ints | None, sizes: Ints, cost: float, rng: np.random.Generator
) -> Ints:
    ranks = np.arange(len(data.genes))
    totals = np.zeros_like(ranks)
    for drawn in Design(data.y, groups).bootstraps(np.arange(len(data.y)), BOOTSTRAPS, rng):
        sample = Scaled.of(data.matrix, data.y, Split(drawn.train, drawn.samples))
        totals[svm.eliminate(sample, sizes, cost).order] += ranks
    return totals.argsort(kind="stable")
