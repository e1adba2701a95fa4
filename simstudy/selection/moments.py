"""The class means and within-class variances of scaled genes."""

from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.centroids import class_moments
from simstudy.selection.scaled import Scaled


class Moments(NamedTuple):
    counts: Ints  # by class
    means: Floats  # classes × genes; the mean over all training samples is 0
    variances: Floats  # pooled within classes; all 0 if each class has one sample
    freedom: int  # their degrees of freedom

    @classmethod
    def of(cls, data: Scaled) -> "Moments":
        counts = np.bincount(data.y)
        means, within = np.empty((len(counts), len(data.genes))), np.empty(len(data.genes))
        class_moments(data.matrix, data.y, means, within)
        freedom = len(data.y) - len(counts)
        return cls(counts, means, within / max(freedom, 1), freedom)
