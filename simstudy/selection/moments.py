"""The class means and within-class variances of scaled genes."""

from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.centroids import class_moments
from simstudy.engine.lanes import LANES
from simstudy.selection.scaled import Scaled


class Moments(NamedTuple):
    counts: Ints  # by class
    means: Floats  # classes × genes; the mean over all training samples is 0
    variances: Floats  # pooled within classes; all 0 if each class has one sample
    freedom: int  # their degrees of freedom
    members: Floats  # who is in which class, as the engine takes it

    @classmethod
    def of(cls, data: Scaled) -> "Moments":
        samples, counts = len(data.y), np.bincount(data.y)
        members = np.zeros((len(counts) + 1, samples + -samples % LANES))
        members[data.y, np.arange(samples)] = members[-1, :samples] = 1
        means, within = class_moments(data.matrix, members)
        freedom = samples - len(counts)
        return cls(counts, means, within / max(freedom, 1), freedom, members)
