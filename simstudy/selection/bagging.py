"""SVM-RFE, averaged over bootstrap samples."""

from copy import deepcopy

import numpy as np

from simstudy.arrays import Ints
from simstudy.selection import svm
from simstudy.selection.scaled import Scaled
from simstudy.selection.splits import Design, Split
from simstudy.selection.training import Answer, Training

BOOTSTRAPS = 20


def by_mean_rank(training: Training, sizes: Ints) -> Answer:
    data, groups, cost = training.data, training.groups, training.cost
    rng = deepcopy(training.rng)  # so that f = "auto" tries every ladder on the same samples
    ranks = np.arange(len(data.genes))
    totals = np.zeros_like(ranks)
    for drawn in Design(data.y, groups).bootstraps(np.arange(len(data.y)), BOOTSTRAPS, rng):
        sample = Scaled.of(data.matrix, data.y, Split(drawn.train, drawn.samples))
        totals[svm.eliminate(sample, sizes, cost).order] += ranks
    return Answer(totals.argsort(kind="stable"))
